"""The record of one episode in the run folder: its trajectory, with its status, aids and other details."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Literal, Sequence, TypedDict, Union

from objnav.benchmarks.tasks import LEAST_START_DISTANCE, Goal, Task, on_error
from objnav.benchmarks.tasks.goals import goals_in, single_goal_fields
from objnav.sim.trajectory import Leg, Trajectory

TASK_OVERRIDES = "task_overrides"  # in `deviations`: the task settings that the agent changed

Evaluated = Literal["ok", "agent_error", "timeout", "infrastructure_error"]
Status = Literal[Evaluated, "skipped", "abandoned", "interrupted", "unreplayable"]

# How the user's own loop can leave an episode, each with the record's `error`. Only runs of format 2 have
# abandoned episodes: giving up is a failure, and its status is ok.
UNFINISHED = {
    "skipped": "The episode was started, and left without a step.",
    "abandoned": "The episode was left before STOP or the end of the step budget.",
    "interrupted": "The command failed or was killed during the episode.",
}


# Something in a recorded episode that can make the script's own score differ from objnav's.
Discrepancy = Literal["no_env", "over_budget", "free_move", "detour", "bent_path", "last_jump", "restored"]


@dataclass
class RecordingDetails:
    """What `objnav record` observed in an episode, apart from its moves."""

    began: float  # seconds since 1970
    others: list[float] = field(default_factory=list)  # when each play of it that does not count began
    metrics: dict[str, float] = field(default_factory=dict)  # by the watched habitat's own measures
    outside_moves: int = 0  # that were not made by one of `Env.step`'s stock actions
    offered: list[str] = field(default_factory=list)  # its sensors and maps that the benchmark lacks
    extra_actions: int = 0  # how many more actions than steps its custom actions came to; may be negative
    discrepancies: list[Discrepancy] = field(default_factory=list)


@dataclass(frozen=True)
class AttemptResult:
    """How one attempt at an episode ended. Unless its status is ok, it scores 0."""

    status: Status
    success: float = 0.0
    spl: float = 0.0

    @classmethod
    def of(cls, record: EpisodeRecord) -> AttemptResult:
        return cls(record.status, record.metrics.get("success") or 0.0, record.metrics.get("spl") or 0.0)


@dataclass
class EpisodeRecord(Trajectory):
    """One line of episodes.jsonl. After an error, it holds as much of the episode as could be read."""

    status: Status = "ok"  # it was scored, successful or not
    error: str | None = None  # what went wrong, with the agent's traceback if there is one
    object_category: str | None = None  # these two repeat the goal, if there is only one
    instruction: str | None = None
    deviations: dict[str, Any] = field(default_factory=dict)  # what the agent made non-standard
    counters: dict[str, float] = field(default_factory=dict)  # the agent's own, such as tokens
    transcript: str | None = None  # the file of its model calls, from the run folder
    seed: int = 0  # the episode's own
    seconds: float = 0.0  # wall time of the last attempt
    attempts: int = 1  # how often the episode was begun
    first_attempt: AttemptResult | None = None  # the agent's first result, if this record replaced it
    watched: RecordingDetails | None = None

    @classmethod
    def of(
        cls,
        trajectory: Trajectory,
        goals: Sequence[Goal],
        task: Task,
        status: Status,
        error: str | None,
        seed: int,
    ) -> EpisodeRecord:
        """Build a record.

        Unless the status is ok, the trajectory's scores are replaced by those of an error.
        """
        record = cls(**vars(trajectory), **single_goal_fields(goals), status=status, error=error, seed=seed)
        record.legs = record.legs or [Leg(goal.kind, goal.text) for goal in goals]
        if status != "ok":
            record.metrics, record.dropped_viewpoints = on_error(task.definition.metrics), {}
            record.legs = [dataclasses.replace(leg, metrics={}) for leg in record.legs]
        return record

    @property
    def goals(self) -> list[Goal]:
        """The episode's goals, without their images."""
        single = goals_in({"object_category": self.object_category, "instruction": self.instruction})
        return list(single) or [Goal(leg.kind, leg.text, index=index) for index, leg in enumerate(self.legs)]

    @property
    def category(self) -> str | None:
        """The kind of object to find, if there is only one goal. The agent may not have been told it."""
        if len(self.legs) == 1 and self.legs[0].category:
            return self.legs[0].category
        return self.object_category

    def task_within(self, run_task: Task) -> Task:
        """Return the task with the settings that the episode was played under.

        Raises `InputError` if they are invalid.
        """
        overrides = self.deviations.get(TASK_OVERRIDES)
        task = run_task.with_overrides(overrides) if isinstance(overrides, dict) else run_task
        if self.watched and self.watched.extra_actions:
            return dataclasses.replace(task, max_steps=max(1, task.max_steps + self.watched.extra_actions))
        return task

    def spl_if_won(self) -> float:
        """Return the SPL that the path would have as a success. The episode must have a single goal."""
        shortest = max(self.start_distance or 0.0, LEAST_START_DISTANCE)
        return shortest / max(shortest, math.fsum(map(math.dist, self.path, self.path[1:])))


class Note(TypedDict):
    step: int  # how many primitives had been taken
    kind: Literal["count", "text", "image", "printed"]
    name: str
    value: Union[str, float]  # noqa: UP007 (an image is a data: URL)


class EpisodeNotes(TypedDict):
    notes: list[Note]
    dropped: int  # how many were bad, or did not fit
