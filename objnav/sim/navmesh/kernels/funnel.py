"""String pulling: the taut path through a corridor of polygons."""

from __future__ import annotations

import numpy as np

from objnav.sim.navmesh.kernels.jit import kernel
from objnav.sim.navmesh.kernels.primitives import (
    INFINITY,
    ZERO,
    Point,
    along,
    approach,
    encloses,
    gap_squared,
    length,
    side,
)
from objnav.sim.navmesh.kernels.tables import MAX_CORRIDOR

_SAME_POINT = np.float32(1 / 16384) ** np.float32(2)
_ON_PORTAL = np.float32(0.001) * np.float32(0.001)


@kernel
def confine(edges: np.ndarray, polygon: np.record, point: Point) -> Point:
    """Return a point unchanged if it is over the polygon. Otherwise move it to the polygon's outline."""
    nearest, least = point, INFINITY
    if not encloses(edges, polygon, point):
        for index in range(polygon.first, polygon.end):
            gap, share = approach(edges[index], point)
            if gap < least:
                least, nearest = gap, along(edges[index], share)
    return nearest


@kernel
def pull_string(
    edges: np.ndarray, portals: np.ndarray, count: int, start: Point, end: Point, corners: np.ndarray
) -> tuple[np.float32, int]:
    """Write the path into `corners`, and return its length and their number. Portals come last first."""
    if count > 0 and approach(edges[portals[count - 1]], start)[0] < _ON_PORTAL:
        count -= 1
    total, written = ZERO, 0
    apex = previous = start
    finished = False
    while True:
        if (written == 0) | (gap_squared(previous, apex) >= _SAME_POINT):
            total += length(previous, apex)
            corners[written, 0], corners[written, 1], corners[written, 2] = apex
            previous = apex
            written += 1
        if written == MAX_CORRIDOR:
            return INFINITY, 0
        if finished:
            return total, written
        apex, count = _next_corner(edges, portals, count, apex, end)
        finished = count < 0


@kernel
def _next_corner(
    edges: np.ndarray, portals: np.ndarray, count: int, apex: Point, end: Point
) -> tuple[Point, int]:
    """Narrow the view from `apex` until its sides cross. Return that corner and the portals beyond it."""
    left = right = apex
    beyond_left = beyond_right = -1
    for beyond in range(count - 1, -2, -1):
        new_left = new_right = end
        if beyond >= 0:
            edge = edges[portals[beyond]]
            new_left, new_right = (edge.ax, edge.ay, edge.az), (edge.bx, edge.by, edge.bz)
        if side(apex, right, new_right) <= ZERO:
            if (gap_squared(apex, right) >= _SAME_POINT) & (side(apex, left, new_right) <= ZERO):
                return left, beyond_left
            right, beyond_right = new_right, beyond
        if side(apex, left, new_left) >= ZERO:
            if (gap_squared(apex, left) >= _SAME_POINT) & (side(apex, right, new_left) >= ZERO):
                return right, beyond_right
            left, beyond_left = new_left, beyond
    return end, -1
