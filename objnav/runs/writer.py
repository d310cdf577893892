"""Writing a run folder so that a crash at any moment loses no finished episode."""

from __future__ import annotations

import contextlib
import fcntl
import json
import logging
import os
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, Sequence

from objnav.episodes import EpisodeKey
from objnav.errors import DataError, InputError, ObjnavError
from objnav.record import EpisodeNotes, Record
from objnav.runs.attachments import FOLDERS, NOTES, TRANSCRIPTS, attachment_name
from objnav.runs.differences import differences, listed
from objnav.runs.digests import changed, require_same_agent
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, REPORT_FILE, SUMMARY_FILE, Run
from objnav.runs.schema import FORMAT_VERSION, Host, RunHeader, SceneHashes, Summary, only_declared
from objnav.runs.summary import Tally
from objnav.storage import replacing

log = logging.getLogger(__name__)

_BULKY = ("actions", "turns", "collisions", "path")  # last in a line, for whoever reads the file
_SUMMARY_SECONDS = 2  # between two rewrites of summary.json


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The lock dies with this process."""
    has_run = (folder / HEADER_FILE).exists()
    for name in () if has_run else (EPISODES_FILE, SUMMARY_FILE, REPORT_FILE):
        if (folder / name).exists():
            raise InputError(f"{folder} holds a {name} but no {HEADER_FILE}. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("w")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another objnav is writing to {folder}. Wait, or choose another --out."
            ) from None
        except OSError as error:
            log.warning(
                "%s cannot be locked (%s), so let only one objnav write to it.", folder, error.strerror
            )
        yield


def remove_run(run: Run) -> None:
    """Only the files that it wrote. The header goes last, so that an interrupted removal can be repeated."""
    folder, keys = run.folder, run.header["selection"]["episodes"]
    attached = (attachment_name(kind, key) for kind in FOLDERS if (folder / kind).is_dir() for key in keys)
    with writing(folder):
        for name in (*attached, REPORT_FILE, SUMMARY_FILE, EPISODES_FILE, HEADER_FILE):
            (folder / name).unlink(missing_ok=True)
    for kind in FOLDERS:
        with contextlib.suppress(OSError):
            (folder / kind).rmdir()


class RunWriter:
    """Starts the run in a folder that is `claimed`, or takes it up where it stopped."""

    def __init__(self, folder: Path, header: RunHeader, *, retry_errors: bool) -> None:
        self._run = Run(folder, header)
        self._launch = header["launches"][-1]
        with writing(folder):
            write_json(folder / HEADER_FILE, header)
            (folder / EPISODES_FILE).touch()
            for leftover in (folder / REPORT_FILE, *folder.glob(".*.tmp")):
                leftover.unlink(missing_ok=True)
            offsets = self._offsets()
            located = self._run.located_episodes()
            kept = [offset for offset, record in located if record.status == "ok" or not retry_errors]
            if len(kept) < len(offsets):
                self._launch["retried_errors"] = len(offsets) - len(kept)
                write_json(folder / HEADER_FILE, header)
                write_json(folder / SUMMARY_FILE, Tally(header).summary())  # true before and after
            write_episodes(folder, self._run.episodes_at(kept))  # which drops a torn line too
            self.done = set(self._offsets())
            self.discarded = offsets.keys() - self.done
            self.tally = Tally(header, self._run.episodes())
            self._write_summary()

    def add(
        self,
        line: Record,
        transcript: list[dict[str, Any]],
        host: Host,
        digests: dict[str, str],
        notes: EpisodeNotes | None = None,
    ) -> None:
        """Returns once the record is on disk. `digests` are of the modules that the agent has imported."""
        line.metrics = only_declared(line.metrics, self._run.header)
        folder, key = self._run.folder, line.key
        with writing(folder):
            self._note_modules(digests)
            self.note_provenance(line, host)
            line.transcript = self._attach(TRANSCRIPTS, key, {"calls": transcript} if transcript else None)
            self._attach(NOTES, key, notes)
            with (folder / EPISODES_FILE).open("ab") as file:
                file.write(_encoded(line))
                file.flush()
                os.fsync(file.fileno())
            self.done.add(key)
            self.tally.add(line)
            if time.monotonic() - self._summarised_at > _SUMMARY_SECONDS:
                self._write_summary()

    def revise(self, later: Iterable[Record], choose: Callable[[Sequence[Record]], Record]) -> None:
        """Put in the place of each episode's record what `choose` makes of it and its `later` ones."""
        rivals = defaultdict(list)
        for record in later:
            rivals[record.key].append(record)
        revised = (choose([r, *rivals[r.key]]) if r.key in rivals else r for r in self._run.episodes())
        with writing(self._run.folder):
            write_json(self._run.folder / SUMMARY_FILE, Tally(self._run.header).summary())  # true throughout
            write_episodes(self._run.folder, revised)
            self.tally = Tally(self._run.header, self._run.episodes())
            self._write_summary()

    def finish(self) -> Summary:
        """Put the records in split order, and summarise what is on disk."""
        folder = self._run.folder
        with writing(folder):
            self.tally = Tally(self._run.header, self._run.episodes())
            self._write_summary()
            if self.tally.summary()["complete"]:
                offsets = self._offsets()
                write_episodes(folder, self._run.episodes_at(offsets[key] for key in self._run.planned))
        return self.tally.summary()

    def _attach(self, kind: str, key: EpisodeKey, content: Mapping[str, Any] | None) -> str | None:
        file = self._run.folder / (name := attachment_name(kind, key))
        if content:
            write_json(file, {"format_version": FORMAT_VERSION, **key._asdict(), **content})
        elif file.is_file():  # an earlier attempt's
            file.unlink()
        return name if content else None

    def _offsets(self) -> dict[EpisodeKey, int]:
        offsets: dict[EpisodeKey, int] = {}
        planned = set(self._run.planned)
        for offset, record in self._run.located_episodes():
            key = record.key
            if key not in planned or key in offsets:
                raise DataError(
                    f"{self._run.folder / EPISODES_FILE} has a record of {key} that the run did not write. "
                    "Remove that line, or choose another --out."
                )
            offsets[key] = offset
        return offsets

    def _note_modules(self, digests: dict[str, str]) -> None:
        known = self._run.header["agent"].setdefault("digests", {})
        require_same_agent(changed(known, digests))
        if digests.keys() - known.keys():
            known.update(digests)
            write_json(self._run.folder / HEADER_FILE, self._run.header)

    def note_provenance(self, line: Record, host: Host) -> None:
        scenes, is_news = self._run.header["scenes"], False
        if line.scene_sha256 and line.navmesh_sha256:
            hashes = SceneHashes(scene_sha256=line.scene_sha256, navmesh_sha256=line.navmesh_sha256)
            is_news = line.scene not in scenes
            require_same_scene(line.scene, scenes.setdefault(line.scene, hashes), hashes)
        if host not in self._launch["servers"]:
            self._launch["servers"].append(host)
            is_news = True
        if is_news:
            write_json(self._run.folder / HEADER_FILE, self._run.header)

    def _write_summary(self) -> None:
        write_json(self._run.folder / SUMMARY_FILE, self.tally.summary())
        self._summarised_at = time.monotonic()


def require_same_scene(scene: str, before: SceneHashes, now: SceneHashes) -> None:
    if found := differences(before, now):
        raise DataError(
            f"The scene {scene} is not the one that earlier episodes were played in:\n{listed(found)}\n"
            "Restore it, or start a new run with another --out."
        )


def write_json(file: Path, document: object) -> None:
    with replacing(file) as temporary:
        temporary.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n")


def write_episodes(folder: Path, records: Iterable[Record]) -> None:
    with replacing(folder / EPISODES_FILE) as temporary, temporary.open("wb") as file:
        file.writelines(map(_encoded, records))


def _encoded(line: Record) -> bytes:
    fields = {name: value for name, value in vars(line).items() if name not in _BULKY}
    fields.update((name, getattr(line, name)) for name in _BULKY)
    return json.dumps(fields, separators=(",", ":"), allow_nan=False, default=vars).encode() + b"\n"


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ObjnavError(
            f"Cannot write to {folder}: {error.strerror}. Once that is mended, the same command continues."
        ) from error
