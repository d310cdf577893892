"""The kernels that Python calls. Points arrive as floats and are rounded to float32 here."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Callable

import numpy as np

from objnav.core.geometry import Vec3
from objnav.sim.navmesh.kernels.goals import Search, nearest_goal, place
from objnav.sim.navmesh.kernels.jit import entry_point
from objnav.sim.navmesh.kernels.primitives import Point
from objnav.sim.navmesh.kernels.tables import Mesh, Scratch
from objnav.sim.navmesh.kernels.walk import step


def _entry_points(sources: int) -> tuple[Callable, Callable, Callable]:
    """Create the entry points.

    Numba's cache checks only this file and closures, so `sources` covers the others.
    """

    @entry_point
    def try_step(mesh: Mesh, scratch: Scratch, start: Vec3, end: Vec3, rule: int) -> Point:
        _ = sources
        here = (np.float32(start[0]), np.float32(start[1]), np.float32(start[2]))
        there = (np.float32(end[0]), np.float32(end[1]), np.float32(end[2]))
        return step(mesh, scratch, here, there, rule)

    @entry_point
    def place_goals(mesh: Mesh, goals: np.ndarray, points: np.ndarray) -> None:
        _ = sources
        for index in range(goals.size):
            place(mesh, goals[index], (points[index, 0], points[index, 1], points[index, 2]))

    @entry_point
    def query(
        mesh: Mesh, scratch: Scratch, search: Search, start: Vec3, corners: np.ndarray
    ) -> tuple[np.float32, int]:
        _ = sources
        here = (np.float32(start[0]), np.float32(start[1]), np.float32(start[2]))
        return nearest_goal(mesh, scratch, search, here, corners)

    return try_step, place_goals, query


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
try_step, place_goals, query = _entry_points(zlib.crc32(_SOURCES))
