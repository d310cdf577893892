"""Stage 4: the floor is divided into basins, as if water rose from the middle of each open space."""

from __future__ import annotations

import numpy as np

from objnav.sim.navmesh.building.floor import NOWHERE, Floor
from objnav.sim.navmesh.building.grid import UnbuildableError
from objnav.sim.navmesh.kernels.jit import entry_point, kernel

MAX_BASINS = 32_766

_SPREADS_PER_LEVEL = 8
_LEVELS_PER_SORT = 8  # in between, the newest spots are the first to start a basin


def flood_basins(floor: Floor, roomy: np.ndarray, depths: np.ndarray, deepest: int) -> np.ndarray:
    """Each spot's basin, counted from 1, or 0 for none."""
    links = np.where(roomy[floor.links], floor.links, np.int32(NOWHERE))
    basins, reach, scratch = np.zeros((3, len(links)), np.int32)
    level_count, basin_count = (deepest + 1) // 2, 0
    spots = np.flatnonzero(roomy)
    levels = np.minimum(depths[spots] // 2, level_count - 1).astype(np.int16)
    order = np.argsort(levels, kind="stable")
    by_level = np.split(spots[order], np.searchsorted(levels[order], np.arange(1, level_count)))
    dry = spots[:0]
    for turn, level in enumerate(reversed(range(level_count))):
        dry = np.concatenate([by_level[level], dry])
        dry = dry[basins[dry] == 0]
        if turn % _LEVELS_PER_SORT == 0:
            dry.sort()
        _spread(links, basins, reach, dry, _SPREADS_PER_LEVEL if level else len(dry), scratch)
        basin_count = _start_basins(links, basins, depths, 2 * level - 2, dry, basin_count, scratch)
    _spread(links, basins, reach, dry, len(dry), scratch)
    if basin_count > MAX_BASINS:
        raise UnbuildableError(f"its floor is in over {MAX_BASINS:,} pieces")
    return basins


@entry_point
def _spread(
    links: np.ndarray, basins: np.ndarray, reach: np.ndarray, dry: np.ndarray, rounds: int, chosen: np.ndarray
) -> None:
    """Grow the basins. In each round, every dry spot joins the adjacent basin that has spread the least."""
    for _ in range(rounds):
        for index, spot in enumerate(dry):
            chosen[index] = 0
            if basins[spot]:
                continue
            for side in range(4):
                beside = links[spot, side]
                if basins[beside] and (not chosen[index] or reach[beside] + 1 < reach[spot]):
                    chosen[index], reach[spot] = basins[beside], reach[beside] + 1
        has_spread = False
        for index, spot in enumerate(dry):
            if chosen[index]:
                basins[spot], has_spread = chosen[index], True
        if not has_spread:
            return


@entry_point
def _start_basins(
    links: np.ndarray,
    basins: np.ndarray,
    depths: np.ndarray,
    least_depth: int,
    dry: np.ndarray,
    count: int,
    stack: np.ndarray,
) -> int:
    """Start a new basin at each dry spot. It fills all that is deep enough and not next to another basin."""
    for source in dry:
        if basins[source]:
            continue
        basins[source], stack[0], size = count + 1, source, 1
        while size:
            size -= 1
            spot = stack[size]
            if _touches_another(links, basins, spot):
                basins[spot] = 0
                continue
            for side in range(4):
                beside = links[spot, side]
                if beside != NOWHERE and not basins[beside] and depths[beside] >= least_depth:
                    basins[beside], stack[size] = count + 1, beside
                    size += 1
        count += basins[source] != 0
    return count


@kernel
def _touches_another(links: np.ndarray, basins: np.ndarray, spot: int) -> bool:
    for side in range(4):
        beside = links[spot, side]
        for other in (beside, links[beside, (side + 1) & 3]):
            if basins[other] and basins[other] != basins[spot]:
                return True
    return False
