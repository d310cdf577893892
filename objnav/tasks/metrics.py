"""What a metric is, and those that every task has, as habitat-lab defines them."""

from __future__ import annotations

import math
from typing import Callable, Dict, Iterable, Mapping, NamedTuple, Optional

from objnav.geometry import Vec3
from objnav.tasks.goals import Goal
from objnav.tasks.settings import Action, Task

Metrics = Dict[str, Optional[float]]  # by name; None where a value does not exist

# SPL divides by the starting distance, so a start on the goal counts as this far from it.
LEAST_START_DISTANCE = 1e-6
HIGHER, LOWER = "higher", "lower"
TOLERANCE = 1e-3  # between a record and its replay: metres, radians and scores alike


class Walk:
    """An episode so far, which is all that a metric may read. A distance is infinite without a path."""

    def __init__(self, task: Task, goal: Goal, start: Vec3, distance: float) -> None:
        self.task, self.goal = task, goal
        self.actions: list[Action] = []
        self.collisions: list[int] = []  # indices of actions
        self.path = [start]  # and the end of each move
        self.length = 0.0
        self.distance = self.start_distance = self.closest_distance = distance

    def add(self, action: Action, collided: bool, position: Vec3, distance: float) -> None:
        if collided:
            self.collisions.append(len(self.actions))
        self.actions.append(action)
        if position != self.path[-1]:
            self.length += math.dist(position, self.path[-1])
            self.path.append(position)
        self.distance, self.closest_distance = distance, min(self.closest_distance, distance)

    @property
    def stopped(self) -> bool:
        return self.actions[-1:] == [Action.STOP]

    @property
    def success(self) -> bool:
        return self.stopped and self.distance < self.task.success_radius

    @property
    def efficiency(self) -> float:
        return self.start_distance / max(self.start_distance, self.length)


class Metric(NamedTuple):
    name: str  # as in the run folder
    title: str
    unit: str  # "%" for a share from 0 to 1, "m", or "" for a count; none is ever negative
    measure: Callable[[Walk], float | None]
    better: str = HIGHER
    tolerance: float = TOLERANCE  # 0 for what is counted
    needs_goal: bool = True  # so a test split has no value
    needs_success: bool = False  # it is 0 without one
    uses_radius: bool = False  # in a way that a record cannot be scored again at another

    @property
    def is_share(self) -> bool:
        return self.unit == "%"

    @property
    def on_error(self) -> float | None:
        """The worst share, so that failing never helps. Any other mean leaves such an episode out."""
        return float(self.better == LOWER) if self.is_share else None

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def number(self, value: float, *, signed: bool = False) -> str:
        scale, digits = (100, 1) if self.is_share else (1, 2 if self.unit else 1)
        return f"{round(value * scale, digits) + 0.0:{'+' * signed}.{digits}f}"


def finite_distance(distance: float) -> float | None:
    return None if not math.isfinite(distance) else distance if distance > LEAST_START_DISTANCE else 0.0


DISTANCE = Metric("distance_to_goal", "Distance to goal", "m", lambda w: finite_distance(w.distance), LOWER)
SUCCESS = Metric("success", "Success", "%", lambda walk: walk.success, tolerance=0)
SPL = Metric("spl", "SPL", "%", lambda walk: walk.success * walk.efficiency, needs_success=True)
COMMON = (DISTANCE, SUCCESS, SPL)


def measured(walk: Walk, stock: Mapping[Metric, float]) -> Metrics:
    """The task's metrics, as floats that JSON can hold. Habitat's own values, `stock`, stand as they are."""
    found: Metrics = {}
    for metric in walk.task.definition.metrics:
        value = None
        if walk.goal.points or not metric.needs_goal:
            value = stock[metric] if metric in stock else metric.measure(walk)
        found[metric.name] = (
            None if value is None else float(value) if math.isfinite(value) else metric.on_error
        )
    return found


def on_error(metrics: Iterable[Metric]) -> Metrics:
    return {metric.name: metric.on_error for metric in metrics}


def scores_first(metrics: Iterable[Metric]) -> list[Metric]:
    """Each once, in the order that readers expect."""
    return sorted(dict.fromkeys(metrics), key=lambda metric: not metric.is_share)
