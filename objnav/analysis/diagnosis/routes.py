"""Finds where an agent left the path that it was told to follow."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from objnav.benchmarks.tasks import Target
from objnav.core.geometry import Vec3

ON_PATH = 1.0  # metres
LOST = 3.0  # metres; an agent that comes back before it is this far away has only made a detour


def departure(positions: Sequence[Vec3], target: Target) -> int | None:
    """The index of the position at which the agent left the path, or None if it did not leave it.

    The ground truth counts too, because it goes around furniture that the reference path cuts through.
    """
    paths = [np.array(path) for path in (target.route, target.ground_truth) if path]
    distances = np.min([_distances(np.array(positions), path) for path in paths], axis=0)
    left_at = None
    for index, distance in enumerate(distances.tolist()):
        if distance <= ON_PATH:
            left_at = None
        elif left_at is None:
            left_at = index
        if distance > LOST:
            break
    return left_at


def _distances(positions: np.ndarray, path: np.ndarray) -> np.ndarray:
    """The distance from each position to the line through a path's points."""
    sides = np.diff(path, axis=0, append=path[-1:])
    offsets = positions[:, None] - path
    shares = (offsets * sides).sum(axis=2) / np.maximum((sides**2).sum(axis=1), 1e-12)
    return np.linalg.norm(offsets - shares.clip(0, 1)[..., None] * sides, axis=2).min(axis=1)
