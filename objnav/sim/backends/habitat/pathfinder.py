"""Habitat's own pathfinder, behind the `Pathfinder` protocol."""

from __future__ import annotations

from typing import Sequence

import habitat_sim
import numpy as np

from objnav.core.geometry import Vec3, vec3


class HabitatPathfinder:
    def __init__(self, pathfinder: habitat_sim.PathFinder) -> None:
        self._pathfinder = pathfinder

    def try_step(self, start: Vec3, end: Vec3, *, sliding: bool) -> Vec3:
        step = self._pathfinder.try_step if sliding else self._pathfinder.try_step_no_sliding
        return vec3(step(np.array(start, np.float32), np.array(end, np.float32)).tolist())

    def search(self, goals: Sequence[Vec3]) -> HabitatSearch:
        return HabitatSearch(self._pathfinder, goals)


class HabitatSearch:
    def __init__(self, pathfinder: habitat_sim.PathFinder, goals: Sequence[Vec3]) -> None:
        self._pathfinder = pathfinder
        self._query = habitat_sim.MultiGoalShortestPath()
        self._query.requested_ends = np.array(goals, np.float32)

    def distance(self, start: Vec3) -> float:
        self._query.requested_start = np.array(start, np.float32)
        self._pathfinder.find_path(self._query)
        return float(self._query.geodesic_distance)

    def path(self, start: Vec3) -> list[Vec3]:
        self.distance(start)
        return [vec3(point) for point in self._query.points]
