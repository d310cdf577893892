"""One move across the surface, stopped or turned aside by walls."""

from __future__ import annotations

import math

import numpy as np

from objnav.sim.navmesh.kernels.jit import kernel
from objnav.sim.navmesh.kernels.locate import nearest_polygon, surface_point
from objnav.sim.navmesh.kernels.primitives import (
    HALF,
    INFINITY,
    ZERO,
    Point,
    along,
    approach,
    crossing,
    encloses,
    gap_squared,
    length,
)
from objnav.sim.navmesh.kernels.tables import NONE, Mesh, Scratch

# What a move does at a wall. Habitat-sim 0.3.4 stops by the third rule, and earlier releases by the second.
SLIDE, STOP, SLIDE_THEN_STOP = range(3)

_MAX_SEEN, _MAX_WAITING = 64, 48  # polygons; only a move of many metres meets habitat's limits
_MARGIN = np.float32(0.001)
_NUDGE = np.float32(1e-4)


@kernel
def step(mesh: Mesh, scratch: Scratch, start: Point, end: Point, rule: int) -> Point:
    polygons, edges, _, _ = mesh
    origin, footing = nearest_polygon(mesh, start)
    aimed, _ = nearest_polygon(mesh, end)
    if (origin == NONE) | (aimed == NONE) or polygons[origin].island != polygons[aimed].island:
        return start
    last, rest = _flood(polygons, edges, scratch, origin, footing, end, rule != STOP)
    if last == NONE:
        return start
    if rule == SLIDE_THEN_STOP:
        rest = _wall_on_the_way(polygons, edges, scratch, last, footing, end, rest)
    polygon = polygons[last]
    surface, over = surface_point(edges, polygon, rest)
    if over:
        rest = surface
    landed, _ = nearest_polygon(mesh, rest)
    if landed != NONE and polygons[landed].island == polygons[origin].island:
        return rest

    # Two islands touch here. Keep the body on its own, by a nudge towards its polygon's middle.
    x = y = z = ZERO
    for index in range(polygon.first, polygon.end):
        edge = edges[index]
        x, y, z = x + edge.ax, y + edge.ay, z + edge.az
    count = np.float32(polygon.end - polygon.first)
    x, y, z = x / count, y / count, z / count
    span = length(rest, (x, y, z))
    if span == ZERO:
        return rest
    return (
        rest[0] + _NUDGE * ((x - rest[0]) / span),
        rest[1] + _NUDGE * ((y - rest[1]) / span),
        rest[2] + _NUDGE * ((z - rest[2]) / span),
    )


@kernel
def _wall_on_the_way(
    polygons: np.ndarray,
    edges: np.ndarray,
    scratch: Scratch,
    last: int,
    start: Point,
    end: Point,
    rest: Point,
) -> Point:
    """Find the wall nearest to `end` that a move crosses, among the polygons that `_flood` slid through.

    If the move crosses none of their walls, the body stays at `rest`, where it slid to.
    """
    nodes = scratch[0]
    least, current = INFINITY, last
    while current != NONE:
        polygon = polygons[current]
        for index in range(polygon.end - 1, polygon.first - 1, -1):  # backwards, so the earliest wins a tie
            edge = edges[index]
            share = crossing(edge, start, end)
            if (edge.neighbour == NONE) & (share >= ZERO):
                wall = along(edge, share)
                gap = gap_squared(wall, (end[0], wall[1], end[2]))
                if gap <= least:
                    least, rest = gap, wall
        current = nodes[current].parent
    return rest


@kernel
def _flood(
    polygons: np.ndarray,
    edges: np.ndarray,
    scratch: Scratch,
    origin: int,
    start: Point,
    end: Point,
    sliding: bool,
) -> tuple[int, Point]:
    """Search the polygons around a move until one contains `end`. If none does, stop at the best wall."""
    nodes, queue, _ = scratch
    counter = nodes[-1]
    counter.visit += 1
    middle = (
        start[0] + (end[0] - start[0]) * HALF,
        start[1] + (end[1] - start[1]) * HALF,
        start[2] + (end[2] - start[2]) * HALF,
    )
    radius = np.float32(math.sqrt(gap_squared(start, end))) * HALF + _MARGIN
    nodes[origin].visit, nodes[origin].open, queue[0].item = counter.visit, False, origin
    nodes[origin].parent = NONE
    done, queued, seen = 0, 1, 1
    least, last, rest = INFINITY, NONE, start
    while done < queued:
        current = queue[done].item
        done += 1
        polygon = polygons[current]
        if encloses(edges, polygon, end):
            return current, end
        for index in range(polygon.first, polygon.end):
            edge = edges[index - 1 if index > polygon.first else polygon.end - 1]  # the closing edge leads
            share = ZERO if sliding else crossing(edge, start, end)
            if edge.neighbour == NONE:
                if sliding:
                    gap, share = approach(edge, end)
                wall = along(edge, share)
                if not sliding:
                    gap = gap_squared(wall, (end[0], wall[1], end[2]))
                if (share >= ZERO) & (gap < least):
                    least, last, rest = gap, current, wall
                continue
            node = nodes[edge.neighbour]
            if node.visit != counter.visit:
                if seen == _MAX_SEEN:
                    continue
                node.visit, node.open = counter.visit, True
                seen += 1
            on_the_way = (share >= ZERO) & (approach(edge, middle)[0] <= radius * radius)
            if on_the_way & (node.open != 0) & (queued - done < _MAX_WAITING):
                node.open, node.parent, queue[queued].item = False, current, edge.neighbour
                queued += 1
    return last, rest
