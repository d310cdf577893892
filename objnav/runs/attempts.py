"""attempts.jsonl: every attempt at every episode, however the agent is run.

An attempt is written when it begins, and again whenever more is known about it, so that a kill hides nothing.
If several lines describe one attempt, the last one applies.
"""

from __future__ import annotations

import dataclasses
import json
import os
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.storage import atomic_write
from objnav.runs.reader import ATTEMPTS_FILE, Run, read_lines
from objnav.runs.record import AttemptResult, EpisodeRecord

# These endings are not the agent's doing, so a further attempt is no second chance.
_EXCUSED = ("interrupted", "infrastructure_error")
_MOST_ADOPTED = 1000  # of one record, which may claim any number


@dataclass
class Attempt:
    scene: str
    episode_id: str
    began: float  # seconds since 1970; it tells the attempts at one episode apart
    result: AttemptResult = field(default_factory=lambda: AttemptResult("interrupted"))  # until it ends
    aids: list[str] = field(default_factory=list)
    discarded: bool = False  # it had a record, which --retry-errors removed

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.scene, self.episode_id)


class History:
    """The attempts of a run, by episode."""

    def __init__(self, attempts: Iterable[Attempt] = ()) -> None:
        self._attempts: dict[EpisodeKey, dict[float, Attempt]] = defaultdict(dict)
        for attempt in attempts:
            self.put(attempt)

    @classmethod
    def read(cls, run: Run) -> History:
        file = run.file(ATTEMPTS_FILE)
        return cls(attempt for _, attempt in read_lines(file, Attempt)) if file.exists() else cls()

    def __iter__(self) -> Iterator[Attempt]:
        for key in self._attempts:
            yield from self.of(key)

    def of(self, key: EpisodeKey) -> list[Attempt]:
        """Return an episode's attempts, oldest first."""
        return sorted(self._attempts.get(key, {}).values(), key=lambda attempt: attempt.began)

    def put(self, attempt: Attempt) -> None:
        self._attempts[attempt.key][attempt.began] = attempt

    def adopt(self, record: EpisodeRecord) -> None:
        """Take the attempts from a record if none are known, as in a copy without attempts.jsonl."""
        if self.of(record.key):
            return
        watched = record.watched
        if watched and record.status == "skipped":
            return  # a script that only skips an episode makes no attempt at it
        if watched:
            times = sorted([watched.began, *watched.others])
        else:  # their times are not known, so only their order is kept
            times = [float(number) for number in range(min(max(record.attempts, 1), _MOST_ADOPTED))]
        attempts = [Attempt(*record.key, began) for began in times]
        if record.first_attempt:
            attempts[0].result, attempts[0].discarded = record.first_attempt, True
        counted = attempts[times.index(watched.began)] if watched else attempts[-1]
        counted.result, counted.aids = AttemptResult.of(record), record.aids
        for attempt in attempts:
            self.put(attempt)

    def apply_to(self, record: EpisodeRecord) -> EpisodeRecord:
        """Return the record with the aids and the first result of earlier attempts added."""
        attempts = self.of(record.key)
        # In a recorded run the first finished attempt counts. In any other, the last one does.
        if record.watched:
            attempts_so_far = [attempt for attempt in attempts if attempt.began <= record.watched.began]
        else:
            attempts_so_far = attempts
        return dataclasses.replace(
            record,
            attempts=max(1, len(attempts)),
            aids=sorted(set(record.aids).union(*(attempt.aids for attempt in attempts_so_far))),
            first_attempt=_replaced_result(attempts_so_far[:-1], record) or record.first_attempt,
        )

    def write(self, folder: Path) -> None:
        with atomic_write(folder / ATTEMPTS_FILE) as temporary, temporary.open("wb") as file:
            file.writelines(map(_encode, self))


class AttemptLog:
    """Adds attempts to a history and immediately to its file. Any thread may call it. Raises `OSError`."""

    def __init__(self, folder: Path, history: History) -> None:
        history.write(folder)  # which drops a torn line too
        self._file, self._history = folder / ATTEMPTS_FILE, history
        self._lock = threading.RLock()

    def begin(self, key: EpisodeKey) -> None:
        with self._lock:
            # The clock of another host, or one that was set back, must not reorder the attempts.
            began = max([time.time(), *(attempt.began + 0.01 for attempt in self._history.of(key))])
            self.add(Attempt(*key, round(began, 3)))

    def note_aid(self, key: EpisodeKey, aid: str) -> None:
        with self._lock:
            attempt = self._history.of(key)[-1]
            if aid not in attempt.aids:
                self.add(dataclasses.replace(attempt, aids=sorted([*attempt.aids, aid])))

    def end(self, key: EpisodeKey, result: AttemptResult, aids: Iterable[str]) -> None:
        """Record how the episode's latest attempt ended."""
        with self._lock:
            attempt = self._history.of(key)[-1]
            self.add(dataclasses.replace(attempt, result=result, aids=sorted({*attempt.aids, *aids})))

    def add(self, attempt: Attempt) -> None:
        with self._lock:
            self._history.put(attempt)
            append_line(self._file, _encode(attempt), sync=False)

    def has_begun(self, key: EpisodeKey) -> bool:
        with self._lock:
            return bool(self._history.of(key))

    def apply_to(self, record: EpisodeRecord) -> EpisodeRecord:
        with self._lock:
            return self._history.apply_to(record)


def append_line(file: Path, line: bytes, *, sync: bool) -> None:
    """Append a line. If the disk is full, the partial line is removed, so that it cannot corrupt the next."""
    with file.open("ab", buffering=0) as lines:
        size = lines.tell()
        try:
            while line:
                line = line[lines.write(line) :]
            if sync:
                os.fsync(lines.fileno())
        except OSError:
            lines.truncate(size)
            raise


def _replaced_result(earlier: Sequence[Attempt], record: EpisodeRecord) -> AttemptResult | None:
    """Return the agent's first result, if the record comes from a second attempt."""
    own = [attempt for attempt in earlier if attempt.result.status not in _EXCUSED]
    if not own:
        return None
    # A kill can come between an attempt's end and its record. Reaching the same result again gains nothing.
    is_same = own[0].result == AttemptResult.of(record) and not any(attempt.discarded for attempt in own)
    return None if is_same else own[0].result


def _encode(attempt: Attempt) -> bytes:
    return json.dumps(dataclasses.asdict(attempt), separators=(",", ":"), allow_nan=False).encode() + b"\n"
