"""Classifies how an episode ended, from its record alone. docs/reference/reports.md lists the rules."""

from __future__ import annotations

import enum
from typing import NamedTuple, get_args

from objnav.benchmarks.tasks import Action, Task
from objnav.core.labels import Flag
from objnav.runs.record import EpisodeRecord, Status

NEAR_MISS = 1.0  # metres beyond the success radius
STUCK_WINDOW = 50  # actions, or the step budget if that is less
STUCK_SHARE = 0.1  # of those actions; fewer free forward moves than this is stuck
CLIMB = 1.0  # metres up or down from the start that count as leaving its floor


class Outcome(enum.Enum):
    """How an episode ended. Each value is the text that readers see."""

    SUCCESS = "success"
    UNSCORED = "goal withheld"
    UNREACHABLE = "goal unreachable"
    OUT_OF_REACH = "goal out of reach"
    PASSED_GOAL = "reached the goal without stopping"
    JUST_SHORT = "stopped just short"
    STUCK = "stuck"
    OTHER_FLOOR = "goal on another floor"
    FAR_AWAY = "stopped far away"
    GAVE_UP = "gave up"
    OUT_OF_STEPS = "out of steps"
    AGENT_ERROR = "agent error"
    TIMEOUT = "timeout"
    INFRASTRUCTURE_ERROR = "infrastructure error"
    SKIPPED = "skipped episode"
    ABANDONED = "abandoned episode"
    INTERRUPTED = "interrupted episode"
    UNREPLAYABLE = "unreplayable episode"

    @property
    def kind(self) -> str:
        """One of "success", "unscored", "failure" (of navigation) and "error"."""
        if self in (Outcome.SUCCESS, Outcome.UNSCORED):
            return self.name.lower()
        return "error" if self.name.lower() in get_args(Status) else "failure"


class Ending(NamedTuple):
    """How the agent's search ended, for the goal that explains the episode: the first that was not won."""

    goal_index: int
    distance: float | None  # to that goal, at the end
    closest: float | None
    has_stopped: bool  # by the agent's own choice


def ending_of(record: EpisodeRecord, task: Task) -> Ending:
    if len(record.legs) == 1:
        distance = record.metrics.get("distance_to_goal")
        return Ending(0, distance, record.closest_distance, _ended_by_choice(record, task))
    lost = (index for index, leg in enumerate(record.legs) if not leg.metrics.get("success"))
    return ending_of_goal(record, next(lost, len(record.legs) - 1))


def ending_of_goal(record: EpisodeRecord, index: int) -> Ending:
    leg = record.legs[index]
    return Ending(index, leg.metrics.get("distance_to_goal"), leg.closest_distance, leg.closed)


def outcome_of(record: EpisodeRecord, task: Task) -> Outcome:
    if record.status != "ok":
        return Outcome[record.status.upper()]
    success = record.metrics.get("success")
    if success is None:
        return Outcome.UNSCORED
    if success:
        return Outcome.SUCCESS
    radius, flags = task.success_radius, record.flags
    _, distance, closest, has_stopped = ending_of(record, task)
    rules = {
        Outcome.UNREACHABLE: Flag.UNREACHABLE_GOAL in flags,
        Outcome.OUT_OF_REACH: Flag.GOAL_OUT_OF_REACH in flags,
        Outcome.PASSED_GOAL: closest is not None and closest < radius,
        Outcome.JUST_SHORT: has_stopped and distance is not None and distance < radius + NEAR_MISS,
        Outcome.STUCK: _is_stuck(record, min(STUCK_WINDOW, task.max_steps)),
        Outcome.OTHER_FLOOR: Flag.GOAL_ON_OTHER_FLOOR in flags and not _left_its_floor(record),
        Outcome.FAR_AWAY: _ended_by_choice(record, task),
        Outcome.GAVE_UP: not record.is_over,
    }
    return next((outcome for outcome, holds in rules.items() if holds), Outcome.OUT_OF_STEPS)


def _ended_by_choice(record: EpisodeRecord, task: Task) -> bool:
    # Where STOP is not required, leaving the episode takes its place.
    return record.terminated or not (task.stop_required or record.truncated)


def _is_stuck(record: EpisodeRecord, window: int) -> bool:
    actions, collided = record.actions, set(record.collisions)
    if len(actions) < window:
        return False
    last = range(len(actions) - window, len(actions))
    return (
        sum(actions[step] == Action.FORWARD and step not in collided for step in last) < STUCK_SHARE * window
    )


def _left_its_floor(record: EpisodeRecord) -> bool:
    return any(abs(y - record.path[0][1]) > CLIMB for _, y, _ in record.path)
