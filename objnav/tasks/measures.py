"""The measures of both tasks, as habitat-lab and VLN-CE define them."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import Callable, Dict, Optional, Sequence

from objnav.geometry import Vec3
from objnav.tasks.settings import Task
from objnav.tasks.warping import warping_cost

Metrics = Dict[str, Optional[float]]  # None where a value does not exist

# SPL divides by the starting distance, so a start on the goal counts as this far from it.
LEAST_START_DISTANCE = 1e-6


class Measures:
    """Follows one episode. Call `update` after every primitive."""

    def __init__(
        self,
        task: Task,
        start: Vec3,
        distance_from: Callable[[Vec3], float] | None,
        ground_truth: Sequence[Vec3] = (),
        *,
        every_step: bool = True,
    ) -> None:
        """`distance_from` is None when the goal is withheld.

        Without `every_step`, ObjectNav measures the distance only when it is read. That is much faster,
        but lacks the history of queries on which habitat's answer occasionally depends.
        """
        self._task = task
        self._distance_from = distance_from
        self._ground_truth = ground_truth
        self._every_step = every_step or task.is_vln
        self._path = [start]
        self._walked = 0.0
        self._steps = 0
        self._stopped = False
        self._measured_at = start
        self._distance = max(distance_from(start), LEAST_START_DISTANCE) if distance_from else math.inf
        self._start_distance = self._closest = self._distance

    def update(self, position: Vec3, *, stopped: bool) -> None:
        self._steps += 1
        self._stopped = stopped
        if position != self._path[-1]:
            self._walked += math.dist(position, self._path[-1])
            self._path.append(position)
        if self._every_step:
            self._closest = min(self._closest, self.distance())

    def distance(self) -> float:
        position = self._path[-1]
        if self._distance_from and not _same_place(self._measured_at, position):
            self._measured_at, self._distance = position, self._distance_from(position)
        return self._distance

    def read(self) -> Metrics:
        distance, start, radius = self.distance(), self._start_distance, self._task.success_radius
        success = float(self._stopped and distance < radius)
        efficiency = start / max(start, self._walked)
        scores: Metrics = {"distance_to_goal": distance, "success": success, "spl": success * efficiency}
        if not self._task.is_vln:
            return strict({**scores, "soft_spl": max(0.0, 1 - distance / start) * efficiency})
        fidelity = ndtw(tuple(self._path), tuple(self._ground_truth), radius) if self._ground_truth else None
        scores["ndtw"] = fidelity
        scores["sdtw"] = None if fidelity is None else success * fidelity
        scores["oracle_success"] = float(self._closest < radius)
        if self._distance_from is None:
            scores = dict.fromkeys(scores)
        return strict({**scores, "path_length": self._walked, "steps_taken": self._steps})


@lru_cache(maxsize=1)  # metrics are read several times over one path, and this is their only slow part
def ndtw(path: tuple[Vec3, ...], reference: tuple[Vec3, ...], success_radius: float) -> float:
    """Normalised dynamic time warping. Published scores use fastdtw's approximation, so this does."""
    from fastdtw import fastdtw

    cost, _ = fastdtw(path, reference, dist=math.dist)
    return _normalised(cost, reference, success_radius)


def ndtw_of_each_build(
    positions: Sequence[Vec3], reference: Sequence[Vec3], success_radius: float
) -> list[float]:
    """What `ndtw` gives with fastdtw's pure build, and with its compiled one. A run may have used either.

    `positions` are the start and where each primitive ended, unrounded.
    """
    path = [position for position, _ in itertools.groupby(positions)]
    costs = (warping_cost(path, reference, compiled=compiled) for compiled in (False, True))
    return [_normalised(cost, reference, success_radius) for cost in costs]


def _normalised(cost: float, reference: Sequence[Vec3], success_radius: float) -> float:
    return math.exp(-cost / (success_radius * len(reference)))


def strict(metrics: Metrics) -> Metrics:
    """Plain floats that JSON can hold: with no path to the goal, the distance is None and the scores 0."""
    finite: Metrics = {}
    for name, value in metrics.items():
        if name == "distance_to_goal":
            finite[name] = finite_distance(value)
        else:
            finite[name] = None if value is None else float(value) if math.isfinite(value) else 0.0
    return finite


def finite_distance(distance: float | None) -> float | None:
    if distance is None or not math.isfinite(distance):
        return None
    return float(distance) if distance > LEAST_START_DISTANCE else 0.0


def _same_place(before: Vec3, now: Vec3) -> bool:
    """Habitat does not measure again after a move this small."""
    return before is now or all(abs(a - b) <= 1e-4 + 1e-5 * abs(b) for a, b in zip(before, now))
