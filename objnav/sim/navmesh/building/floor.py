"""Stage 2: the spots, which are the tops of spans that a body could stand on, and the steps between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from objnav.sim.navmesh.building.grid import STEP_X, STEP_Z, Grid, UnbuildableError
from objnav.sim.navmesh.building.voxels import Solids
from objnav.sim.navmesh.kernels.jit import entry_point, kernel

NOWHERE = -1
MAX_SPOTS = 1 << 24

_SKY = 0xFFFF
_MAX_ROOM, _MAX_STOREYS = 255, 63  # habitat sees no more layers above a spot, and no more spots in a column


class Floor(NamedTuple):
    """The walkable spots, in order of z, x and y.

    Per-spot arrays have an extra entry, which `NOWHERE` indexes.
    """

    first: np.ndarray  # each column's first spot, as in `Solids`
    cells: np.ndarray  # (x, y, z) by spot
    links: np.ndarray  # by spot and side: the spot one step away, or `NOWHERE`


def find_floor(solids: Solids, grid: Grid, *, fits_exact_gaps: bool) -> Floor:
    first, spans = solids
    bottoms, tops, gentle = (np.ascontiguousarray(spans[field]) for field in ("bottom", "top", "gentle"))
    is_highest = spans["above"] == 0
    ceilings = np.where(is_highest, _SKY, np.roll(bottoms, -1).astype(np.int32))
    is_kerb = np.roll(gentle & ~is_highest, 1) & (tops - np.roll(tops, 1) <= grid.climb)
    least_room = grid.headroom if fits_exact_gaps else grid.headroom + 1
    stands = (gentle | is_kerb) & (ceilings - tops >= least_room)
    _drop_ledges(grid, first, bottoms, tops, ceilings, stands)

    spots = np.flatnonzero(stands)
    if len(spots) > MAX_SPOTS:
        raise UnbuildableError(f"its floor has over {MAX_SPOTS:,} cells")
    z, x = np.divmod(np.searchsorted(first, spots, "right") - 1, grid.width)
    cells = np.zeros((len(spots) + 1, 3), np.int32)
    cells[:-1] = np.column_stack([x, tops[spots], z])
    spots_before = np.append(np.int32(0), stands.cumsum(dtype=np.int32))
    floor = Floor(spots_before[first], cells, np.full((len(cells), 4), NOWHERE, np.int32))
    _link(grid, *floor, np.minimum(ceilings[spots], cells[:-1, 1] + _MAX_ROOM))
    return floor


@entry_point
def _drop_ledges(
    grid: Grid,
    first: np.ndarray,
    bottoms: np.ndarray,
    tops: np.ndarray,
    ceilings: np.ndarray,
    stands: np.ndarray,
) -> None:
    """Remove ledges: spots at the grid's rim, beside a drop, or on steps that are too steep."""
    for column in range(len(first) - 1):
        z, x = divmod(column, grid.width)
        for span in range(first[column], first[column + 1]):
            if not (stands[span] and 0 < x < grid.width - 1 and 0 < z < grid.length - 1):
                stands[span] = False
                continue
            lowest = highest = tops[span]
            for side in range(4):
                beside = _beside(grid, x, z, side)
                start, end = first[beside], first[beside + 1]
                if min(ceilings[span], bottoms[start] if start < end else _SKY) - tops[span] > grid.headroom:
                    stands[span] = False  # nothing at all is beneath a step that way
                for other in range(start, end):
                    room = min(ceilings[span], ceilings[other]) - max(tops[span], tops[other])
                    if room > grid.headroom and tops[other] - tops[span] <= grid.climb:
                        lowest, highest = min(lowest, tops[other]), max(highest, tops[other])
            stands[span] &= highest - lowest <= grid.climb


@kernel
def _beside(grid: Grid, x: int, z: int, side: int) -> int:
    return (z + STEP_Z[side]) * grid.width + x + STEP_X[side]


@entry_point
def _link(grid: Grid, first: np.ndarray, cells: np.ndarray, links: np.ndarray, ceilings: np.ndarray) -> None:
    for spot in range(len(ceilings)):
        x, y, z = cells[spot, 0], cells[spot, 1], cells[spot, 2]
        for side in range(4):
            beside = _beside(grid, x, z, side)
            for other in range(first[beside], min(first[beside + 1], first[beside] + _MAX_STOREYS)):
                room = min(ceilings[spot], ceilings[other]) - max(y, cells[other, 1])
                if room >= grid.headroom and abs(cells[other, 1] - y) <= grid.climb:
                    links[spot, side] = other
                    break
