"""Reading a journal, while it is still being written. Each line is a list of events."""

from __future__ import annotations

import contextlib
import fcntl
import re
from pathlib import Path
from typing import Callable, Iterator, List, Optional, Union

import msgspec

from objnav.core.errors import DataError
from objnav.running.recording.journal.events import (
    FORMAT_VERSION,
    Closed,
    Event,
    Exited,
    JournalHeader,
    JournalStep,
    Reset,
    SceneLoaded,
)
from objnav.running.recording.journal.placements import SimulatorPlays
from objnav.running.recording.journal.plays import EnvPlays, Play

MAX_LINE_BYTES = 64 << 20
_JOURNAL_NAME = re.compile(r"\d+\.\d{3}-\w+\.jsonl")

_decode = msgspec.json.Decoder(List[Event]).decode

Divider = Optional[Union[EnvPlays, SimulatorPlays]]  # None if the journal's episodes cannot be known


class Journal:
    def __init__(self, file: Path, divider_for: Callable[[Path, JournalHeader], Divider]) -> None:
        self.file, self._divider_for = file, divider_for
        self.opening: JournalHeader | None = None
        self.divider: Divider = None
        self.modules: dict[str, str] = {}  # the files of the user's code, by module
        self._exit: Exited | None = None
        self._offset = 0

    def has_grown(self) -> bool:
        return self.file.stat().st_size != self._offset

    def ended_plays(self) -> Iterator[Play]:
        """Return the plays that have ended since the last call."""
        with self.file.open("rb") as lines:
            lines.seek(self._offset)
            while (line := lines.readline(MAX_LINE_BYTES)).endswith(b"\n") or len(line) == MAX_LINE_BYTES:
                self._offset += len(line)
                try:
                    events = _decode(line)
                except msgspec.DecodeError as error:
                    raise DataError(f"{self.file} is damaged: {error}. Remove it.") from error
                yield from filter(None, map(self._follow, events))

    def closing(self, *, has_failed: bool, has_crashed: bool) -> Closed:
        """Combine how the whole command ended with what this journal's process said of its own end."""
        if self._exit is None:
            was_killed = self.opening is not None and self.opening.format_version > 1
            return Closed(was_interrupted=has_failed or was_killed, has_crashed=has_crashed)
        return Closed(
            was_interrupted=has_failed or self._exit.was_interrupted,
            has_crashed=has_crashed or self._exit.has_crashed,
        )

    def take_last_play(self, closing: Closed) -> Play | None:
        """Return the play that was left open.

        One without a step counts only if the user's code skipped it.
        """
        if self.divider is None:
            return None
        last, self.divider.current = self.divider.current, None
        if last is None or (last.conditions is None and (closing.was_interrupted or last.reset.automatic)):
            return None
        return last.ended_by(closing)

    def has_writer(self) -> bool:
        with self.file.open("rb+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                return isinstance(error, BlockingIOError)
        return False

    def note_end(self, closing: Closed) -> None:
        """Add how the command ended, so that a later reader scores the last play in the same way."""
        with contextlib.suppress(OSError), self.file.open("ab") as file:
            file.truncate(self._offset)  # a line that a kill cut off
            file.write(msgspec.json.encode([closing]) + b"\n")

    def remove(self) -> None:
        for file in self._files():
            file.unlink()

    def move_to(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for file in self._files():
            file.rename(folder / file.name)

    def _files(self) -> list[Path]:
        """List the journal and its navmeshes. A user's own file in the same folder is not a journal."""
        if self.opening is None and not _JOURNAL_NAME.fullmatch(self.file.name):
            return []
        return [*self.file.parent.glob(f"{self.file.name}.*.navmesh"), self.file]

    def _follow(self, event: Event) -> Play | None:
        if isinstance(event, (Reset, JournalStep, SceneLoaded, Closed)):
            self.modules.update(event.modules)
        if isinstance(event, Exited):
            self._exit = event
        if not isinstance(event, JournalHeader):
            return self.divider.follow(event) if self.divider else None
        if event.format_version > FORMAT_VERSION:
            raise DataError(f"{self.file} has format version {event.format_version}. Install a newer objnav.")
        self.opening, self.divider = event, self._divider_for(self.file, event)
        return None
