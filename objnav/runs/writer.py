"""Writing a run folder so that a crash at any moment loses no finished episode."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import DataError, ObjnavError
from objnav.core.storage import atomic_write
from objnav.runs.attachments import NOTES, TRANSCRIPTS, attachment_name
from objnav.runs.attempts import Attempt, AttemptLog, History, append_line
from objnav.runs.differences import differences, format_list
from objnav.runs.identity.digests import list_changes, require_same_agent
from objnav.runs.identity.files import NamedFiles
from objnav.runs.packs.paths import PATH_STEPS, to_steps
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, REPORT_FILE, RESULT_FILES, SUMMARY_FILE, Run
from objnav.runs.record import AttemptResult, EpisodeNotes, EpisodeRecord, Status
from objnav.runs.recorded import RECORDED, choose_play
from objnav.runs.schema import FORMAT_VERSION, Host, RunHeader, SceneHashes, Summary, keep_declared
from objnav.runs.summary import Tally

# These come last in a line, for whoever reads the file.
_BULKY = ("actions", "turns", "lengths", "destinations", "collisions", "path")
_SUMMARY_SECONDS = 2  # between two rewrites of summary.json


class RunWriter:
    """Adds attempts and records to a run. Create one with `open_for_writing`.

    Any thread may call the methods about attempts. Call the others from one thread.
    """

    def __init__(self, folder: Path, header: RunHeader, files: NamedFiles, *, retry_errors: bool) -> None:
        self._run, self._files = Run(folder, header), files
        self.header, self.launch = header, header["launches"][-1]
        history = History.read(self._run)
        with explain_write_errors(folder):
            self._write_header()
            if not (folder / EPISODES_FILE).exists():
                write_episodes(folder, [])
            _remove_leftovers(folder)
            offsets = self._offsets()
            self.discarded: set[EpisodeKey] = set()
            for record in self._run.episodes():
                history.adopt(record)
                if retry_errors and record.status != "ok":
                    self.discarded.add(record.key)
                    last = history.of(record.key)[-1]
                    result = AttemptResult.of(record)
                    history.put(dataclasses.replace(last, result=result, aids=record.aids, discarded=True))
            self._attempts = AttemptLog(folder, history)  # on disk before any record is discarded
            if self.discarded:
                self.launch["retried_errors"] = len(self.discarded)
                self._write_header()
                write_json(folder / SUMMARY_FILE, Tally(header).summary())  # true before and after
            kept = {key: offset for key, offset in offsets.items() if key not in self.discarded}
            write_episodes(folder, self._run.episodes_at(kept.values()))  # which drops a torn line too
            self.done = set(kept)
            self.tally = Tally(header, self._run.episodes())
            self._write_summary()

    # Attempts

    def begin_attempt(self, key: EpisodeKey) -> None:
        with explain_write_errors(self._run.folder):
            self._attempts.begin(key)

    def note_aid(self, key: EpisodeKey, aid: str) -> None:
        """Record an aid, before the agent can act on it.

        Reading from an episode also begins an attempt at it.
        """
        with explain_write_errors(self._run.folder):
            if not self._attempts.has_begun(key):
                self._attempts.begin(key)
            self._attempts.note_aid(key, aid)

    def end_attempt(self, key: EpisodeKey, status: Status, aids: Iterable[str] = ()) -> None:
        """End an attempt that has no record, or does not have one yet."""
        with explain_write_errors(self._run.folder):
            self._attempts.end(key, AttemptResult(status), aids)

    def add_attempt(self, attempt: Attempt) -> None:
        """Add an attempt that has already ended, such as one read from the recorder's journal."""
        with explain_write_errors(self._run.folder):
            self._attempts.add(attempt)

    # Records

    def add(
        self,
        record: EpisodeRecord,
        host: Host,
        *,
        transcript: list[dict[str, Any]] | None = None,
        digests: Mapping[str, str] | None = None,
        notes: EpisodeNotes | None = None,
    ) -> None:
        """Add a record, and return when it is on disk. `digests` cover what the agent has loaded so far."""
        own_aids = record.aids
        record = self._attempts.apply_to(record)
        record.metrics = keep_declared(record.metrics, self.header)
        folder, key = self._run.folder, record.key
        with explain_write_errors(folder):
            self._note_digests(digests or {})
            self.note_provenance(record, host)
            record.transcript = self._attach(TRANSCRIPTS, key, {"calls": transcript} if transcript else None)
            self._attach(NOTES, key, notes)
            append_line(folder / EPISODES_FILE, encode_record(record), sync=True)
            self.done.add(key)
            self.tally.add(record)
            if not record.watched:  # the recorder adds its attempts itself
                self._attempts.end(key, AttemptResult.of(record), own_aids)
            if time.monotonic() - self._summarised_at > _SUMMARY_SECONDS:
                self._write_summary()

    def add_replays(self, replays: Iterable[EpisodeRecord]) -> None:
        """Merge the records of episodes that a recorded script repeated. Only one play of each is kept."""
        by_episode = defaultdict(list)
        for replay in replays:
            by_episode[replay.key].append(replay)

        def counted(record: EpisodeRecord) -> EpisodeRecord:
            if record.key not in by_episode:
                return record
            return self._attempts.apply_to(choose_play([record, *by_episode[record.key]]))

        with explain_write_errors(self._run.folder):
            write_json(self._run.folder / SUMMARY_FILE, Tally(self.header).summary())  # true throughout
            write_episodes(self._run.folder, map(counted, self._run.episodes()))
            self.tally = Tally(self.header, self._run.episodes())
            self._write_summary()

    def finish(self) -> Summary:
        """Sort the records into split order, and write the summary of what is on disk."""
        folder = self._run.folder
        with explain_write_errors(folder):
            self._note_digests({})
            self.tally = Tally(self.header, self._run.episodes())
            self._write_summary()
            if self.tally.summary()["complete"]:
                offsets = self._offsets()
                write_episodes(folder, self._run.episodes_at(offsets[key] for key in self._run.planned))
        return self.tally.summary()

    def note_digests(self, digests: Mapping[str, str]) -> None:
        with explain_write_errors(self._run.folder):
            self._note_digests(digests)
            self._write_summary()

    def note_provenance(self, record: EpisodeRecord, host: Host) -> None:
        scenes, is_news = self.header["scenes"], False
        if record.scene_sha256 and record.navmesh_sha256:
            hashes = SceneHashes(scene_sha256=record.scene_sha256, navmesh_sha256=record.navmesh_sha256)
            is_news = record.scene not in scenes
            require_same_scene(record.scene, scenes.setdefault(record.scene, hashes), hashes)
        if host not in self.launch["servers"]:
            self.launch["servers"].append(host)
            is_news = True
        if is_news:
            self._write_header()

    def _attach(self, kind: str, key: EpisodeKey, content: Mapping[str, Any] | None) -> str | None:
        name = attachment_name(kind, key)
        file = self._run.folder / name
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

    def _note_digests(self, digests: Mapping[str, str]) -> None:
        if self.header["agent"]["kind"] == RECORDED:
            # It has played already, so other code gives the run a label instead of a refusal.
            known = self.launch.setdefault("digests", {})
        else:
            known = self.header["agent"].setdefault("digests", {})
            require_same_agent(list_changes(known, digests))
        updated = {**digests, **known, **self._files.outputs()}
        if updated != known:
            known.update(updated)
            self._write_header()

    def _write_header(self) -> None:
        write_json(self._run.folder / HEADER_FILE, self.header)
        self._summarised_at = -math.inf  # some labels depend on the header

    def _write_summary(self) -> None:
        write_json(self._run.folder / SUMMARY_FILE, self.tally.summary())
        self._summarised_at = time.monotonic()


