"""Stage 6: each region's walls are followed, and reduced to a few corners."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np

from objnav.sim.navmesh.building.floor import NOWHERE, Floor
from objnav.sim.navmesh.building.grid import Grid
from objnav.sim.navmesh.kernels.jit import entry_point
from objnav.sim.navmesh.kernels.primitives import ONE, ZERO

_TOLERANCE = np.float32(1.3)  # cells by which an outline may leave its wall
_LONGEST_EDGE = np.float32(12)  # metres
_MAX_MOVES = 39_999  # habitat follows no wall farther
_WALL_ENDS = np.array([(0, 0, 1), (1, 0, 1), (1, 0, 0), (0, 0, 0)])  # by side, from the cell's low corner
_WALLED_IN = 0b1111


class Outline(NamedTuple):
    region: int
    corners: np.ndarray  # (x, y, z) in cells. A hole's run the other way round.


class Walls:
    """The sides on which a region's spots face anything but that region."""

    def __init__(self, floor: Floor, regions: np.ndarray) -> None:
        self._links = floor.links
        facing_out = (regions[floor.links] != regions[:, None]) & (regions[:, None] > 0)
        self.sides = np.packbits(facing_out, axis=1, bitorder="little").ravel()  # by spot, a bit for each
        self.spots = np.flatnonzero(self.sides)
        self._trail = np.empty((2, _MAX_MOVES), np.int64)

    def follow(self, spot: int, *, removing: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Trace a whole wall from this spot's first side.

        The returned spots and sides are valid until the next call.
        """
        count = _follow(self._links, self.sides, spot, removing, self._trail)
        return self._trail[0, :count], self._trail[1, :count]


def trace_outlines(floor: Floor, roomy: np.ndarray, regions: np.ndarray, grid: Grid) -> list[Outline]:
    walls, outlines = Walls(floor, regions), []
    for spot in walls.spots.tolist():
        if walls.sides[spot] == _WALLED_IN:
            walls.sides[spot] = 0
        elif walls.sides[spot]:
            spots, sides = walls.follow(spot, removing=True)
            beyond = floor.links[spots, sides]
            # The region that each piece of wall faces; or 0 for a drop, and -1 for floor too near one.
            faces = np.where(roomy[beyond] | (beyond == NOWHERE), regions[beyond], -1)
            points = _wall_ends(floor, spots, sides)
            corners = _distinct(points[_choose_corners(points, faces, int(_LONGEST_EDGE / grid.cell))])
            if len(corners) >= 3:
                outlines.append(Outline(int(regions[spot]), corners))
    return outlines


@entry_point
def _follow(links: np.ndarray, walls: np.ndarray, spot: int, removing: bool, trail: np.ndarray) -> int:
    """Follow the wall: turn one way where it blocks, and otherwise step forward and turn the other way."""
    side = count = 0
    while not walls[spot] >> side & 1:
        side += 1
    start = (spot, side)
    for _ in range(_MAX_MOVES):
        if walls[spot] >> side & 1:
            trail[0, count], trail[1, count] = spot, side
            walls[spot] ^= removing << side
            side, count = (side + 1) & 3, count + 1
        else:
            spot, side = links[spot, side], (side - 1) & 3
        if spot == NOWHERE or (spot, side) == start:
            break
    return count


def _wall_ends(floor: Floor, spots: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return the wall's corners. Each has the height of the highest spot that touches it."""
    turned = (sides + 1) & 3
    ahead, beside = floor.links[spots, sides], floor.links[spots, turned]
    meeting = np.array([spots, ahead, beside, floor.links[ahead, turned], floor.links[beside, sides]])
    points = floor.cells[spots] + _WALL_ENDS[sides]
    points[:, 1] = floor.cells[meeting, 1].max(axis=0)
    return points


def _choose_corners(points: np.ndarray, faces: np.ndarray, longest: int) -> list[int]:
    """Simplify an outline. An edge between two regions stays straight, so that both agree on it.

    Only edges along walls gain corners.
    """
    flat = [(x, z) for x, _, z in points.tolist()]
    count, is_bare = len(flat), (faces <= 0).tolist()
    changes = [] if all(is_bare) else np.flatnonzero(faces != np.append(faces[1:], faces[0])).tolist()
    corners = changes or [flat.index(min(flat)), flat.index(max(flat))]

    def astray(start: int, end: int) -> int:
        between = (end - start - 1) % count
        # Always from the lower end, so that ties fall alike whichever way the wall runs.
        low, high, step = (start, end, 1) if flat[start] < flat[end] else (end, start, -1)
        return _farthest(points, low, high, step, between) if is_bare[(low + step) % count] else NOWHERE

    def midway(start: int, end: int) -> int:
        (start_x, start_z), (end_x, end_z), steps = flat[start], flat[end], (end - start) % count
        is_long = (end_x - start_x) ** 2 + (end_z - start_z) ** 2 > longest**2 > 0
        if is_long and steps > 1 and is_bare[(start + 1) % count]:
            return (start + (steps + (flat[start] >= flat[end])) // 2) % count
        return NOWHERE

    return _refined(_refined(corners, astray), midway)


def _refined(corners: list[int], split: Callable[[int, int], int]) -> list[int]:
    """Splits every edge of a ring, and then its halves, until `split` finds no point."""
    done, ahead = [corners[0]], [corners[0], *reversed(corners[1:])]
    while ahead:
        found = split(done[-1], ahead[-1])
        if found == NOWHERE:
            done.append(ahead.pop())
        else:
            ahead.append(found)
    return done[:-1]


@entry_point
def _farthest(points: np.ndarray, start: int, end: int, step: int, between: int) -> int:
    """Return the point between two others that is farthest from their line, if it exceeds the tolerance."""
    x, z = np.float32(points[start, 0]), np.float32(points[start, 2])
    run_x, run_z = np.float32(points[end, 0]) - x, np.float32(points[end, 2]) - z
    span = run_x * run_x + run_z * run_z
    worst, found = _TOLERANCE * _TOLERANCE, NOWHERE
    for offset in range(1, between + 1):
        point = (start + offset * step) % len(points)
        at_x, at_z = np.float32(points[point, 0]), np.float32(points[point, 2])
        share = min(max((run_x * (at_x - x) + run_z * (at_z - z)) / span, ZERO), ONE) if span else ZERO
        off_x, off_z = x + share * run_x - at_x, z + share * run_z - at_z
        gap = off_x * off_x + off_z * off_z
        if gap > worst:
            worst, found = gap, point
    return found


def _distinct(corners: np.ndarray) -> np.ndarray:
    """Drop each corner that is directly above or below the next. The corner after it is then skipped."""
    ring, index = corners.tolist(), 0
    while index < len(ring):
        if ring[index][::2] == ring[(index + 1) % len(ring)][::2]:
            del ring[index]
        index += 1
    return np.array(ring, np.int64)
