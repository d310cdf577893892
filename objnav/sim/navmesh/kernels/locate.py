"""The polygon nearest to a point, and the height of the surface there."""

from __future__ import annotations

import math

import numpy as np

from objnav.sim.navmesh.kernels.jit import kernel
from objnav.sim.navmesh.kernels.primitives import (
    DEGENERATE,
    INFINITY,
    ONE,
    ZERO,
    Point,
    along,
    approach,
    encloses,
    gap_squared,
)
from objnav.sim.navmesh.kernels.tables import INNER, NONE, OUTLINE, Mesh

REACH, HEIGHT_REACH = np.float32(2), np.float32(4)  # habitat looks no further for a polygon
_FIRST_REACH, _SLACK = np.float32(0.02), np.float32(0.01)


@kernel
def surface_point(edges: np.ndarray, polygon: np.record, point: Point) -> tuple[Point, bool]:
    """The polygon's surface under `point` and True, or else the nearest point of its rim and False."""
    x, _, z = point
    over = encloses(edges, polygon, point)
    if over:
        for index in range(polygon.first_detail, polygon.end_detail, 3):
            ca, ab = edges[index], edges[index + 1]
            ux, uz, vx, vz = ca.ax - ab.ax, ca.az - ab.az, ab.bx - ab.ax, ab.bz - ab.az
            dx, dz = x - ab.ax, z - ab.az
            area = ux * vz - uz * vx
            sign = -ONE if area < ZERO else ONE
            area, u, v = sign * area, sign * (vz * dx - vx * dz), sign * (ux * dz - uz * dx)
            if (area >= DEGENERATE) & (u >= ZERO) & (v >= ZERO) & (u + v <= area):
                return (x, ab.ay + ((ca.ay - ab.ay) * u + (ab.by - ab.ay) * v) / area, z), True

    # Over the polygon yet in no triangle, the point lies on one of their edges.
    last_rank = INNER if over else OUTLINE
    least, nearest = INFINITY, (INFINITY, INFINITY, INFINITY)
    for index in range(polygon.first_detail, polygon.end_detail):
        edge = edges[index]
        if edge.rank <= last_rank:
            gap, share = approach(edge, point)
            if gap < least:
                least, nearest = gap, along(edge, share)
    return ((x, nearest[1], z) if over else nearest), over


@kernel
def _cells(
    centre: np.float32, reach: np.float32, low: np.float32, high: np.float32, scale: np.float32
) -> tuple[int, int]:
    """The tree's cells that an interval covers on one axis, rounded outwards to even and odd."""
    first, last = centre - reach, centre + reach
    first = low if first < low else high if first > high else first
    last = low if last < low else high if last > high else last
    return int(scale * (first - low)) & 0xFFFE, int(scale * (last - low) + ONE) & 0xFFFF | 1


@kernel
def nearest_polygon(mesh: Mesh, point: Point) -> tuple[int, Point]:
    """Return the nearest polygon, or NONE, and its nearest point.

    Ties go to the first polygon in the tree.
    """
    polygons, edges, boxes, frames = mesh
    frame = frames[0]
    x, y, z = point
    found, nearest = NONE, point
    in_x = (x + REACH >= frame.low_x) & (x - REACH < frame.high_x)
    in_z = (z + REACH >= frame.low_z) & (z - REACH < frame.high_z)
    if not in_x & in_z & (abs(y) < INFINITY):
        return found, nearest

    # A polygon outside a narrow box cannot beat one that is nearer than the box's sides, so start narrow.
    low_y, high_y = _cells(y, HEIGHT_REACH, frame.low_y, frame.high_y, frame.cells_per_metre)
    reach = _FIRST_REACH
    while True:
        low_x, high_x = _cells(x, reach, frame.low_x, frame.high_x, frame.cells_per_metre)
        low_z, high_z = _cells(z, reach, frame.low_z, frame.high_z, frame.cells_per_metre)
        least, index = INFINITY, 0
        while (index < boxes.size) & (least > ZERO):
            box = boxes[index]
            apart = (low_x > box.high_x) | (high_x < box.low_x) | (low_z > box.high_z) | (high_z < box.low_z)
            if apart | (low_y > box.high_y) | (high_y < box.low_y):
                index = box.after
                continue
            index += 1
            if box.polygon != NONE:
                candidate, over = surface_point(edges, polygons[box.polygon], point)
                gap = gap_squared(candidate, point)
                if over:  # a floor within one stair's height counts as underfoot
                    rise = abs(y - candidate[1]) - frame.climb
                    gap = rise * rise if rise > ZERO else ZERO
                if gap < least:
                    least, found, nearest = gap, box.polygon, candidate
        needed = np.float32(math.sqrt(least)) + _SLACK
        if (needed <= reach) | (reach == REACH):
            return found, nearest
        reach = needed if needed < REACH else REACH