def _remove_leftovers(folder: Path) -> None:
    """Remove the report, which is about to be outdated, and any temporary files left by a killed writer."""
    (folder / REPORT_FILE).unlink(missing_ok=True)
    for name in (HEADER_FILE, *RESULT_FILES):
        for temporary in folder.glob(f".{name}.{'[0-9a-f]' * 8}.tmp"):
            temporary.unlink()


def require_same_scene(scene: str, before: SceneHashes, now: SceneHashes) -> None:
    if found := differences(before, now):
        raise DataError(
            f"The scene {scene} is not the one that earlier episodes were played in:\n{format_list(found)}\n"
            "Restore it, or start a new run with another --out."
        )


def write_json(file: Path, document: object) -> None:
    with atomic_write(file) as temporary:
        temporary.write_bytes(encode_document(document))


def encode_document(document: object) -> bytes:
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def write_episodes(folder: Path, records: Iterable[EpisodeRecord]) -> None:
    with atomic_write(folder / EPISODES_FILE) as temporary, temporary.open("wb") as file:
        file.writelines(map(encode_record, records))


def encode_record(record: EpisodeRecord, *, for_pack: bool = False) -> bytes:
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    for name in _BULKY:
        fields[name] = fields.pop(name)
    if for_pack:
        fields[PATH_STEPS] = to_steps(fields.pop("path"))
    return (
        json.dumps(fields, separators=(",", ":"), allow_nan=False, default=dataclasses.asdict).encode()
        + b"\n"
    )


@contextlib.contextmanager
def explain_write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ObjnavError(
            f"Cannot write to {folder}: {error.strerror}. Fix that, then run the same command again."
        ) from error
