"""The shortest path to the nearest of many goals, with habitat's bounds from one query to the next."""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.sim.navmesh.kernels.corridor import find_corridor
from objnav.sim.navmesh.kernels.funnel import confine, pull_string
from objnav.sim.navmesh.kernels.heap import lift, pop
from objnav.sim.navmesh.kernels.jit import kernel
from objnav.sim.navmesh.kernels.locate import nearest_polygon
from objnav.sim.navmesh.kernels.primitives import INFINITY, ZERO, Point, gap_squared, length
from objnav.sim.navmesh.kernels.tables import NONE, Mesh, Scratch

# Goals; each one's lower bound; a heap to order them; this query's start and the last one's, as goals.
Search = Tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

_ORIGIN = (ZERO, ZERO, ZERO)
_COINCIDENT = np.float32(1e-10)  # a squared gap, relative to the squared distance from the origin


@kernel
def place(mesh: Mesh, goal: np.record, point: Point) -> None:
    goal.x, goal.y, goal.z = point
    goal.polygon, (goal.mesh_x, goal.mesh_y, goal.mesh_z) = nearest_polygon(mesh, point)


@kernel
def _route(
    mesh: Mesh, scratch: Scratch, start: np.record, goal: np.record, corners: np.ndarray
) -> tuple[np.float32, int]:
    """The length of the path between two placed points, and the number of corners written."""
    polygons, edges, _, _ = mesh
    if goal.polygon == NONE:
        return INFINITY, 0
    here, there = (start.mesh_x, start.mesh_y, start.mesh_z), (goal.mesh_x, goal.mesh_y, goal.mesh_z)
    if gap_squared(here, there) <= _COINCIDENT * gap_squared(here, _ORIGIN):
        corners[0, 0], corners[0, 1], corners[0, 2] = here
        corners[1, 0], corners[1, 1], corners[1, 2] = there
        return ZERO, 2
    first, last = polygons[start.polygon], polygons[goal.polygon]
    if first.island != last.island:
        return INFINITY, 0
    count = find_corridor(polygons, edges, scratch, start.polygon, here, goal.polygon, there)
    if count == NONE:
        return INFINITY, 0
    here = confine(edges, first, (start.x, start.y, start.z))
    there = confine(edges, last, (goal.x, goal.y, goal.z))
    return pull_string(edges, scratch[2], count, here, there, corners)


@kernel
def nearest_goal(
    mesh: Mesh, scratch: Scratch, search: Search, point: Point, corners: np.ndarray
) -> tuple[np.float32, int]:
    """The distance to the nearest goal, and the number of corners of its path."""
    goals, bounds, heap, starts = search
    start = starts[0]
    place(mesh, start, point)
    if (start.polygon == NONE) | (goals.size == 0):
        return INFINITY, 0
    if goals.size == 1:
        return _route(mesh, scratch, start, goals[0], corners)

    # No goal is nearer than a straight line, or than it was before less the distance moved since.
    moved, _ = _route(mesh, scratch, start, starts[1], corners)
    starts[1] = start
    for index in range(goals.size):
        goal = goals[index]
        straight, carried = length(point, (goal.x, goal.y, goal.z)), bounds[index] - moved
        bounds[index] = carried if carried > straight else straight
        lift(heap, index, bounds[index], index)

    least, nearest = INFINITY, NONE
    for remaining in range(goals.size - 1, -1, -1):
        index = pop(heap, remaining)
        if bounds[index] > least:
            break
        distance, _ = _route(mesh, scratch, start, goals[index], corners)
        if distance < least:
            least, nearest, bounds[index] = distance, index, distance
    if nearest == NONE:
        return INFINITY, 0
    return _route(mesh, scratch, start, goals[nearest], corners)
