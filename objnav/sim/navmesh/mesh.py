"""Habitat's pathfinder without habitat: the same moves and the same distances, from the same file."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from objnav.benchmarks.tasks.settings import NAVMESH_RULES_034
from objnav.core.geometry import Vec3, vec3
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.kernels import entry, tables
from objnav.sim.navmesh.kernels.tables import GOAL, MAX_CORRIDOR, SLOT, Mesh, Scratch
from objnav.sim.navmesh.kernels.walk import SLIDE, SLIDE_THEN_STOP, STOP

_REMEMBERED_GOAL_SETS = 16


class Navmesh:
    """A `Pathfinder` that needs no habitat."""

    def __init__(self, data: NavmeshData, navmesh_rules: str = "") -> None:
        self.data = data
        self._without_sliding = SLIDE_THEN_STOP if navmesh_rules == NAVMESH_RULES_034 else STOP
        self._mesh = tables.mesh_tables(data)
        self._scratch = tables.scratch_tables(len(data.polygons.enabled))
        # Habitat's first query takes the previous start to be the origin.
        self._first_starts = self._place([(0.0, 0.0, 0.0)] * 2)
        self._placed: dict[int, tuple[Sequence[Vec3], np.ndarray]] = {}

    def try_step(self, start: Vec3, end: Vec3, *, sliding: bool) -> Vec3:
        rule = SLIDE if sliding else self._without_sliding
        return entry.try_step(self._mesh, self._scratch, vec3(start), vec3(end), rule)

    def search(self, goals: Sequence[Vec3]) -> NavmeshSearch:
        """Start a search for some goals. The set-up is cached for the same tuple of goals."""
        if isinstance(goals, tuple) and len(goals) > 1:
            # An entry keeps its tuple alive, so no other object can take its id.
            known = self._placed.pop(id(goals), None) or (goals, self._place(goals))
            self._placed[id(goals)] = known
            if len(self._placed) > _REMEMBERED_GOAL_SETS:
                del self._placed[next(iter(self._placed))]
            placed = known[1]
        else:
            placed = self._place(goals)
        return NavmeshSearch(self._mesh, self._scratch, placed, self._first_starts.copy())

    def _place(self, points: Sequence[Vec3]) -> np.ndarray:
        placed = np.zeros(len(points), GOAL)
        entry.place_goals(self._mesh, placed, np.array(points, np.float32).reshape(len(points), 3))
        return placed


class NavmeshSearch:
    """A `GoalSearch` that needs no habitat."""

    def __init__(self, mesh: Mesh, scratch: Scratch, goals: np.ndarray, starts: np.ndarray) -> None:
        self._mesh, self._scratch = mesh, scratch
        self._search = (goals, np.zeros(len(goals), np.float32), np.zeros(len(goals), SLOT), starts)
        self._corners = np.empty((MAX_CORRIDOR, 3), np.float32)

    def distance(self, start: Vec3) -> float:
        return self._query(start)[0]

    def path(self, start: Vec3) -> list[Vec3]:
        _, count = self._query(start)
        return [(x, y, z) for x, y, z in self._corners[:count].tolist()]

    def _query(self, start: Vec3) -> tuple[float, int]:
        return entry.query(self._mesh, self._scratch, self._search, vec3(start), self._corners)
