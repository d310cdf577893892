"""Chooses the point that a plan heads for.

There may be many goals, and they may be in mid-air or in furniture.
"""

from __future__ import annotations

import math
from typing import Sequence

from objnav.core.geometry import Vec3, ahead
from objnav.sim.navmesh.pathfinder import Pathfinder
from objnav.sim.navmesh.reach import ROUNDING, floor_of, path_end

_MARGIN = 0.005  # metres inside the radius, for the backend's own rounding
_NEARBY = 1.0  # metres; goals this near the chosen one are as good to arrive at
_STAND_IN_RINGS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5)  # metres around a goal that has no path
_RING_POINTS = 12
_FURNITURE_SIZE = 2.0  # metres


class TargetPoint:
    """One point to steer toward, and the goals around it. `is_goal` is False if the point is a substitute."""

    def __init__(
        self, pathfinder: Pathfinder, point: Vec3, goals: Sequence[Vec3], radius: float, *, is_goal: bool
    ) -> None:
        self.is_goal = is_goal
        # A search for a single point keeps no history, and is far cheaper than one for many.
        self.distance = pathfinder.search([point]).distance
        self._pathfinder = pathfinder
        self._radius = radius
        self._others = [goal for goal in goals if goal != point and math.dist(goal, point) < _NEARBY]

    def is_reached(self, position: Vec3, remaining: float) -> bool:
        """`remaining` is `distance(position)`, which the caller has already computed."""
        if remaining < self._radius:
            return True
        if remaining > _NEARBY + self._radius:
            return False
        close = [goal for goal in self._others if math.dist(goal, position) < self._radius]
        return bool(close) and self._pathfinder.search(close).distance(position) < self._radius


def choose_target(
    pathfinder: Pathfinder, start: Vec3, goals: Sequence[Vec3], radius: float, winnable: Sequence[Vec3] = ()
) -> TargetPoint | None:
    """Choose the nearest goal that can be reached within `radius`, or else the floor nearest to one.

    `winnable` are goals known to be within `radius` of some walkable spot, even a tiny one on a slope.
    """
    inside = max(radius - _MARGIN, radius / 2)
    goal = _nearest(pathfinder, start, goals)
    if goal is None:
        return _stand_in(pathfinder, start, goals, inside) if goals else None
    if _is_grounded(pathfinder, goal, inside):
        return TargetPoint(pathfinder, goal, goals, inside, is_goal=True)
    grounded = [other for other in goals if _is_grounded(pathfinder, other, inside)]
    for others, reach in ((grounded, inside), (winnable, radius - ROUNDING)):
        if other := _nearest(pathfinder, start, others):
            return TargetPoint(pathfinder, other, others, reach, is_goal=True)
    return TargetPoint(pathfinder, floor_of(pathfinder, goal), (), inside, is_goal=False)


def _nearest(pathfinder: Pathfinder, start: Vec3, goals: Sequence[Vec3]) -> Vec3 | None:
    path = pathfinder.search(goals).path(start) if goals else []
    return min(goals, key=lambda goal: math.dist(goal, path[-1])) if path else None


def _is_grounded(pathfinder: Pathfinder, goal: Vec3, radius: float) -> bool:
    floor = floor_of(pathfinder, goal)
    return math.dist(path_end(pathfinder, goal, floor), floor) < radius


def _stand_in(
    pathfinder: Pathfinder, start: Vec3, goals: Sequence[Vec3], radius: float
) -> TargetPoint | None:
    """Find floor around a goal. A goal in furniture lands on a small island inside it or on top of it."""
    goal = min(goals, key=lambda goal: math.dist(goal, start))
    if _is_in_a_room(pathfinder, goal):
        return None
    spots = [spot for ring in _STAND_IN_RINGS for spot in _ring(pathfinder, goal, ring)]
    for spot in sorted(spots, key=lambda spot: math.dist(spot, goal)):
        if math.dist(spot, goal) <= _STAND_IN_RINGS[-1] and pathfinder.search([spot]).path(start):
            return TargetPoint(pathfinder, spot, (), radius, is_goal=False)
    return None


def _is_in_a_room(pathfinder: Pathfinder, goal: Vec3) -> bool:
    """Whether the goal's island is larger than a piece of furniture."""
    floor = floor_of(pathfinder, goal)
    paths = (
        pathfinder.search([spot]).path(floor) for spot in _ring(pathfinder, floor, _FURNITURE_SIZE + 0.5)
    )
    return any(path and math.dist(path[0], path[-1]) > _FURNITURE_SIZE for path in paths)


def _ring(pathfinder: Pathfinder, centre: Vec3, radius: float) -> list[Vec3]:
    headings = (math.tau * index / _RING_POINTS for index in range(_RING_POINTS))
    return [floor_of(pathfinder, ahead(centre, heading, radius)) for heading in headings]
