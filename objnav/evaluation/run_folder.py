"""Reading a run folder."""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, TypedDict, TypeVar

import msgspec

from objnav.episodes import RULES, EpisodeKey
from objnav.errors import DataError
from objnav.evaluation import migrations
from objnav.evaluation.schema import FORMAT_VERSION, EpisodeLine, RunHeader, Summary
from objnav.evaluation.selection import planned
from objnav.evaluation.summary import Tally
from objnav.storage import json_values
from objnav.tasks import TASKS, Task

HEADER_FILE = "run.json"
EPISODES_FILE = "episodes.jsonl"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
TRANSCRIPTS_FOLDER = "transcripts"

MAX_DOCUMENT_BYTES = 64 << 20  # of run.json, of summary.json, and of one line of episodes.jsonl
MAX_DOCUMENT_VALUES = 5_000_000

T = TypeVar("T")


class _Versioned(TypedDict):
    format_version: int


_UPGRADES: dict[type, Callable[[Any], None]] = {
    RunHeader: migrations.upgrade_header,
    EpisodeLine: migrations.upgrade_record,
    Summary: migrations.upgrade_summary,
}


@dataclass(frozen=True)
class Run:
    folder: Path
    header: RunHeader
    stored_version: int = FORMAT_VERSION  # of run.json, before it was migrated

    @cached_property
    def task(self) -> Task:
        return Task.from_json(self.header["task"])

    @cached_property
    def planned(self) -> list[EpisodeKey]:
        """The episodes that the folder holds when it is complete."""
        return planned(self.header["selection"])

    @cached_property
    def summary(self) -> Summary:
        """Worked out from the records, since summary.json lags behind them in a run that was killed."""
        return Tally(self.header, self.episodes()).summary()

    def stored_summary(self) -> Summary:
        return _read(self.folder / SUMMARY_FILE, Summary)

    def episodes(self) -> Iterator[EpisodeLine]:
        """The records, one at a time: in split order once the run is complete."""
        return (record for _, record in self.located_episodes())

    def episodes_at(self, offsets: Iterable[int]) -> Iterator[EpisodeLine]:
        """The records at offsets that `located_episodes` gave, in any order."""
        file = self.folder / EPISODES_FILE
        with file.open("rb") as lines:
            for offset in offsets:
                lines.seek(offset)
                yield _decode(lines.readline(), EpisodeLine, str(file))

    def located_episodes(self) -> Iterator[tuple[int, EpisodeLine]]:
        """Each record after its offset in the file. A last line that a crash tore is passed over."""
        file = self.folder / EPISODES_FILE
        try:
            with file.open("rb") as lines:
                for number, line in enumerate(iter(lambda: lines.readline(MAX_DOCUMENT_BYTES + 1), b""), 1):
                    if line.strip() and not _is_torn(line):
                        yield lines.tell() - len(line), _decode(line, EpisodeLine, f"{file}, line {number}")
        except OSError as error:
            raise _unreadable(file, error) from error


def load_run(folder: Path) -> Run:
    file = folder / HEADER_FILE
    if not file.is_file():
        raise DataError(f"{folder} is not a run: it has no {HEADER_FILE}. Name the --out of `objnav eval`.")
    version = _read(file, _Versioned)["format_version"]
    header = _read(file, RunHeader)
    try:
        task = Task.from_json(msgspec.to_builtins(msgspec.convert(header["task"], Task)))
        if task.name not in TASKS or task.to_json().keys() != header["task"].keys():
            raise ValueError("its task is not one of objnav's")
        index, count = header["selection"]["shard"] or (1, 1)
        if not 1 <= index <= count or not planned(header["selection"]):
            raise ValueError("it selects no episodes")
        if any(len(pair) != 2 for pair in header["selection"]["episodes"]):
            raise ValueError("an episode of its selection is not a scene and an id")
        if not 1 <= header["data"]["rules"] <= RULES:
            raise ValueError("this objnav does not know the rules that its episodes were read by")
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise _damaged(str(file), error) from error
    return Run(folder, header, version)


def _read(file: Path, shape: type[T]) -> T:
    try:
        with file.open("rb") as stored:
            return _decode(stored.read(MAX_DOCUMENT_BYTES + 1), shape, str(file))
    except OSError as error:
        raise _unreadable(file, error) from error


def _decode(text: bytes, shape: type[T], place: str) -> T:
    if len(text) > MAX_DOCUMENT_BYTES:
        raise _damaged(place, f"it is over {MAX_DOCUMENT_BYTES >> 20} MiB")
    if json_values(text) > MAX_DOCUMENT_VALUES:
        raise _damaged(place, f"it has over {MAX_DOCUMENT_VALUES:,} values")
    try:
        document: Any = json.loads(text, parse_float=_finite, parse_constant=_finite)
        version = document.get("format_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise DataError(
                f"{place} has format version {version}, but this objnav reads up to {FORMAT_VERSION}. "
                "Install a newer objnav."
            )
        if isinstance(version, int) and version < 1:
            raise ValueError(f"there is no format version {version}")
        if shape in _UPGRADES:
            with contextlib.suppress(LookupError, TypeError, AttributeError):  # converting names the fault
                _UPGRADES[shape](document)
        return msgspec.convert(document, shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _damaged(place, error) from error


def _is_torn(line: bytes) -> bool:
    if (
        line.endswith(b"\n")
        or b"\r" in line
        or len(line) > MAX_DOCUMENT_BYTES
        or json_values(line) > MAX_DOCUMENT_VALUES
    ):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _finite(text: str) -> float:
    if not abs(number := float(text)) < 1e300:  # so that sums stay finite too
        raise ValueError(f"{text:.40} is not a finite number")
    return number


def _damaged(place: str, reason: object) -> DataError:
    return DataError(f"{place} is damaged: {reason}. Restore it from a copy of the run.")


def _unreadable(file: Path, error: OSError) -> DataError:
    return DataError(f"Cannot read {file}: {error.strerror}. A run needs its whole folder.")
