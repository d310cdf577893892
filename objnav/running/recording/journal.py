"""Reading a journal, while it is still being written. Each line is a list of events."""

from __future__ import annotations

import fcntl
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, List, Tuple, Union

import msgspec

from objnav.core.errors import DataError
from objnav.core.geometry import Pose, Vec3, heading_of, vec3

FORMAT_VERSION = 1
MAX_LINE_BYTES = 64 << 20
_JOURNAL_NAME = re.compile(r"\d+\.\d{3}-\w+\.jsonl")

_PoseRow = Tuple[float, float, float, float, float, float, float]  # a position, and an (x, y, z, w) rotation


class _Event(msgspec.Struct, tag=True, frozen=True):
    pass


class JournalHeader(_Event, tag="Opening", frozen=True):
    format_version: int
    python: str
    import_path: list[str]
    habitat_lab: str
    habitat_sim: str
    index_file: str
    scenes_folder: str
    languages: list[str]


class JournalCamera(msgspec.Struct):
    name: str
    kind: str  # COLOR, DEPTH or SEMANTIC
    lens: str
    noise: str
    width: int
    height: int
    hfov: float | None
    position: Vec3
    orientation: Vec3  # radians
    min_depth: float | None
    max_depth: float | None


class Conditions(_Event, frozen=True):
    """The simulator's configuration, which applies until the next such event."""

    navmesh: str  # the name of a file beside the journal
    moves: list[tuple[str, float | None]]  # the simulator's, each with its amount
    actions: dict[str, str]  # the task's: a class, by name
    tilt: float | None
    cameras: list[JournalCamera]
    sensors: list[str]
    gps_dimensions: int
    measures: list[str]
    sliding: bool
    cell_height: float | None
    max_steps: int  # 0 for no limit
    success_radius: float | None


class _Placed(_Event, frozen=True):
    pose: _PoseRow

    @property
    def body(self) -> Pose:
        return Pose(vec3(self.pose[:3]), heading_of(self.pose[3:]))


class Reset(_Placed, frozen=True):
    time: float
    automatic: bool
    scene_file: str
    episode_id: str
    start_position: Vec3
    goal: str | None
    modules: dict[str, str] = {}  # the files of the user's modules that were imported since the last list


class JournalMove(_Placed, tag="Move", frozen=True):
    name: str
    amount: float | None
    outside: bool  # of `Env.step`


class Jump(_Placed, frozen=True):
    """The code set the agent's pose directly."""


class JournalStep(_Event, tag="Step", frozen=True):
    """`Env.step` has returned. The events for its moves come before this one."""

    time: float
    action: str
    stopped: bool
    metrics: dict[str, float] | None  # once the episode is over
    modules: dict[str, str] = {}  # as in `Reset`, and also only then


class Use(_Event, frozen=True):
    aid: str


_decode = msgspec.json.Decoder(
    List[Union[JournalHeader, Conditions, Reset, JournalMove, Jump, JournalStep, Use]]
).decode


@dataclass
class JournalEpisode:
    """All the events from one reset to the next."""

    journal: Journal
    reset: Reset
    conditions: Conditions | None = None  # None if the agent never acted
    events: list[JournalMove | Jump | JournalStep | Use] = field(default_factory=list)
    was_interrupted: bool = False
    has_crashed: bool = False  # it was interrupted by the command's own error, and not by a signal


class Journal:
    opening: JournalHeader

    def __init__(self, file: Path) -> None:
        self.file = file
        self.is_needed = False  # it holds something that is in no record
        self.modules: dict[str, str] = {}  # the files of the user's code, by module
        self._offset = 0
        self._conditions: Conditions | None = None
        self._open: JournalEpisode | None = None

    def ended_episodes(self) -> Iterator[JournalEpisode]:
        """Return the episodes that have ended since the last call."""
        if self.file.stat().st_size == self._offset:
            return
        with self.file.open("rb") as lines:
            lines.seek(self._offset)
            while (line := lines.readline(MAX_LINE_BYTES)).endswith(b"\n") or len(line) == MAX_LINE_BYTES:
                self._offset += len(line)
                try:
                    events = _decode(line)
                except msgspec.DecodeError as error:
                    raise DataError(f"{self.file} is damaged: {error}. Remove it.") from error
                yield from filter(None, map(self._follow, events))

    def last_episode(self, *, was_interrupted: bool, has_crashed: bool) -> JournalEpisode | None:
        """Return the episode that was left open.

        One without a step counts only if the user's code skipped it.
        """
        last = self._open
        if last is None or (last.conditions is None and (was_interrupted or last.reset.automatic)):
            return None
        last.was_interrupted, last.has_crashed = was_interrupted, has_crashed
        return last

    def has_writer(self) -> bool:
        with self.file.open("rb+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                return isinstance(error, BlockingIOError)
        return False

    def remove(self) -> None:
        """Delete the file if it is a journal. A user's own file in the same folder is kept."""
        if not hasattr(self, "opening") and not _JOURNAL_NAME.fullmatch(self.file.name):
            return
        for navmesh in self.file.parent.glob(f"{self.file.name}.*.navmesh"):
            navmesh.unlink()
        self.file.unlink()

    def _follow(
        self, event: JournalHeader | Conditions | Reset | JournalMove | Jump | JournalStep | Use
    ) -> JournalEpisode | None:
        journal_episode = self._open
        if isinstance(event, (Reset, JournalStep)):
            self.modules.update(event.modules)
        if isinstance(event, JournalHeader):
            if event.format_version != FORMAT_VERSION:
                raise DataError(
                    f"{self.file} has format version {event.format_version}. Install a newer objnav."
                )
            self.opening = event
        elif isinstance(event, Conditions):
            self._conditions = event
        elif isinstance(event, Reset):
            self._open = JournalEpisode(self, event)
            return journal_episode
        elif journal_episode:
            journal_episode.events.append(event)
            if not isinstance(event, Use):
                journal_episode.conditions = self._conditions
            if isinstance(event, JournalStep) and event.metrics is not None:
                self._open = None
                return journal_episode
        return None
