"""Reads a run folder or a pack of any version, upgrading it to the current format."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, TypedDict, TypeVar, Union

import msgspec

from objnav.benchmarks.episodes import READER_VERSION, EpisodeKey
from objnav.benchmarks.tasks import Metric, Task
from objnav.benchmarks.tasks.metrics import COMMON
from objnav.benchmarks.tasks.registry import require_task
from objnav.benchmarks.tasks.settings import TaskSettings
from objnav.core.entry_points import TASK
from objnav.core.errors import DataError, InputError
from objnav.core.storage import json_values
from objnav.core.text import one_line
from objnav.runs import migrations
from objnav.runs.identity.seeds import first_misfit
from objnav.runs.packs.archive import Pack, PackedFile, damaged_pack, read_pack
from objnav.runs.packs.paths import restore_path
from objnav.runs.record import EpisodeRecord
from objnav.runs.schema import FORMAT_VERSION, RunHeader, Summary, metrics_of
from objnav.runs.selection import planned_keys
from objnav.runs.summary import Tally

HEADER_FILE = "run.json"
EPISODES_FILE = "episodes.jsonl"
ATTEMPTS_FILE = "attempts.jsonl"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
RESULT_FILES = (REPORT_FILE, SUMMARY_FILE, EPISODES_FILE, ATTEMPTS_FILE)
SEED_FOLDER = "seed-{}"

MAX_DOCUMENT_BYTES = 64 << 20  # of run.json, of summary.json, and of one line of episodes.jsonl
MAX_DOCUMENT_VALUES = 5_000_000

_RECORD_FIELDS = [field.name for field in dataclasses.fields(EpisodeRecord)]

T = TypeVar("T")
StoredFile = Union[Path, PackedFile]


class _Versioned(TypedDict):
    format_version: int


_UPGRADES: dict[type, Callable[[Any], None]] = {
    RunHeader: migrations.upgrade_header,
    EpisodeRecord: migrations.upgrade_record,
    Summary: migrations.upgrade_summary,
}


@dataclass(frozen=True)
class Run:
    folder: Path  # for a packed run, the pack's file or FILE/seed-N
    header: RunHeader
    stored_version: int = FORMAT_VERSION  # of run.json, before it was migrated
    pack: Pack | None = None

    def file(self, name: str) -> StoredFile:
        return _file_in(self.folder, name, self.pack)

    @property
    def name(self) -> str:
        return self.header.get("name") or self.header["agent"]["name"]

    @cached_property
    def task(self) -> Task:
        return Task.from_json(self.header["task"])

    @cached_property
    def legacy(self) -> migrations.Legacy:
        return migrations.Legacy.of(self.header)

    @cached_property
    def metrics(self) -> list[Metric]:
        return metrics_of(self.header)

    @cached_property
    def planned(self) -> list[EpisodeKey]:
        """The episodes that the folder holds when it is complete."""
        return planned_keys(self.header["selection"])

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.header, self.episodes())

    @cached_property
    def summary(self) -> Summary:
        """The summary, computed from the records. In a run that was killed, summary.json lags behind them."""
        return self.tally.summary()

    def stored_summary(self) -> Summary:
        return read_document(self.file(SUMMARY_FILE), Summary)

    def episodes(self) -> Iterator[EpisodeRecord]:
        """Yield the records. They are in split order once the run is complete."""
        return (record for _, record in self.located_episodes())

    def episodes_at(self, offsets: Iterable[int]) -> Iterator[EpisodeRecord]:
        """Yield the records at offsets from `located_episodes`, which may be in any order."""
        file = self.file(EPISODES_FILE)
        with file.open("rb") as lines:
            for offset in offsets:
                lines.seek(offset)
                yield _decode(lines.readline(), EpisodeRecord, str(file))

    def located_episodes(self) -> Iterator[tuple[int, EpisodeRecord]]:
        """Yield each record together with its offset in the file."""
        return read_lines(self.file(EPISODES_FILE), EpisodeRecord)


def seed_folders(folder: Path) -> list[Path]:
    """List the runs that `--seeds` made in a folder, unless the folder is itself a run."""
    found = [] if (folder / HEADER_FILE).exists() else folder.glob(f"{SEED_FOLDER.format('*')}/{HEADER_FILE}")
    return sorted((file.parent for file in found), key=lambda each: (len(each.name), each.name))


def run_in(folder: Path) -> Run | None:
    return load_run(folder) if (folder / HEADER_FILE).exists() else None


def load_runs(*places: Path) -> list[Run]:
    """Load the runs in folders and packs, with one run for each seed."""
    return [run for place in places for run in _runs_at(place)]


def load_run(place: Path) -> Run:
    first = _runs_at(place)[0]
    if first.folder != place:
        raise DataError(f"{place} holds a run for each seed. Name one, such as {first.folder}.")
    return first


def runs_in_pack(pack: Pack) -> list[Run]:
    runs = [_load(folder, pack) for folder in pack.run_folders]
    if [run.header["seed"] for run in runs] != pack.manifest.seeds:
        raise damaged_pack(pack.file, "its runs do not have the seeds that it lists")
    if misfit := first_misfit([run.header for run in runs]):
        raise damaged_pack(pack.file, f"its runs are not seeds of one experiment ({misfit.reasons[0]})")
    return runs


def _runs_at(place: Path) -> list[Run]:
    if place.is_file():
        return runs_in_pack(read_pack(place))
    if place.parent.is_file():  # one of a pack's seeds
        runs = runs_in_pack(read_pack(place.parent))
        named = [run for run in runs if run.folder == place]
        if not named:
            raise DataError(f"{place.parent} has no {place.name}. Name a run, such as {runs[0].folder}.")
        return named
    folders = seed_folders(place)
    if not folders and not (place / HEADER_FILE).is_file():
        raise DataError(f"{place} is not a run: it has no {HEADER_FILE}. Name the --out of `objnav eval`.")
    return [_load(folder, None) for folder in folders or [place]]


def _file_in(folder: Path, name: str, pack: Pack | None) -> StoredFile:
    return pack.member(folder / name) if pack else folder / name


def _load(folder: Path, pack: Pack | None) -> Run:
    file = _file_in(folder, HEADER_FILE, pack)
    version = read_document(file, _Versioned)["format_version"]
    run = Run(folder, read_document(file, RunHeader), version, pack)
    header = run.header
    try:
        msgspec.convert(header["task"], TaskSettings)
        require_task(header["task"]["name"], header.get("plugins", ()))
        index, count = header["selection"]["shard"] or (1, 1)
        if not 1 <= index <= count or not run.planned:
            raise ValueError("it selects no episodes")
        if not 1 <= header["data"]["rules"] <= READER_VERSION:
            raise ValueError("this objnav does not know the rules that its episodes were read by")
        unknown = set(header["metrics"]) - {metric.name for metric in run.task.definition.metrics}
        if unknown:
            packages = [each["package"] for each in header.get("plugins", ()) if each["kind"] == TASK]
            source = one_line(packages[0][:80]) if packages else "objnav"
            raise InputError(
                f"This {source} does not know the metric {min(unknown)!r:.80}. Install a newer {source}."
            )
        if not set(COMMON) <= set(run.metrics):
            raise ValueError("it lacks a metric that every run has")
    except InputError as error:
        raise DataError(f"Cannot read {file}. {error}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise _damaged(str(file), error) from error
    return run


def read_document(file: StoredFile, shape: type[T]) -> T:
    try:
        with file.open("rb") as stored:
            return _decode(stored.read(MAX_DOCUMENT_BYTES + 1), shape, str(file))
    except OSError as error:
        raise _unreadable(file, error) from error


def read_lines(file: StoredFile, shape: type[T]) -> Iterator[tuple[int, T]]:
    """Yield each line's offset and document. A last line that a crash left incomplete is skipped."""
    try:
        with file.open("rb") as lines:
            for number, line in enumerate(iter(lambda: lines.readline(MAX_DOCUMENT_BYTES + 1), b""), 1):
                if line.strip() and not _is_torn(line):
                    yield lines.tell() - len(line), _decode(line, shape, f"{file}, line {number}")
    except OSError as error:
        raise _unreadable(file, error) from error


