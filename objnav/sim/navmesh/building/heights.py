"""The floor's height under one polygon.

Where the polygon extends past its region, heights are extrapolated.
"""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from objnav.sim.navmesh.building.floor import NOWHERE, Floor
from objnav.sim.navmesh.building.grid import Grid
from objnav.sim.navmesh.kernels.jit import allocating, kernel
from objnav.sim.navmesh.kernels.primitives import INFINITY, ONE, Point

# Layers by z and x; the first cell's x and z; the grid's cell and layer.
Patch = Tuple[np.ndarray, int, int, np.float32, np.float32]

_UNKNOWN = 0xFFFF  # habitat takes this for a height too, where it finds none
_NUDGE = np.float32(0.01)  # of a cell, so that a point on a border falls in the cell after it


def _square(radius: int) -> list[tuple[int, int]]:
    side = [(radius, z) for z in range(1 - radius, radius + 1)]
    return side + [(-z, x) for x, z in side] + [(-x, -z) for x, z in side] + [(z, -x) for x, z in side]


_SPIRAL = np.array(_square(1) + _square(2))
_INNER = len(_square(1))


def patch_under(corners: np.ndarray, region: int, floor: Floor, regions: np.ndarray, grid: Grid) -> Patch:
    xs, _, zs = zip(*corners.tolist())
    x, z = max(min(xs) - 1, 0), max(min(zs) - 1, 0)
    shape = (min(max(zs) + 1, grid.length) - z, min(max(xs) + 1, grid.width) - x)
    return _gather(*floor, regions, region, grid.width, x, z, shape), x, z, grid.cell, grid.layer


@allocating
def _gather(
    first: np.ndarray,
    cells: np.ndarray,
    links: np.ndarray,
    regions: np.ndarray,
    region: int,
    grid_width: int,
    first_x: int,
    first_z: int,
    shape: tuple[int, int],
) -> np.ndarray:
    layers = np.full(shape, _UNKNOWN, np.int32)
    queue, queued = np.empty(layers.size, np.int32), 0
    for z in range(shape[0]):
        for x in range(shape[1]):
            column = (first_z + z) * grid_width + first_x + x
            for spot in range(first[column], first[column + 1]):
                if regions[spot] == region:
                    layers[z, x] = cells[spot, 1]
                    if _is_on_border(links, regions, spot):
                        queue[queued], queued = spot, queued + 1
                    break
    taken = 0
    while taken < queued:
        for side in range(4):
            spot = links[queue[taken], side]
            x, z = cells[spot, 0] - first_x, cells[spot, 2] - first_z
            if spot != NOWHERE and 0 <= z < shape[0] and 0 <= x < shape[1] and layers[z, x] == _UNKNOWN:
                layers[z, x], queue[queued], queued = cells[spot, 1], spot, queued + 1
        taken += 1
    return layers


@kernel
def _is_on_border(links: np.ndarray, regions: np.ndarray, spot: int) -> bool:
    for side in range(4):
        if links[spot, side] != NOWHERE and regions[links[spot, side]] != regions[spot]:
            return True
    return False


@kernel
def height_at(patch: Patch, point: Point) -> np.float32:
    """Look up a height.

    In a gap, use the height nearest to the point's in the closest ring of cells that has any.
    """
    layers, first_x, first_z, cell, layer = patch
    length, width = layers.shape
    x = min(max(math.floor(point[0] * (ONE / cell) + _NUDGE) - first_x, 0), width - 1)
    z = min(max(math.floor(point[2] * (ONE / cell) + _NUDGE) - first_z, 0), length - 1)
    found, least = layers[z, x], INFINITY
    for turn in range(len(_SPIRAL)):
        if found != _UNKNOWN and turn in (0, _INNER):
            break
        near_x, near_z = x + _SPIRAL[turn, 0], z + _SPIRAL[turn, 1]
        if 0 <= near_x < width and 0 <= near_z < length and layers[near_z, near_x] != _UNKNOWN:
            gap = abs(np.float32(layers[near_z, near_x]) * layer - point[1])
            if gap < least:
                found, least = layers[near_z, near_x], gap
    return np.float32(found) * layer
