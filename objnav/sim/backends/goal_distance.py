"""The distance to the goal, measured at the same moments as in habitat-lab.

It can depend on earlier queries.
"""

from __future__ import annotations

import math

from objnav.benchmarks.tasks import LEAST_START_DISTANCE, Target, Task
from objnav.core.geometry import Vec3
from objnav.sim.navmesh.pathfinder import Pathfinder


class GoalDistance:
    def __init__(self, pathfinder: Pathfinder, target: Target, start: Vec3, task: Task) -> None:
        self._measures_tiny_moves = task.definition.measures_tiny_moves
        self._search = pathfinder.search(target.points) if target.points else None
        self._measured_at = start
        self.metres = max(self._search.distance(start), LEAST_START_DISTANCE) if self._search else math.inf

    def update(self, position: Vec3) -> None:
        """Call after every primitive."""
        if self._search and self._has_moved_to(position):
            self._measured_at, self.metres = position, self._search.distance(position)

    def _has_moved_to(self, position: Vec3) -> bool:
        if self._measures_tiny_moves:
            return position != self._measured_at
        return any(abs(a - b) > 1e-4 + 1e-5 * abs(b) for a, b in zip(self._measured_at, position))
