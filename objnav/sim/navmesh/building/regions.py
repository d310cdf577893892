"""Stage 5: turn basins into regions. Small islands are removed, and small or enclosed basins are merged."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Iterable, List

import numpy as np

from objnav.sim.navmesh.building.floor import Floor
from objnav.sim.navmesh.building.outlines import Walls

_SMALL = 400  # spots


@dataclass
class _Region:
    size: int  # 0 once it has gone, or has joined another
    heir: int  # the region that it has joined, or itself
    around: list[int] = field(default_factory=list)  # what lies along its outer wall, in order; 0 is no floor
    stacked: set[int] = field(default_factory=set)  # the regions over and under it
    is_spiral: bool = False  # it passes over itself


def merge_regions(floor: Floor, basins: np.ndarray) -> np.ndarray:
    """Each spot's region, or 0 for none. The numbers have gaps."""
    regions = _Regions(floor, basins)
    regions.drop_small_islands()
    while sum(map(regions.join_a_neighbour, range(len(regions)))):
        pass
    final = [regions.current(basin) for basin in range(len(regions))]
    return np.array([number if regions[number].size else 0 for number in final], np.int32)[basins]


class _Regions(List[_Region]):
    def __init__(self, floor: Floor, basins: np.ndarray) -> None:
        sizes = np.bincount(basins).tolist()
        super().__init__(_Region(size if number else 0, number) for number, size in enumerate(sizes))
        walls = Walls(floor, basins)
        numbers, firsts = np.unique(basins[walls.spots], return_index=True)
        for number, spot in zip(numbers, walls.spots[firsts]):
            self[number].around = _without_repeats(basins[floor.links[walls.follow(spot)]].tolist())
        for lower, upper in _stacked_pairs(floor, basins):
            self[lower].stacked.add(upper)
            self[upper].stacked.add(lower)
            self[lower].is_spiral |= lower == upper

    def current(self, number: int) -> int:
        while self[number].heir != number:
            number = self[number].heir
        return number

    def drop_small_islands(self) -> None:
        seen = {0}
        for start in range(len(self)):
            if start in seen:
                continue
            seen.add(start)
            island = [start]
            for member in island:
                found = set(self[member].around) - seen
                seen |= found
                island += found
            if sum(self[member].size for member in island) < _SMALL:
                for member in island:
                    self[member].size = 0

    def join_a_neighbour(self, number: int) -> bool:
        """Merge a region into its smallest neighbour that shares one stretch of wall, and no column."""
        region = self[number]
        if not region.size or region.is_spiral or (region.size > _SMALL and 0 in region.around):
            return False
        willing = [
            other
            for other in self._around(number)
            if self[other].size and self._accepts(other, number) and self._accepts(number, other)
        ]
        chosen = min(willing, key=lambda other: self[other].size, default=number)
        if chosen == number or number not in self._around(chosen):
            return False
        heir = self[chosen]
        heir.around = _without_repeats(_after(heir.around, number) + _after(region.around, chosen))
        heir.stacked |= region.stacked
        heir.size, region.size, region.heir = heir.size + region.size, 0, chosen
        return True

    def _around(self, number: int) -> list[int]:
        self[number].around = _without_repeats(map(self.current, self[number].around))
        return self[number].around

    def _accepts(self, number: int, other: int) -> bool:
        is_stacked = other in map(self.current, self[number].stacked)
        return not (self[number].is_spiral or is_stacked) and self._around(number).count(other) <= 1


def _stacked_pairs(floor: Floor, basins: np.ndarray) -> set[tuple[int, int]]:
    spots = np.flatnonzero(basins)
    columns = floor.cells[spots, 0].astype(np.int64) << 16 | floor.cells[spots, 2]
    pairs: set[tuple[int, int]] = set()
    for gap in itertools.count(1):
        lower = np.flatnonzero(columns[:-gap] == columns[gap:])
        if not len(lower):
            break
        packed = np.unique(basins[spots[lower]] << 16 | basins[spots[lower + gap]])
        pairs.update(divmod(pair, 1 << 16) for pair in packed.tolist())
    return pairs


def _without_repeats(ring: Iterable[int]) -> list[int]:
    runs = [item for item, _ in itertools.groupby(ring)]
    return runs[:-1] if len(runs) > 1 and runs[0] == runs[-1] else runs


def _after(ring: list[int], item: int) -> list[int]:
    """The rest of the ring, from just after `item`."""
    place = ring.index(item)
    return ring[place + 1 :] + ring[:place]
