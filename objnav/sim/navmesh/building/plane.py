"""Exact tests on rings of (x, y, z) cells, seen from above. A ring's inside is to the left of its edges."""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.sim.navmesh.kernels.jit import entry_point, kernel

Flat = Tuple[int, int]


@kernel
def _flat(ring: np.ndarray, corner: int) -> Flat:
    return ring[corner % len(ring), 0], ring[corner % len(ring), 2]


@kernel
def _leftness(start: Flat, end: Flat, point: Flat) -> int:
    return (point[0] - start[0]) * (end[1] - start[1]) - (end[0] - start[0]) * (point[1] - start[1])


@kernel
def _lies_on(start: Flat, end: Flat, point: Flat) -> bool:
    """Whether a collinear point lies between two others.

    As in habitat, a zero-length edge is tested by z only.
    """
    if start[0] != end[0]:
        return (point[0] - start[0]) * (point[0] - end[0]) <= 0
    return (point[1] - start[1]) * (point[1] - end[1]) <= 0


@kernel
def _meet(a: Flat, b: Flat, c: Flat, d: Flat, grazing: bool) -> bool:
    """Whether ab crosses cd, or touches it when touching is not allowed."""
    at_c, at_d, at_a, at_b = _leftness(a, b, c), _leftness(a, b, d), _leftness(c, d, a), _leftness(c, d, b)
    if at_a and at_b and at_c and at_d:
        return (at_c > 0) != (at_d > 0) and (at_a > 0) != (at_b > 0)
    return not grazing and (
        (not at_c and _lies_on(a, b, c))
        or (not at_d and _lies_on(a, b, d))
        or (not at_a and _lies_on(c, d, a))
        or (not at_b and _lies_on(c, d, b))
    )


@entry_point
def looks_at(ring: np.ndarray, corner: int, target: Flat, grazing: bool) -> bool:
    """Whether the line from a corner to `target` starts inside the ring."""
    before, here, after = _flat(ring, corner - 1), _flat(ring, corner), _flat(ring, corner + 1)
    least = min(_leftness(before, here, target), _leftness(here, after, target))
    most = max(_leftness(before, here, target), _leftness(here, after, target))
    if _leftness(before, here, after) < 0:
        return most > 0
    return least >= 0 if grazing else least > 0


@entry_point
def is_blocked(ring: np.ndarray, start: Flat, end: Flat, grazing: bool, spared: int) -> bool:
    """Whether a line meets an edge. Edges at its own ends and at corner `spared` do not count."""
    for corner in range(len(ring)):
        here, after = _flat(ring, corner), _flat(ring, corner + 1)
        is_spared = spared in (corner, (corner + 1) % len(ring))
        shares_an_end = here in (start, end) or after in (start, end)
        if not (is_spared or shares_an_end) and _meet(start, end, here, after, grazing):
            return True
    return False


@entry_point
def is_ear(ring: np.ndarray, before: int, grazing: bool) -> bool:
    """Whether the corner after `before` can be cut off."""
    start, end = _flat(ring, before), _flat(ring, before + 2)
    return looks_at(ring, before, end, grazing) and not is_blocked(ring, start, end, grazing, -1)