def _decode(text: bytes, shape: type[T], place: str) -> T:
    if excess := _excess(text):
        raise _damaged(place, excess)
    try:
        # Not msgspec's parser, which refuses the lone surrogates that a stored error message can hold.
        document: Any = json.loads(text, parse_float=_finite, parse_constant=_finite)
        version = document.get("format_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise DataError(
                f"{place} has format version {version}, but this objnav reads up to {FORMAT_VERSION}. "
                "Install a newer objnav."
            )
        if isinstance(version, int) and version < 1:
            raise ValueError(f"there is no format version {version}")
        if shape is EpisodeRecord and isinstance(document, dict):
            restore_path(document)
        if shape in _UPGRADES:
            with contextlib.suppress(LookupError, TypeError, AttributeError):  # converting names the fault
                _UPGRADES[shape](document)
        converted = msgspec.convert(document, shape)
        if isinstance(converted, EpisodeRecord):
            _check_record(converted, document)
        return converted
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _damaged(place, error) from error


def _check_record(record: EpisodeRecord, document: dict[str, Any]) -> None:
    absent = [name for name in _RECORD_FIELDS if name not in document]
    if absent:
        raise ValueError(f"it lacks `{absent[0]}`")
    if not record.legs:
        raise ValueError("it has no legs")


def _excess(text: bytes) -> str | None:
    if len(text) > MAX_DOCUMENT_BYTES:
        return f"it is over {MAX_DOCUMENT_BYTES >> 20} MiB"
    return f"it has over {MAX_DOCUMENT_VALUES:,} values" if json_values(text) > MAX_DOCUMENT_VALUES else None


def _is_torn(line: bytes) -> bool:
    if line.endswith(b"\n") or b"\r" in line or _excess(line):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


@lru_cache(maxsize=1 << 17)  # paths are most of a run, and are to the millimetre, so their numbers recur
def _finite(text: str) -> float:
    number = float(text)
    if not -1e300 < number < 1e300:  # so that sums stay finite too
        raise ValueError(f"{text:.40} is not a finite number")
    return number


def _damaged(place: str, reason: object) -> DataError:
    return DataError(f"{place} is damaged: {reason}. Restore it from a copy of the run.")


def _unreadable(file: StoredFile, error: OSError) -> DataError:
    return DataError(f"Cannot read {file}: {error.strerror}. A run needs its whole folder.")
