"""What the maps of one scene share: its floors, its goal regions and its pathfinder."""

from __future__ import annotations

import math

import numpy as np

from objnav.analysis.reports.maps.floors import Floors, Layer, region
from objnav.benchmarks.tasks import Target
from objnav.core.geometry import Vec3, ahead, bearing
from objnav.sim.navmesh.files import NavmeshData

_CELL = 0.5  # metres; a first search tries one viewpoint in each
_SLACK = 0.01  # metres by which a drawn shortest path may exceed the recorded one
_STRIDE = 0.25  # metres between the points of a line that climbs


class House:
    def __init__(self, floors: Floors, success_radius: float) -> None:
        self.floors, self._radius = floors, success_radius
        self._regions: dict[tuple[tuple[Vec3, ...], int], Layer | None] = {}

    def goal_region(self, goal: Target, floor: int) -> Layer | None:
        if (goal.points, floor) not in self._regions:
            points = as_array(goal.points)
            here = points[self.floors.at(points[:, 1]) == floor]
            self._regions[goal.points, floor] = region(here[:, ::2], self._radius) if len(here) else None
        return self._regions[goal.points, floor]


class WalkableHouse(House):
    def __init__(self, navmesh: NavmeshData, success_radius: float) -> None:
        from objnav.sim.navmesh.mesh import Navmesh

        super().__init__(Floors(navmesh.triangles(), navmesh.triangle_islands()), success_radius)
        self._pathfinder = Navmesh(navmesh)
        self._thinned_points: dict[tuple[Vec3, ...], tuple[np.ndarray, tuple[Vec3, ...]]] = {}

    def shortest_path(self, start: Vec3, goal: Target, length: float | None) -> np.ndarray:
        """`length` is the recorded distance from the start to the goal."""
        corners = self._guess(start, goal) if length else []
        if not length or not corners or sum(map(math.dist, corners, corners[1:])) > length + _SLACK:
            corners = self._pathfinder.search(goal.points).path(start)
        points = corners[:1]
        for corner in corners[1:]:
            # Corners say nothing of where the stairs begin between them, so walk that stretch.
            if self.floors.at(points[-1][1]) != self.floors.at(corner[1]):
                for _ in range(int(math.dist(points[-1][::2], corner[::2]) / _STRIDE)):
                    step = ahead(points[-1], bearing(points[-1], corner), _STRIDE)
                    points.append(self._pathfinder.try_step(points[-1], step, sliding=True))
            points.append(corner)
        return as_array(points)

    def _guess(self, start: Vec3, goal: Target) -> list[Vec3]:
        """Find a path that is usually the shortest, much faster than by trying thousands of viewpoints."""
        if goal.points not in self._thinned_points:
            points = as_array(goal.points)
            _, kept = np.unique(points // _CELL, axis=0, return_index=True)
            self._thinned_points[goal.points] = points, tuple(goal.points[index] for index in kept)
        points, thinned = self._thinned_points[goal.points]
        rough = self._pathfinder.search(thinned).path(start)
        if not rough:
            return []
        near = np.flatnonzero(np.linalg.norm(points - rough[-1], axis=1) < 2 * _CELL)
        return self._pathfinder.search([goal.points[index] for index in near]).path(start)


def as_array(points: tuple[Vec3, ...] | list[Vec3]) -> np.ndarray:
    return np.array(points, float).reshape(-1, 3)
