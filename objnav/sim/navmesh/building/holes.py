"""Stage 7: a region's holes are joined to its outer ring by bridges of no width."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from objnav.sim.navmesh.building.outlines import Outline
from objnav.sim.navmesh.building.plane import Flat, is_blocked, looks_at

_NO_CORNER = -1


def bridge_holes(outlines: list[Outline]) -> list[Outline]:
    """Join the holes to the outer ring. A hole that no bridge can reach is left as it is."""
    rings = {index: outline.corners for index, outline in enumerate(outlines)}
    outers, holes = {}, defaultdict(list)
    for index, (region, corners) in enumerate(outlines):
        if _is_hole(corners):
            holes[region].append(index)
        else:
            outers[region] = index
    for region in holes.keys() & outers.keys():
        outer, in_order = outers[region], sorted(holes[region], key=lambda hole: min(_flat(rings[hole])))
        ranking: list[int] = []
        for done, hole in enumerate(in_order):
            if bridge := _find_bridge(rings[outer], [rings[each] for each in in_order[done:]], done, ranking):
                loops = map(_loop_from, (rings[outer], rings.pop(hole)), bridge)
                rings[outer] = np.concatenate(list(loops))
    return [Outline(outlines[index].region, ring) for index, ring in rings.items()]


def _find_bridge(
    outer: np.ndarray, holes: list[np.ndarray], done: int, ranking: list[int]
) -> tuple[int, int] | None:
    """Find a bridge from the hole's leftmost unblocked corner to the nearest corner of `outer`."""
    shores, corners = _flat(outer), _flat(holes[0])
    leftmost = corners.index(min(corners))
    for corner in (*range(leftmost, len(corners)), *range(leftmost)):
        x, z = target = corners[corner]
        facing = [shore for shore in range(len(shores)) if looks_at(outer, shore, target, False)]
        facing.sort(key=lambda shore: (shores[shore][0] - x) ** 2 + (shores[shore][1] - z) ** 2)
        # Habitat overlooks the edges at the corner whose rank is the hole's number, even in an older ranking.
        ranking[: len(facing)] = facing
        obstacles = [(outer, ranking[done] if done < len(ranking) else _NO_CORNER)]
        obstacles += [(hole, _NO_CORNER) for hole in holes]
        for shore in facing:
            if not any(is_blocked(ring, shores[shore], target, False, spared) for ring, spared in obstacles):
                return shore, corner
    return None


def _is_hole(ring: np.ndarray) -> bool:
    """Whether a ring is a hole. A ring of one cell or less counts as an outer ring."""
    corners = _flat(ring)
    return sum(x * z_was - x_was * z for (x_was, z_was), (x, z) in zip(corners[-1:] + corners, corners)) < -2


def _flat(ring: np.ndarray) -> list[Flat]:
    return [(x, z) for x, _, z in ring.tolist()]


def _loop_from(ring: np.ndarray, corner: int) -> np.ndarray:
    return np.concatenate([ring[corner:], ring[: corner + 1]])
