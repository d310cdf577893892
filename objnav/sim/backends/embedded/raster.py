"""Finds the nearest triangle at each pixel of a band of rows.

The tree is walked from front to back. A box that lies behind what has already been drawn is skipped with
all its triangles, so the rooms behind a wall cost almost nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from objnav.sim.backends.embedded.kernels import helper, kernel, maximum, minimum, smallest
from objnav.sim.backends.embedded.lanes import (
    LANES,
    Lanes,
    bits,
    floor,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    store,
    to_floats,
    to_ints,
    where,
)
from objnav.sim.backends.embedded.projection import FAR, NEAR, Plane, View, edge, project, project_corner
from objnav.sim.backends.embedded.tree import AXIS, CHILD, END, FIRST, Tree

# Pixels by which each triangle is widened, so that rounding leaves no cracks. A GPU rounds to 1/256.
_OVERLAP = 1 / 512
_ALL_LANES = 2**LANES - 1


class Band(NamedTuple):
    """Some rows of a frame. The arrays have `LANES` spare columns, since pixels are written in groups."""

    top: int
    bottom: int
    width: int
    nearness: np.ndarray  # float32: 1 / depth, which is linear across a triangle
    seen: np.ndarray  # int32: the triangle, or -1


@kernel
def rasterise(
    tree: Tree, corners: np.ndarray, view: View, band: Band, stack: np.ndarray, depth: np.ndarray
) -> None:
    """Fill the band, and its rows of `depth`. `stack` is scratch space for the nodes to come."""
    for row in range(band.bottom - band.top):
        for column in range(band.width + LANES):
            band.nearness[row, column], band.seen[row, column] = 1 / FAR, -1
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        if not _may_be_visible(tree.boxes, node, view, band):
            continue
        child, axis = tree.nodes[node, CHILD], tree.nodes[node, AXIS]
        if child:
            is_second_nearer = (
                2 * view.eye[axis] > tree.boxes[child, 1, axis] + tree.boxes[child + 1, 0, axis]
            )
            stack[waiting], stack[waiting + 1] = child + 1 - is_second_nearer, child + is_second_nearer
            waiting += 2
        else:
            for first in range(tree.nodes[node, FIRST], tree.nodes[node, END], LANES):
                _draw_group(corners, first, tree.nodes[node, END], view, band)
    for row in range(band.bottom - band.top):
        for column in range(band.width):
            is_hit = np.float32(band.seen[row, column] >= 0)
            depth[np.uint64(band.top + row), column] = is_hit / band.nearness[row, column]


@helper
def _may_be_visible(boxes: np.ndarray, node: int, view: View, band: Band) -> bool:
    corner = lane_numbers()
    column, row, depth = project(
        view,
        where(corner & 1 == 0, boxes[node, 0, 0], boxes[node, 1, 0]),
        where(corner & 2 == 0, boxes[node, 0, 1], boxes[node, 1, 1]),
        where(corner & 4 == 0, boxes[node, 0, 2], boxes[node, 1, 2]),
    )
    too_near = bits(depth < NEAR)
    if too_near:  # it has no rectangle in the frame, so only ask whether it is beyond one side of the view
        return not (
            too_near == _ALL_LANES
            or bits(column < depth * -1) == _ALL_LANES
            or bits(column > depth * band.width) == _ALL_LANES
            or bits(row < depth * (band.top - 1)) == _ALL_LANES
            or bits(row > depth * band.bottom) == _ALL_LANES
        )
    nearness = 1 / depth
    left, right = _covered(column * nearness, 0, band.width)
    top, bottom = _covered(row * nearness, band.top, band.bottom)
    nearest = 1 / smallest(depth)
    for first in range(left, right, LANES):
        is_inside = lane_numbers() < right - first
        for y in range(top - band.top, bottom - band.top):
            if bits(is_inside & (load(band.nearness, (y, first)) < nearest)):
                return True
    return False


@helper
def _covered(places: Lanes, first: int, end: int) -> tuple[int, int]:
    """The pixel centres between the smallest and the largest of some places, from `first` up to `end`."""
    low, high = smallest(places) - _OVERLAP, _OVERLAP - smallest(0 - places)
    return math.ceil(min(max(low, first), end)), math.ceil(min(max(high, first), end))


@helper
def _draw_group(corners: np.ndarray, first: int, end: int, view: View, band: Band) -> None:
    """Draw up to eight triangles. Most face away or cover no pixel centre, which one test finds for all."""
    ax, ay, a_depth = _place_corners(corners, 0, first, view)
    bx, by, b_depth = _place_corners(corners, 1, first, view)
    cx, cy, c_depth = _place_corners(corners, 2, first, view)
    least_depth = minimum(minimum(a_depth, b_depth), c_depth)
    left, right = _spans(ax, bx, cx, 0, band.width)
    top, bottom = _spans(ay, by, cy, band.top, band.bottom)
    is_front = (bx - ax) * (cy - ay) < (by - ay) * (cx - ax)
    is_ahead = least_depth >= NEAR
    is_cut = (least_depth < NEAR) & (maximum(maximum(a_depth, b_depth), c_depth) >= NEAR)
    is_drawn = is_cut | (is_ahead & is_front & (left < right) & (top < bottom))
    to_draw = bits(is_drawn & (lane_numbers() < end - first))
    while to_draw:
        number = lowest_bit(to_draw)
        to_draw &= to_draw - 1
        if lane(is_ahead, number):
            box = lane(left, number), lane(right, number), lane(top, number), lane(bottom, number)
        else:
            box = np.int32(0), np.int32(band.width), np.int32(band.top), np.int32(band.bottom)
        _draw_triangle(corners, first + number, box, 1 / lane(least_depth, number), view, band)


@helper
def _place_corners(corners: np.ndarray, corner: int, first: int, view: View) -> tuple[Lanes, Lanes, Lanes]:
    """The column, row and depth of one corner of eight triangles."""
    x, y, z = (
        load(corners, (corner, 0, first)),
        load(corners, (corner, 1, first)),
        load(corners, (corner, 2, first)),
    )
    column, row, depth = project(view, x, y, z)
    nearness = 1 / depth
    return column * nearness, row * nearness, depth


@helper
def _spans(a: Lanes, b: Lanes, c: Lanes, first: int, end: int) -> tuple[Lanes, Lanes]:
    """The pixel centres that three places enclose, from `first` up to `end`."""
    low, high = minimum(minimum(a, b), c) - _OVERLAP, maximum(maximum(a, b), c) + _OVERLAP
    return _next_pixel(low, first, end), _next_pixel(high, first, end)


@helper
def _next_pixel(places: Lanes, first: int, end: int) -> Lanes:
    return 0 - to_ints(floor(0 - minimum(maximum(places, first), end)))


@helper
def _draw_triangle(
    corners: np.ndarray, triangle: int, box: tuple[int, int, int, int], nearest: float, view: View, band: Band
) -> None:
    """`box` has the columns and rows to try. `nearest` is the nearness of the nearest corner."""
    a = project_corner(view, corners, 0, triangle)
    b = project_corner(view, corners, 1, triangle)
    c = project_corner(view, corners, 2, triangle)
    bc, ca, ab = edge(b, c), edge(c, a), edge(a, b)
    volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
    if not volume > 0:
        return
    per_column = (bc[0] + ca[0] + ab[0]) / volume
    per_row = (bc[1] + ca[1] + ab[1]) / volume
    at_origin = (bc[2] + ca[2] + ab[2]) / volume
    # Just outside a triangle that is seen edge on, its plane can be much nearer than any of its corners.
    limit = nearest if nearest > 0 else np.inf
    across = to_floats(lane_numbers()) * per_column
    first_column, end_column, top, bottom = box
    for first_row in range(top, bottom, LANES):
        rows = lane_numbers() + first_row
        lefts, rights = _row_spans(bc, ca, ab, to_floats(rows), first_column, end_column)
        to_fill = bits((lefts < rights) & (rows < bottom))
        while to_fill:
            number = lowest_bit(to_fill)
            to_fill &= to_fill - 1
            row, right = first_row + number, lane(rights, number)
            for column in range(lane(lefts, number), right, LANES):
                pixels = row - band.top, column
                old = load(band.nearness, pixels)
                new = minimum(across + (at_origin + per_row * row + per_column * column), limit)
                is_nearer = (new > old) & (new <= 1 / NEAR) & (lane_numbers() < right - column)
                store(band.nearness, pixels, where(is_nearer, new, old))
                store(band.seen, pixels, where(is_nearer, triangle, load(band.seen, pixels)))


@helper
def _row_spans(bc: Plane, ca: Plane, ab: Plane, rows: Lanes, first: int, end: int) -> tuple[Lanes, Lanes]:
    """The columns that are inside three edges, in each of eight rows."""
    left, right = rows * 0 + first, rows * 0 + end
    left, right = _narrow(bc, rows, left, right)
    left, right = _narrow(ca, rows, left, right)
    left, right = _narrow(ab, rows, left, right)
    return _next_pixel(left, first, end), _next_pixel(right, first, end)


@helper
def _narrow(side: Plane, rows: Lanes, left: Lanes, right: Lanes) -> tuple[Lanes, Lanes]:
    """The part of each row's span that is inside an edge."""
    per_column, per_row, at_origin = side
    offset = rows * per_row + (at_origin + _OVERLAP * (abs(per_column) + abs(per_row)))
    # For a level edge this is infinite, which leaves all of the span or none of it.
    reach = offset / abs(per_column)
    if per_column > 0:
        return maximum(0 - reach, left), right
    return left, minimum(reach, right)
