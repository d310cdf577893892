"""Stage 1: the triangles become spans, which are the solid stretches of each column."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from objnav.sim.navmesh.building.grid import Grid, UnbuildableError
from objnav.sim.navmesh.kernels.jit import entry_point, kernel
from objnav.sim.navmesh.kernels.primitives import ONE, ZERO

MAX_SPANS = 1 << 25
MAX_COVERED_CELLS = 1_000_000_000  # added up over the triangles, which bounds the time

# A span is gentle when its top is a slope that can be walked on.
_SPAN = np.dtype([("bottom", "i2"), ("top", "i2"), ("above", "i4"), ("gentle", "?")], align=True)
_STEEPEST = np.float32(math.cos(math.pi / 4))
_MAX_CORNERS = 32  # of a cut triangle; seven, unless rounding adds more


class Solids(NamedTuple):
    first: np.ndarray  # column z * width + x has the spans from first[column] up to first[column + 1]
    spans: np.ndarray  # lowest first


def voxelise(triangles: np.ndarray, grid: Grid) -> Solids:
    if _covered_area(triangles, grid.cell) / grid.cell**2 > MAX_COVERED_CELLS:
        raise UnbuildableError(f"its triangles cover over {MAX_COVERED_CELLS:,} cells")
    # While they are merged, a column's spans are a linked list. Span 0 is none, and heads the unused ones.
    lowest = np.zeros(grid.width * grid.length + 1, np.int32)
    pool, done = np.zeros(1, _SPAN), 0
    pieces = np.empty((4, _MAX_CORNERS, 3), np.float32)
    while done < len(triangles):
        pool = _enlarged(pool, 3 * len(lowest))
        done += _add_triangles(triangles[done:], grid, lowest, pool, pieces)
    spans = np.empty_like(pool)
    _line_up(lowest, pool, spans)
    return Solids(lowest, spans[: lowest[-1]])


def _enlarged(pool: np.ndarray, at_least: int) -> np.ndarray:
    if len(pool) == MAX_SPANS:
        raise UnbuildableError(f"it fills over {MAX_SPANS:,} stretches of its columns")
    larger = np.zeros(min(max(2 * len(pool), at_least), MAX_SPANS), _SPAN)
    larger[: len(pool)] = pool
    larger["above"][len(pool) : -1] = np.arange(len(pool) + 1, len(larger), dtype=np.int32)
    larger["above"][0] = len(pool)
    return larger


@kernel
def _sides(corners: np.ndarray, axis: int) -> tuple[np.float32, np.float32]:
    return corners[1, axis] - corners[0, axis], corners[2, axis] - corners[0, axis]


@entry_point
def _covered_area(triangles: np.ndarray, cell: np.float32) -> float:
    """Count the cells that the triangles cover from above, treating each edge as one cell thick."""
    area = 0.0
    for index in range(len(triangles)):
        (ax, bx), (az, bz) = _sides(triangles[index], 0), _sides(triangles[index], 2)
        area += float(abs(az * bx - ax * bz) / 2 + (abs(ax) + abs(bx) + abs(az) + abs(bz)) * cell)
    return area


@kernel
def _is_gentle(corners: np.ndarray) -> bool:
    (ax, bx), (ay, by), (az, bz) = _sides(corners, 0), _sides(corners, 1), _sides(corners, 2)
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    return y * (ONE / np.sqrt(x * x + y * y + z * z)) > _STEEPEST


@entry_point
def _add_triangles(
    triangles: np.ndarray, grid: Grid, lowest: np.ndarray, pool: np.ndarray, pieces: np.ndarray
) -> int:
    """Slice each triangle into rows and cells. Returns how many were done when the pool of spans ran out."""
    uncut, row, piece, spare = pieces[0], pieces[1], pieces[2], pieces[3]
    per_layer = ONE / grid.layer
    for index in range(len(triangles)):
        gentle = _is_gentle(triangles[index])
        for corner in range(3):
            _copy(triangles[index], corner, uncut, corner)
        uncut_size = 3
        first_z, last_z = _cells_under(uncut, 3, 2, grid, grid.length)
        for z in range(first_z, last_z + 1):
            row_size, uncut_size = _cut(uncut, uncut_size, 2, _far_side(grid, 2, z), row, spare)
            uncut, spare = spare, uncut
            if row_size < 3:
                continue
            first_x, last_x = _cells_under(row, row_size, 0, grid, grid.width)
            for x in range(first_x, last_x + 1):
                size, row_size = _cut(row, row_size, 0, _far_side(grid, 0, x), piece, spare)
                row, spare = spare, row
                if size < 3:
                    continue
                low, high = _extent(piece, size, 1, grid)
                if high < 0 or low > grid.rise:  # rounding put it outside the scene
                    continue
                bottom = int(max(low, ZERO) * per_layer)
                top = max(math.ceil(min(high, grid.rise) * per_layer), bottom + 1)
                if not _add_span(lowest, pool, z * grid.width + x, bottom, top, gentle, grid.climb):
                    return index  # adding its first cells again will change nothing
    return len(triangles)


@kernel
def _far_side(grid: Grid, axis: int, cell: int) -> np.float32:
    return grid.low[axis] + np.float32(cell) * grid.cell + grid.cell


@kernel
def _extent(shape: np.ndarray, size: int, axis: int, grid: Grid) -> tuple[np.float32, np.float32]:
    low = high = shape[0, axis]
    for corner in range(1, size):
        low, high = min(low, shape[corner, axis]), max(high, shape[corner, axis])
    return low - grid.low[axis], high - grid.low[axis]


@kernel
def _cells_under(shape: np.ndarray, size: int, axis: int, grid: Grid, count: int) -> tuple[int, int]:
    (low, high), per_cell = _extent(shape, size, axis, grid), ONE / grid.cell
    return min(max(int(low * per_cell), 0), count - 1), min(max(int(high * per_cell), 0), count - 1)


@kernel
def _copy(source: np.ndarray, corner: int, target: np.ndarray, place: int) -> None:
    for axis in range(3):
        target[place, axis] = source[corner, axis]


@kernel
def _cut(
    shape: np.ndarray, size: int, axis: int, line: np.float32, near: np.ndarray, far: np.ndarray
) -> tuple[int, int]:
    """Splits a convex shape at `line`, and gives the sizes of its `near` and `far` parts."""
    nears = fars = 0
    last = size - 1
    for corner in range(min(size, _MAX_CORNERS // 2)):
        last_gap, gap = line - shape[last, axis], line - shape[corner, axis]
        crosses = (last_gap >= 0) != (gap >= 0)
        if crosses:
            share = last_gap / (last_gap - gap)
            for part in range(3):
                near[nears, part] = shape[last, part] + (shape[corner, part] - shape[last, part]) * share
            _copy(near, nears, far, fars)
            nears, fars = nears + 1, fars + 1
        touches = gap == 0 and not crosses
        if gap > 0 or touches:
            _copy(shape, corner, near, nears)
            nears += 1
        if gap < 0 or touches:
            _copy(shape, corner, far, fars)
            fars += 1
        last = corner
    return nears, fars


@kernel
def _add_span(
    lowest: np.ndarray, pool: np.ndarray, column: int, bottom: int, top: int, gentle: bool, climb: int
) -> bool:
    """Add a span, merging the spans that it touches. Returns False if the pool is full."""
    unused = pool[0]
    below, above = 0, lowest[column]
    while above and pool[above].bottom <= top:
        met, span = above, pool[above]
        above = span.above
        if span.top < bottom:
            below = met
        else:
            bottom, top = min(bottom, span.bottom), max(top, span.top)
            gentle |= span.gentle and top - span.top <= climb
            span.above, unused.above = unused.above, met
    taken = unused.above
    if not taken:
        return False
    span = pool[taken]
    unused.above = span.above
    span.bottom, span.top, span.gentle, span.above = bottom, top, gentle, above
    if below:
        pool[below].above = taken
    else:
        lowest[column] = taken
    return True


@entry_point
def _line_up(lowest: np.ndarray, pool: np.ndarray, spans: np.ndarray) -> None:
    """Turns `lowest` into `Solids.first`."""
    count = 0
    for column in range(len(lowest)):
        at, lowest[column] = lowest[column], count
        while at:
            spans[count] = pool[at]
            at, count = pool[at].above, count + 1
