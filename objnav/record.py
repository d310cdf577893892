"""The record of one episode, as the simulator makes it, the run folder keeps it and a replay repeats it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Iterator, Literal, Sequence, TypedDict, Union

from objnav.caveats import OWN_BUILDER
from objnav.episodes import EpisodeKey
from objnav.geometry import JsonPose, Vec3
from objnav.tasks import Action, Metrics, Task

TASK_OVERRIDES = "task_overrides"  # in `deviations`: the task settings that the agent changed

Evaluated = Literal["ok", "agent_error", "timeout", "infrastructure_error"]
Status = Literal[Evaluated, "skipped", "abandoned", "interrupted", "unreplayable"]

# How the user's own loop can leave an episode, each with the record's `error`.
UNFINISHED = {
    "skipped": "It was begun, and left without a step.",
    "abandoned": "It was left before STOP or the end of the step budget.",
    "interrupted": "The command failed or was killed in the middle of it.",
}


@dataclass
class Play:
    """The part that the simulator knows. The defaults are what is left when its server cannot be read."""

    scene: str
    episode_id: str
    metrics: Metrics = field(default_factory=dict)  # after an error, each one's `on_error`
    dropped_viewpoints: Metrics = field(default_factory=dict)  # success and spl, were they on the navmesh
    terminated: bool = False  # by STOP
    truncated: bool = False  # by the step budget
    start_distance: float | None = None  # geodesic, to the goal; None when there is no path
    closest_distance: float | None = None  # the least distance to the goal at any step
    flags: list[str] = field(default_factory=list)  # `Flag` values
    aids: list[str] = field(default_factory=list)  # `Aid` values
    scene_sha256: str | None = None
    navmesh_sha256: str | None = None  # of its geometry, not of its file
    navmesh_builder: str | None = None  # such as "habitat 0.2.4", "objnav 0.1.0" or "shipped"
    final_pose: JsonPose | None = None
    actions: list[int] = field(default_factory=list)  # every primitive
    turns: list[tuple[int, float]] = field(default_factory=list)  # free: the next action's index, and radians
    collisions: list[int] = field(default_factory=list)  # indices of the actions that collided
    path: list[Vec3] = field(default_factory=list)  # the start and the end of each move, to the millimetre

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.scene, self.episode_id)

    @property
    def is_on_own_navmesh(self) -> bool:
        return (self.navmesh_builder or "").startswith(OWN_BUILDER)


@dataclass
class Watched:
    """What `objnav record` saw of an episode besides its moves."""

    began: float  # seconds since 1970
    others: list[float] = field(default_factory=list)  # when each play of it that does not count began
    metrics: dict[str, float] = field(default_factory=dict)  # by the watched habitat's own measures
    outside_moves: int = 0  # that were not made by one of `Env.step`'s stock actions
    offered: list[str] = field(default_factory=list)  # its sensors and maps that the benchmark lacks


@dataclass(frozen=True)
class AttemptResult:
    """How one attempt at an episode ended. Unless its status is ok, it scores 0."""

    status: Status
    success: float = 0.0
    spl: float = 0.0

    @classmethod
    def of(cls, record: Record) -> AttemptResult:
        return cls(record.status, record.metrics.get("success") or 0.0, record.metrics.get("spl") or 0.0)


@dataclass
class Record(Play):
    """One line of episodes.jsonl. After an error it holds as much of the play as could be read."""

    status: Status = "ok"  # it ran to its end, successful or not
    error: str | None = None  # what went wrong, with the agent's traceback if there is one
    object_category: str | None = None
    instruction: str | None = None
    deviations: dict[str, Any] = field(default_factory=dict)  # what the agent made non-standard
    counters: dict[str, float] = field(default_factory=dict)  # the agent's own, such as tokens
    transcript: str | None = None  # the file of its model calls, from the run folder
    seed: int = 0  # the episode's own
    seconds: float = 0.0  # wall time of the last attempt
    attempts: int = 1  # how often the episode was begun
    first_attempt: AttemptResult | None = None  # the agent's first result, if this record replaced it
    watched: Watched | None = None

    def task_within(self, run_task: Task) -> Task:
        """The settings that it was played under. Raises `InputError` if they are not valid."""
        overrides = self.deviations.get(TASK_OVERRIDES)
        return run_task.with_overrides(overrides) if isinstance(overrides, dict) else run_task


class Note(TypedDict):
    step: int  # how many primitives had been taken
    kind: Literal["count", "text", "image", "printed"]
    name: str
    value: Union[str, float]  # noqa: UP007 (an image is a data: URL)


class EpisodeNotes(TypedDict):
    notes: list[Note]
    dropped: int  # how many were bad, or did not fit


def moves(actions: Sequence[int], turns: Sequence[tuple[int, float]]) -> Iterator[tuple[float, Action]]:
    """Each primitive, after the free turn that came before it, which is mostly 0."""
    radians = dict(turns)
    return ((radians.get(index, 0.0), Action(action)) for index, action in enumerate(actions))
