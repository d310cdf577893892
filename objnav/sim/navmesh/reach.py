"""Which of a goal's points a body on the navmesh can get near.

Habitat's distance to a point includes the point's height above or below the floor, and no walking reduces
that. So a viewpoint that lies the success radius or more under the navmesh cannot be won.
"""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Sequence

import numpy as np

from objnav.core.geometry import Vec3, ahead, bearing, vec3
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.pathfinder import Pathfinder

ROUNDING = 1e-4  # metres; a gap within rounding error of the radius leaves no room to stop in
_OVER_THE_FLOOR = 1e-3  # metres to the side
_STEP_BACK = 0.02  # metres
_SNAP = 5.0  # metres; habitat moves a path's end no farther than this to put it on the navmesh


def floor_of(pathfinder: Pathfinder, point: Vec3) -> Vec3:
    """Move a point onto the navmesh. It is returned unchanged if no navmesh is near."""
    return pathfinder.try_step(point, point, sliding=True)


def path_end(pathfinder: Pathfinder, point: Vec3, floor: Vec3) -> Vec3:
    """Return where habitat's paths to `point` end: at the point itself, or else on the navmesh's edge."""
    if math.hypot(point[0] - floor[0], point[2] - floor[2]) < _OVER_THE_FLOOR:
        return point
    # From the very spot, habitat answers 0 without making a path.
    path = pathfinder.search([point]).path(ahead(floor, bearing(point, floor), _STEP_BACK))
    return path[-1] if path else floor


class Viewpoints:
    def __init__(
        self, pathfinder: Pathfinder, navmesh: NavmeshData, points: Sequence[Vec3], radius: float
    ) -> None:
        self._pathfinder, self._navmesh, self._points, self._radius = pathfinder, navmesh, points, radius
        self.dropped = tuple(floor_of(pathfinder, point) for point in points)
        self.points, self._floors = np.array(points), np.array(self.dropped)

    @cached_property
    def winnable(self) -> np.ndarray:
        """For each point, whether some spot on its own island is within the radius of it."""
        limit, floors, ends = self._radius - ROUNDING, self._floors, self.points.copy()
        for index in np.flatnonzero(np.linalg.norm(ends - floors, axis=1) >= limit).tolist():
            ends[index] = path_end(self._pathfinder, self._points[index], self.dropped[index])
        winnable = np.linalg.norm(ends - floors, axis=1) < limit
        # On a slope or beside a step, the floor just over a point is not the nearest to it.
        doubtful = np.flatnonzero(~winnable)
        for row, spot in _spots_within(_triangles(self._navmesh), ends[doubtful], limit):
            index = doubtful[row]
            if not winnable[index]:
                winnable[index] = self._pathfinder.search([self._points[index]]).distance(spot) < limit
        return winnable

    def leads_to(self, start: Vec3, among: np.ndarray | bool = True, within: float = math.inf) -> bool:
        """Whether a path shorter than `within` leads to any of the points that the mask `among` selects."""
        straight = np.linalg.norm(self.points - start, axis=1)
        chosen = np.flatnonzero(among & (straight < within + _SNAP))
        nearest_first = chosen[np.argsort(straight[chosen])].tolist()
        return any(self._pathfinder.search([self._points[i]]).distance(start) < within for i in nearest_first)

    def is_won_at(self, position: Vec3, *, dropped: bool = False) -> bool:
        """Whether a STOP at a position succeeds.

        With `dropped`, the points are first moved onto the navmesh.
        """
        points = self.dropped if dropped else self._points
        is_near = np.linalg.norm(self._floors - position, axis=1) < self._radius + 1
        near = [points[index] for index in np.flatnonzero(is_near).tolist()]
        return bool(near) and self._pathfinder.search(near).distance(position) < self._radius


@lru_cache(maxsize=32)  # a scene's episodes share a few goals
def viewpoints_of(
    pathfinder: Pathfinder, navmesh: NavmeshData, points: tuple[Vec3, ...], radius: float
) -> Viewpoints:
    return Viewpoints(pathfinder, navmesh, points, radius)


@lru_cache(maxsize=1)
def _triangles(navmesh: NavmeshData) -> np.ndarray:
    return navmesh.triangles().astype(np.float64)


def _spots_within(triangles: np.ndarray, points: np.ndarray, limit: float) -> list[tuple[int, Vec3]]:
    """For each triangle that comes within `limit` of a point: the point's index, and the nearest spot."""
    low, high = triangles.min(axis=1) - limit, triangles.max(axis=1) + limit
    found = []
    for first in range(0, len(points), 64):  # neighbours in the list are neighbours in the house
        batch = points[first : first + 64]
        near = np.flatnonzero(((low <= batch.max(axis=0)) & (batch.min(axis=0) <= high)).all(axis=1))
        rows, columns = np.nonzero(
            ((low[near] <= batch[:, None]) & (batch[:, None] <= high[near])).all(axis=2)
        )
        spots = _nearest_on(triangles[near[columns]], batch[rows])
        close = np.linalg.norm(spots - batch[rows], axis=1) < limit
        found += [(first + int(row), vec3(spot)) for row, spot in zip(rows[close], spots[close])]
    return found


def _nearest_on(triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each row, return the point of the triangle that is nearest to the given point."""
    sides = np.roll(triangles, -1, axis=1) - triangles
    offsets = points[:, None] - triangles
    shares = (offsets * sides).sum(axis=2) / np.maximum((sides**2).sum(axis=2), 1e-18)
    on_sides = triangles + shares.clip(0, 1)[..., None] * sides
    nearest = np.linalg.norm(on_sides - points[:, None], axis=2).argmin(axis=1)
    normals = np.cross(sides[:, 0], sides[:, 1])
    is_over = ((np.cross(sides, offsets) * normals[:, None]).sum(axis=2) > 0).all(axis=1)
    heights = (offsets[:, 0] * normals).sum(axis=1) / np.maximum((normals**2).sum(axis=1), 1e-18)
    on_planes = points - heights[:, None] * normals
    return np.where(is_over[:, None], on_planes, on_sides[np.arange(len(points)), nearest])
