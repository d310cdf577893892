"""The content of an episode's top-down map, shared by the pages and the pictures."""

from __future__ import annotations

import importlib.util
from functools import cached_property
from pathlib import Path
from typing import Sequence

import numpy as np

from objnav.analysis.replay.run_data import NO_NAVMESH, RunData
from objnav.analysis.reports.maps.floors import Box, Layer
from objnav.analysis.reports.maps.house import House, WalkableHouse, as_array
from objnav.analysis.reports.scoring import ScoredEpisode
from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks import Target
from objnav.core.errors import DataError, InputError, needs_full_install
from objnav.core.geometry import vec3
from objnav.runs import Run

_MARGIN = 1.5  # metres around the paths
_CONTEXT = 16.0  # metres of a large floor that are shown, however short the paths


class EpisodeMap:
    """One episode's map. Without a house, it has only the agent's path, on a single floor."""

    def __init__(
        self, path: np.ndarray, house: House | None, goal: Target, shortest: Sequence[np.ndarray]
    ) -> None:
        """`shortest` has one path for each goal that opened."""
        self.path, self._shortest_paths = path, shortest
        self.shortest = np.concatenate([as_array(()), *shortest])
        self._house, self._goal = house, goal
        self.reference = as_array(goal.route)

    @cached_property
    def floors(self) -> list[int]:
        """The floors that the agent or the shortest path used, in order of first use."""
        return list(dict.fromkeys(self.floor_of(self._of_interest).tolist()))

    @cached_property
    def view(self) -> Box:
        """Return the area to show: the whole floor if it is small, or else the part around the paths."""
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

    def shortest_pieces(self, floor: int) -> list[np.ndarray]:
        return [piece for path in self._shortest_paths for piece in self.pieces(path, floor)]

    def pieces(self, line: np.ndarray, floor: int) -> list[np.ndarray]:
        """Return the parts of a line that are on a floor, as x and z.

        Each part extends one point past its ends.
        """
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


class RunMaps:
    """A run's maps. It holds one scene at a time. Missing data gives a map without floors, not an error."""

    def __init__(self, run: Run, data_root: str | Path | None = None, dataset: str | None = None) -> None:
        self.gaps: dict[str, list[str]] = {}  # scenes that have no floor, by the reason
        self._run, self._whereabouts = run, (data_root, dataset)
        self._scene: str | None = None
        self._house: WalkableHouse | None = None

    def map_of(self, result: ScoredEpisode) -> EpisodeMap | None:
        """Return an episode's map, or None if the record has no path."""
        if not len(result.path):
            return None
        if result.record.scene != self._scene:
            self._scene, self._house = result.record.scene, self._open_house(result.record.key)
        house, goal, shortest = self._house, Target(()), []
        if house and not isinstance(self.data, str):
            targets = self.data.split.targets(self.data.split.find(result.record.key))
            goal = _joined_targets(targets)
            starts = [vec3(result.path[0]), *(leg.start_position for leg in result.record.legs[1:])]
            shortest = [
                house.shortest_path(start, target, leg.start_distance)
                for start, target, leg in zip(starts, targets, result.record.legs)
                if start and target.points
            ]
        return EpisodeMap(result.path, house, goal, shortest)

    @cached_property
    def data(self) -> RunData | str:
        """The run's data, or the reason why it is unavailable."""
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
            self.data.split.targets(episode)
            scene = self.data.scene(episode)
            if scene is None or scene.navmesh is None:
                raise DataError(NO_NAVMESH)
            return WalkableHouse(scene.navmesh, self._run.task.success_radius)
        except (InputError, OSError) as error:
            self.gaps.setdefault(str(error), []).append(key.scene)
            return None


def _joined_targets(targets: Sequence[Target]) -> Target:
    """Merge the targets of an episode, because a map shows all its goals at once."""
    points = tuple(point for target in targets for point in target.points)
    return Target(points, route=tuple(point for target in targets for point in target.route))
