"""What belongs on an episode's map. The page and the pictures both draw from this."""

from __future__ import annotations

import importlib.util
from functools import cached_property
from pathlib import Path

import numpy as np

from objnav.episodes import EpisodeKey, Goal
from objnav.errors import DataError, InputError, needs_full_install
from objnav.geometry import vec3
from objnav.replay.run_data import NO_NAVMESH, RunData
from objnav.reports.maps.floors import Box, Layer
from objnav.reports.maps.house import House, WalkableHouse, as_array
from objnav.reports.scoring import Result
from objnav.runs import Run

_MARGIN = 1.5  # metres around the paths
_CONTEXT = 16.0  # metres of a large floor that are shown, however short the paths


class EpisodeMap:
    """Without a house it has the agent's path alone, as one floor."""

    def __init__(self, path: np.ndarray, house: House | None, goal: Goal, shortest: np.ndarray) -> None:
        self.path, self.shortest = path, shortest
        self._house, self._goal = house, goal
        self.reference = as_array(goal.route)

    @cached_property
    def floors(self) -> list[int]:
        """Those that the agent or the shortest path used, in the order of their first use."""
        return list(dict.fromkeys(self.floor_of(self._of_interest).tolist()))

    @cached_property
    def view(self) -> Box:
        """The whole floor if it is small; otherwise the part around the paths."""
        action = Box.around(self._of_interest[:, ::2], _MARGIN)
        plans = [plan.box.corners for plan in map(self.plan, self.floors) if plan]
        if not plans:
            return action
        whole = Box.around(np.concatenate([*plans, self._of_interest[:, ::2]]), 0)
        low, high = whole.corners
        size = np.minimum(np.maximum((action.width, action.depth), _CONTEXT), high - low)
        corner = np.clip(action.corners.mean(axis=0) - size / 2, low, high - size)
        return Box(*corner.tolist(), *size.tolist())

    def floor_of(self, points: np.ndarray) -> np.ndarray:
        return self._house.floors.at(points[..., 1]) if self._house else np.zeros(points.shape[:-1], int)

    def title_of(self, floor: int) -> str:
        return f"Floor {floor + 1}" if len(self.floors) > 1 else "From above"

    def plan(self, floor: int) -> Layer | None:
        return self._house.floors.plan(floor) if self._house else None

    def goal_region(self, floor: int) -> Layer | None:
        return self._house.goal_region(self._goal, floor) if self._house else None

    def pieces(self, line: np.ndarray, floor: int) -> list[np.ndarray]:
        """The stretches of a line that are on a floor, as x and z. Each runs a point past its ends."""
        here = np.concatenate([[False], self.floor_of(line) == floor, [False]])
        edges = np.flatnonzero(here[1:] != here[:-1]).reshape(-1, 2)
        return [line[max(0, first - 1) : end + 1, ::2] for first, end in edges.tolist()]

    @cached_property
    def _of_interest(self) -> np.ndarray:
        way = self.shortest
        if self._goal.points and not len(way):
            points = as_array(self._goal.points)
            way = points[[np.linalg.norm(points - self.path[0], axis=1).argmin()]]
        return np.concatenate([self.path, way, self.reference])


class Atlas:
    """A run's maps. It holds one scene at a time, and never fails for want of data."""

    def __init__(self, run: Run, data_root: str | Path | None = None, dataset: str | None = None) -> None:
        self.gaps: dict[str, list[str]] = {}  # scenes that have no floor, by the reason
        self._run, self._whereabouts = run, (data_root, dataset)
        self._scene: str | None = None
        self._house: WalkableHouse | None = None

    def map_of(self, result: Result) -> EpisodeMap | None:
        """None when the record has no path."""
        if not len(result.path):
            return None
        if result.record.scene != self._scene:
            self._scene, self._house = result.record.scene, self._open_house(result.record.key)
        house, goal, shortest = self._house, Goal(()), as_array(())
        if house and not isinstance(self.data, str):
            goal = self.data.split.goal(self.data.split.find(result.record.key))
            if goal.points:
                shortest = house.shortest_path(vec3(result.path[0]), goal, result.record.start_distance)
        return EpisodeMap(result.path, house, goal, shortest)

    @cached_property
    def data(self) -> RunData | str:
        """The run's data, or why it cannot be had."""
        try:
            return RunData(self._run, *self._whereabouts).require_same_episodes()
        except (InputError, OSError) as error:
            return str(error)

    def _open_house(self, key: EpisodeKey) -> WalkableHouse | None:
        try:
            if not importlib.util.find_spec("numba"):
                raise needs_full_install("Drawing it")
            if isinstance(self.data, str):
                raise DataError(self.data)
            episode = self.data.split.find(key)
            self.data.split.goal(episode)
            scene = self.data.scene(episode)
            if scene is None or scene.navmesh is None:
                raise DataError(NO_NAVMESH)
            return WalkableHouse(scene.navmesh, self._run.task.success_radius)
        except (InputError, OSError) as error:
            self.gaps.setdefault(str(error), []).append(key.scene)
            return None
