"""Stage 3: how far each spot is from the floor's edge. A step counts 2, and a diagonal one 3."""

from __future__ import annotations

import numpy as np

from objnav.sim.navmesh.building.floor import NOWHERE, Floor
from objnav.sim.navmesh.kernels.jit import entry_point, kernel

_FAR = 0xFFFF


def erode(floor: Floor, margin: int) -> np.ndarray:
    """Which spots are `margin` cells or more from the edge."""
    roomy = _distances(floor, (floor.links == NOWHERE).any(axis=1)) >= 2 * margin
    roomy[NOWHERE] = False
    return roomy


def depth_inside(floor: Floor, roomy: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each spot's smoothed distance from the eroded floor's edge, and the unsmoothed maximum."""
    is_edge = ((floor.links == NOWHERE) | (roomy[floor.links] != roomy[:, None])).any(axis=1)
    sharp = _distances(floor, is_edge)
    smooth = sharp.copy()
    _smooth(floor.links, sharp, smooth)
    return smooth, int(sharp[:NOWHERE].max(initial=0))


def _distances(floor: Floor, is_edge: np.ndarray) -> np.ndarray:
    distances = np.where(is_edge, 0, _FAR).astype(np.int32)
    distances[NOWHERE] = _FAR
    _sweep(floor.links, distances)
    return distances


@entry_point
def _sweep(links: np.ndarray, distances: np.ndarray) -> None:
    """Sweep forwards and then backwards, updating each spot from its four visited neighbours."""
    for spot in range(len(links) - 1):
        distances[spot] = min(_by_way_of(links, distances, spot, 0), _by_way_of(links, distances, spot, 3))
    for spot in range(len(links) - 2, -1, -1):
        distances[spot] = min(_by_way_of(links, distances, spot, 2), _by_way_of(links, distances, spot, 1))


@kernel
def _by_way_of(links: np.ndarray, distances: np.ndarray, spot: int, side: int) -> int:
    beside = links[spot, side]
    return min(distances[spot], distances[beside] + 2, distances[links[beside, (side - 1) & 3]] + 3)


@entry_point
def _smooth(links: np.ndarray, sharp: np.ndarray, smooth: np.ndarray) -> None:
    """Average each spot away from the edge with its eight neighbours.

    The spot itself replaces missing ones.
    """
    for spot in range(len(links) - 1):
        if sharp[spot] > 2:
            total = np.int64(sharp[spot])
            for side in range(4):
                beside = links[spot, side]
                for other in (beside, links[beside, (side + 1) & 3]):
                    total += sharp[spot if other == NOWHERE else other]
            smooth[spot] = (total + 5) // 9
