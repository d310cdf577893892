"""The events that the hook writes into a journal."""

from __future__ import annotations

from pathlib import PurePath
from typing import Tuple, Union

import msgspec

from objnav.core.geometry import Pose, Vec3, heading_of, vec3

FORMAT_VERSION = 2  # version 1 lacks only what has a default here, and the events of a bare simulator

_PoseRow = Tuple[float, float, float, float, float, float, float]  # a position, and an (x, y, z, w) rotation


def scene_name(scene_file: str) -> str:
    """The name by which a journal's scene is matched to a split's, wherever each one keeps the file."""
    return PurePath(scene_file).name.partition(".")[0]


class _Event(msgspec.Struct, tag=True, frozen=True, kw_only=True):
    pass


class JournalHeader(_Event, tag="Opening", frozen=True, kw_only=True):
    format_version: int
    python: str
    import_path: list[str]
    habitat_sim: str
    launch: str = ""  # tells the copies of a command with --workers apart
    habitat_lab: str | None = None  # this and the rest come from an Env
    index_file: str = ""
    scenes_folder: str = ""
    languages: list[str] = []

    @property
    def has_env(self) -> bool:
        """If not, the journal is of a bare simulator: one that the code drives without habitat-lab."""
        return self.habitat_lab is not None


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


class Conditions(_Event, frozen=True, kw_only=True):
    """The configuration of the simulator and one agent, which applies until that agent's next such event."""

    agent: int = 0
    navmesh: str  # the name of a file beside the journal; blank if the simulator has no navmesh
    moves: list[tuple[str, float | None]]  # the simulator's, each with its amount
    cameras: list[JournalCamera]
    sliding: bool
    cell_height: float | None
    # The rest come from an Env.
    actions: dict[str, str] = {}  # the task's: a class, by name
    tilt: float | None = None
    sensors: list[str] = []
    gps_dimensions: int = 2
    measures: list[str] = []
    max_steps: int | None = None  # 0 for no limit
    success_radius: float | None = None


class Placed(_Event, frozen=True, kw_only=True):
    pose: _PoseRow
    time: float = 0.0  # seconds since 1970; an Env's moves have none
    agent: int = 0

    @property
    def body(self) -> Pose:
        return Pose(vec3(self.pose[:3]), heading_of(self.pose[3:]))


class Reset(Placed, frozen=True, kw_only=True):
    automatic: bool
    scene_file: str
    episode_id: str
    start_position: Vec3
    goal: str | None
    modules: dict[str, str] = {}  # the files of the user's modules that were imported since the last list


class JournalMove(Placed, tag="Move", frozen=True, kw_only=True):
    name: str
    amount: float | None
    outside: bool  # of `Env.step`


class Jump(Placed, frozen=True, kw_only=True):
    """The code set the agent's pose directly."""

    outside: bool = True  # of `Env.step`
    initial: bool = False  # a bare simulator was reset, or its agent was initialised


class JournalStep(_Event, tag="Step", frozen=True, kw_only=True):
    """`Env.step` has returned. The events for its moves come before this one."""

    time: float
    action: str
    stopped: bool
    metrics: dict[str, float] | None  # once the episode is over
    modules: dict[str, str] = {}  # as in `Reset`, and also only then


class Use(_Event, frozen=True, kw_only=True):
    aid: str
    sensor: str = ""  # the name of the sensor that used it, if that is one of habitat's own


class SceneLoaded(_Event, tag="Scene", frozen=True, kw_only=True):
    """A bare simulator has a new scene."""

    scene_file: str  # or its name in a scene dataset config
    modules: dict[str, str] = {}


class Look(_Event, frozen=True, kw_only=True):
    """A bare simulator has rendered an agent's cameras."""

    agent: int


class Closed(_Event, frozen=True, kw_only=True):
    """The code has left its episode, and begins no other in this journal. The recorder adds the last one."""

    time: float = 0.0
    was_interrupted: bool = False
    has_crashed: bool = False
    modules: dict[str, str] = {}


class Exited(_Event, frozen=True, kw_only=True):
    """The process has ended. One that was killed leaves no such event."""

    was_interrupted: bool
    has_crashed: bool


EpisodeEvent = Union[JournalMove, Jump, JournalStep, Use, Look]
Event = Union[JournalHeader, Conditions, Reset, SceneLoaded, Closed, Exited, EpisodeEvent]
