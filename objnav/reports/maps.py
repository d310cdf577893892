"""What belongs on an episode's map. The page and the pictures both draw from this."""

from __future__ import annotations

import math
from functools import cached_property
from pathlib import Path

import numpy as np

from objnav.episodes import EpisodeKey, Goal
from objnav.errors import DataError, InputError
from objnav.evaluation.replay import RunData
from objnav.evaluation.run_folder import Run
from objnav.geometry import Vec3, ahead, bearing
from objnav.navmesh.files import read_navmesh
from objnav.navmesh.mesh import Navmesh
from objnav.reports.floors import Box, Floors, Layer, region
from objnav.reports.results import Result

_MARGIN = 1.5  # metres around the paths
_CONTEXT = 16.0  # metres of a large floor that are shown, however short the paths
_STRIDE = 0.25  # metres between the points of a line that climbs


class House:
    """What the episodes of one scene share."""

    def __init__(self, navmesh: Path, success_radius: float) -> None:
        data = read_navmesh(navmesh)
        self.floors = Floors(data)
        self._pathfinder = Navmesh(data)
        self._radius = success_radius
        self._regions: dict[tuple[tuple[Vec3, ...], int], Layer | None] = {}

    def goal_region(self, goal: Goal, floor: int) -> Layer | None:
        if (goal.points, floor) not in self._regions:
            points = _array(goal.points)
            here = points[self.floors.at(points[:, 1]) == floor]
            self._regions[goal.points, floor] = region(here[:, ::2], self._radius) if len(here) else None
        return self._regions[goal.points, floor]

    def shortest_path(self, start: Vec3, goal: Goal) -> np.ndarray:
        corners = self._pathfinder.search(goal.points).path(start)
        points = corners[:1]
        for corner in corners[1:]:
            # Corners say nothing of where the stairs begin between them, so walk that stretch.
            if self.floors.at(points[-1][1]) != self.floors.at(corner[1]):
                for _ in range(int(math.dist(points[-1][::2], corner[::2]) / _STRIDE)):
                    step = ahead(points[-1], bearing(points[-1], corner), _STRIDE)
                    points.append(self._pathfinder.try_step(points[-1], step, sliding=True))
            points.append(corner)
        return _array(points)


class EpisodeMap:
    """Without a house it has the agent's path alone, as one floor."""

    def __init__(self, path: np.ndarray, house: House | None = None, goal: Goal = Goal(())) -> None:  # noqa: B008
        self.path = path
        self._house, self._goal = house, goal
        self.shortest = house.shortest_path(tuple(path[0].tolist()), goal) if house else _array(())
        self.reference = _array(goal.route)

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
            points = _array(self._goal.points)
            way = points[[np.linalg.norm(points - self.path[0], axis=1).argmin()]]
        return np.concatenate([self.path, way, self.reference])


class Atlas:
    """A run's maps. It holds one scene at a time, and never fails for want of data."""

    def __init__(self, run: Run, data_root: str | Path | None = None) -> None:
        self.gaps: dict[str, list[str]] = {}  # scenes that have no floor, by the reason
        self._run, self._data_root = run, data_root
        self._scene: str | None = None
        self._house: House | None = None

    def map_of(self, result: Result) -> EpisodeMap | None:
        """None when the record has no path."""
        if not len(result.path):
            return None
        if result.key.scene != self._scene:
            self._scene, self._house = result.key.scene, self._open_house(result.key)
        if self._house is None or isinstance(self._data, str):
            return EpisodeMap(result.path)
        return EpisodeMap(result.path, self._house, self._data.split.goal(self._data.split.find(result.key)))

    @cached_property
    def _data(self) -> RunData | str:
        """The run's data, or why it cannot be had."""
        try:
            return unchanged_data(self._run, self._data_root)
        except InputError as error:
            return str(error)

    def _open_house(self, key: EpisodeKey) -> House | None:
        try:
            if isinstance(self._data, str):
                raise DataError(self._data)
            episode = self._data.split.find(key)
            self._data.split.goal(episode)
            scene = self._data.scene(episode)
            if scene is None or scene.navmesh is None:
                raise DataError(NO_NAVMESH)
            return House(scene.navmesh, self._run.task.success_radius)
        except InputError as error:
            self.gaps.setdefault(str(error), []).append(key.scene)
            return None


NO_NAVMESH = (
    "The navmesh that the run walked on is not on this machine. "
    "Name the data's folder with --data-root, or build the navmeshes with `objnav navmeshes`."
)


def unchanged_data(run: Run, data_root: str | Path | None) -> RunData:
    data = RunData(run, data_root)
    if sorted(data.split.file_hashes.values()) != sorted(run.header["data"]["episode_files"].values()):
        raise DataError(
            f"The episode files at {data.split.source.index_file.parent} are not those of the run. "
            "Name the folder that has them with --data-root."
        )
    return data


def _array(points: tuple[Vec3, ...] | list[Vec3]) -> np.ndarray:
    return np.array(points, float).reshape(-1, 3)
