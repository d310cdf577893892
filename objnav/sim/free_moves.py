"""The geometry of free moves: how a long move is divided, and how far the body must walk to reach a point."""

from __future__ import annotations

import math
from typing import NamedTuple

from objnav.benchmarks.tasks import TOLERANCE
from objnav.core.geometry import Pose, Vec3, ahead, bearing
from objnav.sim.navmesh.pathfinder import Pathfinder
from objnav.sim.navmesh.reach import floor_of

_LEAST_PARTS = 10  # as in VLMnav and WMNav
_LONGEST_PART = 0.25  # metres. Habitat lets a longer step pass around an obstacle.
_SLACK = 0.01  # metres. A point this near to the navmesh is on it, and a path this much longer is straight.
_BISECTIONS = 24  # which give a length to the precision of float32
_MOST_HOVER = 0.5  # metres between a destination and the floor


class Route(NamedTuple):
    """The shortest walk between two points."""

    corners: list[Vec3]  # between the two points
    is_detour: bool  # it leads around an obstacle


def divide(length: float) -> list[float]:
    """Divide a free move into equal parts, so that the body meets every obstacle on its way."""
    count = max(_LEAST_PARTS, math.ceil(length / _LONGEST_PART))
    return [length / count] * count


def standing_point(pathfinder: Pathfinder, point: Vec3) -> Vec3 | None:
    """Return the point of the navmesh under `point`, or None if the body cannot stand there."""
    floor = floor_of(pathfinder, point)
    is_near = _ground_distance(point, floor) <= _SLACK and abs(point[1] - floor[1]) <= _MOST_HOVER
    # `floor_of` also returns a point unchanged if it is far from the navmesh.
    return floor if is_near and math.isfinite(pathfinder.search([floor]).distance(floor)) else None


def shortest_route(pathfinder: Pathfinder, start: Vec3, end: Vec3) -> Route | None:
    """Return the shortest walk on the navmesh, or None if there is none."""
    # Habitat's paths can bend in the open, so the straight line is tried first.
    if _is_open_line(pathfinder, start, end):
        return Route([], is_detour=False)
    path = pathfinder.search([end]).path(start)
    if not path:
        return None
    length = sum(map(_ground_distance, path, path[1:]))
    return Route(path[1:-1], is_detour=length > _ground_distance(start, end) + _SLACK)


def walk_end(pathfinder: Pathfinder, start: Vec3, heading: float, length: float, *, sliding: bool) -> Vec3:
    """Return where a free move would end."""
    position = start
    for part in divide(length):
        position = pathfinder.try_step(position, ahead(position, heading, part), sliding=sliding)
    return position


def sliding_length(pathfinder: Pathfinder, start: Vec3, end: Pose) -> float | None:
    """Find the length of a free move that slides from `start` to `end`, in the direction that `end` faces."""
    chord = _ground_distance(start, end.position)
    low, high = chord, max(_LEAST_PARTS * _LONGEST_PART, 2 * chord)
    for _ in range(_BISECTIONS):
        length = (low + high) / 2
        reached = walk_end(pathfinder, start, end.heading, length, sliding=True)
        if _ground_distance(start, reached) < chord:
            low = length
        else:
            high = length
    return length if math.dist(reached, end.position) <= TOLERANCE / 2 else None


def _is_open_line(pathfinder: Pathfinder, start: Vec3, end: Vec3) -> bool:
    reached = walk_end(pathfinder, start, bearing(start, end), _ground_distance(start, end), sliding=False)
    return math.dist(reached, end) <= _SLACK


def _ground_distance(start: Vec3, end: Vec3) -> float:
    return math.dist(start[::2], end[::2])
