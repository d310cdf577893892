"""The simulator's record of an episode. A run stores it, and a replay must reproduce it."""

from __future__ import annotations

from dataclasses import dataclass, field

from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks import Metrics, Move
from objnav.core.geometry import JsonPose, Vec3
from objnav.core.labels import OWN_BUILDER

MAX_DRIFT = 0.01  # metres between the recorded end and the replayed one, for a replay that is shown


@dataclass
class Leg:
    """The part of an episode that belongs to one goal. The defaults are those of a goal that never opened."""

    kind: str  # these two are the goal's
    text: str | None
    first_action: int | None = None  # the index of its first action
    steps: int = 0  # how many actions it has
    closed: bool = False  # by the task's rules, as with STOP; if not, the episode ended first
    start_position: Vec3 | None = None  # to the millimetre
    start_distance: float | None = None  # geodesic, to the goal; None when there is no path
    closest_distance: float | None = None  # the least distance to the goal at any of its steps
    metrics: Metrics = field(default_factory=dict)  # distance_to_goal, success and spl; none after an error
    category: str = ""  # `Target.category`
    is_repeat: bool = False  # if the previous goal was won, standing still wins this one


@dataclass
class Trajectory:
    """An episode's actions and results. The defaults are used when the server cannot be read."""

    scene: str
    episode_id: str
    metrics: Metrics = field(default_factory=dict)  # after an error, each one's `on_error`
    dropped_viewpoints: Metrics = field(default_factory=dict)  # success and spl, were they on the navmesh
    terminated: bool = False  # by the task's rules, as with STOP
    truncated: bool = False  # by the step budget
    start_distance: float | None = None  # of the first goal
    closest_distance: float | None = None  # of the last goal that opened
    legs: list[Leg] = field(default_factory=list)  # one for each goal
    flags: list[str] = field(default_factory=list)  # `Flag` values
    aids: list[str] = field(default_factory=list)  # `Aid` values
    scene_sha256: str | None = None
    navmesh_sha256: str | None = None  # of its geometry, not of its file
    navmesh_builder: str | None = None  # such as "habitat 0.2.4", "objnav 0.2.0" or "shipped"
    final_pose: JsonPose | None = None
    actions: list[int] = field(default_factory=list)  # one for each step
    turns: list[tuple[int, float]] = field(default_factory=list)  # an action's index, and `Move.turn`
    lengths: list[tuple[int, float]] = field(default_factory=list)  # an action's index, and `Move.length`
    destinations: list[tuple[int, Vec3]] = field(default_factory=list)  # likewise, `Move.destination`
    collisions: list[int] = field(default_factory=list)  # indices of the actions that collided
    path: list[Vec3] = field(default_factory=list)  # the start and the end of each move, to the millimetre

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.scene, self.episode_id)

    @property
    def is_on_own_navmesh(self) -> bool:
        return (self.navmesh_builder or "").startswith(OWN_BUILDER)

    @property
    def is_over(self) -> bool:
        """Whether the episode was played to its end. If not, the agent gave up or failed."""
        return self.terminated or self.truncated

    def moves(self) -> list[Move]:
        turns, lengths, destinations = dict(self.turns), dict(self.lengths), dict(self.destinations)
        return [
            Move(action, turns.get(index, 0.0), lengths.get(index), destinations.get(index))
            for index, action in enumerate(self.actions)
        ]
