"""A* over polygons. Each polygon's position is the middle of the edge through which it was first reached."""

from __future__ import annotations

import math

import numpy as np
from numba import intp

from objnav.sim.navmesh.kernels.heap import lift, pop
from objnav.sim.navmesh.kernels.jit import kernel
from objnav.sim.navmesh.kernels.primitives import HALF, INFINITY, ZERO, Point, gap_squared
from objnav.sim.navmesh.kernels.tables import MAX_CORRIDOR, NONE, Scratch

_MAX_SEEN = 2048  # habitat gives up on a search that meets more polygons
_OPTIMISM = np.float32(0.999)


@kernel
def find_corridor(
    polygons: np.ndarray, edges: np.ndarray, scratch: Scratch, first: int, start: Point, last: int, end: Point
) -> int:
    """Write the edges to cross into the portal table, last first. Return how many, or NONE for no path."""
    nodes, heap, portals = scratch
    counter = nodes[-1]
    counter.visit += 1
    node = nodes[first]
    node.x, node.y, node.z = start
    node.visit, node.parent, node.open, node.cost = counter.visit, NONE, False, ZERO
    node.total = np.float32(math.sqrt(gap_squared(start, end))) * _OPTIMISM
    current, waiting, seen = first, intp(0), 1
    while current != last:
        here, polygon = nodes[current], polygons[current]
        for portal in range(polygon.first, polygon.end):
            edge = edges[portal]
            other = edge.neighbour
            if (other == NONE) | (other == here.parent):
                continue
            node = nodes[other]
            if node.visit != counter.visit:
                if seen == _MAX_SEEN:
                    return NONE
                seen += 1
                node.visit, node.open, node.total = counter.visit, False, INFINITY
                node.x = (edge.ax + edge.bx) * HALF
                node.y = (edge.ay + edge.by) * HALF
                node.z = (edge.az + edge.bz) * HALF
            place = (node.x, node.y, node.z)
            cost = here.cost + np.float32(math.sqrt(gap_squared((here.x, here.y, here.z), place)))
            ahead = np.float32(math.sqrt(gap_squared(place, end)))
            total = cost + (ahead if other == last else ahead * _OPTIMISM)
            if total < node.total:
                hole = waiting
                if node.open:
                    hole = 0
                    while heap[hole].item != other:
                        hole += 1
                else:
                    waiting += 1
                node.parent, node.portal, node.open = current, portal, True
                node.cost, node.total = cost, total
                lift(heap, hole, total, other)
        if waiting == 0:
            return NONE
        waiting -= 1
        current = pop(heap, waiting)
        nodes[current].open = False

    for count in range(MAX_CORRIDOR):
        if current == first:
            return count
        portals[count], current = nodes[current].portal, nodes[current].parent
    return NONE
