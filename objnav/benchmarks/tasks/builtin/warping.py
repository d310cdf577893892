"""Normalised dynamic time warping, and what each build of fastdtw 0.3.4 gives, whichever one is installed.

Both halve the two paths, warp the halves, and then search only a band around that coarse warp. Their bands
differ at the edges and they settle ties differently, so now and then they find different warps.
"""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import Sequence, Tuple

Point = Sequence[float]
Cell = Tuple[int, int]  # an index into each path


@lru_cache(maxsize=1)  # metrics are read several times over one path, and this is their only slow part
def ndtw(path: Sequence[Point], reference: Sequence[Point], success_radius: float) -> float:
    """Compute nDTW with fastdtw's approximation, as published scores do."""
    from fastdtw import fastdtw

    cost, _ = fastdtw(path, reference, dist=math.dist)
    return math.exp(-cost / (success_radius * len(reference)))


def ndtw_of_each_build(path: Sequence[Point], reference: Sequence[Point], radius: float) -> list[float]:
    """Compute nDTW as the pure and the compiled builds would. `path` is unrounded, and may repeat points."""
    path = [position for position, _ in itertools.groupby(path)]
    costs = (warping_cost(path, reference, compiled=compiled) for compiled in (False, True))
    return [math.exp(-cost / (radius * len(reference))) for cost in costs]


def warping_cost(path: Sequence[Point], reference: Sequence[Point], *, compiled: bool) -> float:
    return _warp(path, reference, compiled)[0]


def _warp(path: Sequence[Point], reference: Sequence[Point], compiled: bool) -> tuple[float, list[Cell]]:
    if min(len(path), len(reference)) < 3:
        band = [range(len(reference))] * len(path)
    else:
        _, coarse = _warp(_halve(path), _halve(reference), compiled)
        band = _band(coarse, len(path), len(reference), compiled)

    costs: dict[Cell, float] = {(-1, -1): 0.0}
    came_from: dict[Cell, Cell] = {}
    for row, columns in enumerate(band):
        for column in columns:
            step = math.dist(path[row], reference[column])
            above, beside, diagonal = (row - 1, column), (row, column - 1), (row - 1, column - 1)
            if not compiled:
                best = min(above, beside, diagonal, key=lambda cell: costs.get(cell, math.inf) + step)
            elif row and above not in costs:  # the compiled build cuts no corner of the band
                best = beside
            else:
                best = min(diagonal, beside, above, key=lambda cell: costs.get(cell, math.inf))
            costs[row, column], came_from[row, column] = costs.get(best, math.inf) + step, best

    cells = [(len(path) - 1, len(reference) - 1)]
    while cells[-1] != (0, 0):
        cells.append(came_from[cells[-1]])
    return costs[cells[0]], cells[::-1]


def _halve(points: Sequence[Point]) -> list[Point]:
    return [[(a + b) / 2 for a, b in zip(*pair)] for pair in zip(points[::2], points[1::2])]


def _band(coarse: list[Cell], rows: int, columns: int, compiled: bool) -> list[range]:
    """For each row, the columns that lie within one coarse cell of the coarse warp."""
    first, last = dict(reversed(coarse)), dict(coarse)  # the warp's columns, by coarse row
    final = rows // 2 - 1
    band = []
    for row in range(rows):
        # An odd last row has no coarse row of its own, and the compiled build repeats the one before.
        middle = min(row // 2, final) if compiled else row // 2
        low, high = first[max(middle - 1, 0)] - 1, last[min(middle + 1, final)] + 1
        band.append(range(max(2 * low, 0), min(2 * high + 2, columns)))
    return band
