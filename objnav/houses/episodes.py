"""A house's goals with their viewpoints, and episodes that lead to them, in habitat's format."""

from __future__ import annotations

import math
from collections import defaultdict
from random import Random
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.tasks import Task, standard_task
from objnav.core.geometry import Vec3, vec3
from objnav.houses.light import Voxels
from objnav.houses.mesh import Thing, sin_cos
from objnav.houses.plan import Room
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.mesh import Navmesh

HM3D_CATEGORIES = ("chair", "bed", "plant", "toilet", "tv_monitor", "sofa")  # in the order of their ids
NEAREST_START, FARTHEST_START = 1.0, 30.0
VIEW_RANGE = 1.0

_LEAST_DETOUR = 1.05  # of the way to the goal, against a straight line
_LEAST_SEEN = 0.25  # of an object's points
_TARGETS = 48
_LEAST_ISLAND = 10.0  # square metres; a smaller one is the top of a bed, or a corner behind it
_OFF_FLOOR = 0.25
_TRIES = 300
_NOT_OBJECTS = {"floor", "wall", "ceiling", "ceiling light", "stairs", "door frame", "door", "window"}


class Benchmark(NamedTuple):
    task: Task
    folder: str  # under datasets/
    spacing: float  # of viewpoints, so that their success radii leave no gaps
    is_goal: Callable[[str], bool]
    of_each_episode: dict[str, Any]
    of_each_file: dict[str, Any]


_IDS = {name: number for number, name in enumerate(HM3D_CATEGORIES)}
BENCHMARKS = (
    Benchmark(
        standard_task("objectnav"),
        "objectnav",
        0.09,
        HM3D_CATEGORIES.__contains__,
        {},
        {"category_to_task_category_id": _IDS, "category_to_scene_annotation_category_id": _IDS},
    ),
    Benchmark(
        standard_task("ovon"),
        "ovon",
        0.17,
        lambda category: category not in _NOT_OBJECTS and "_" not in category,
        {"children_object_categories": []},
        {},
    ),
)


class EpisodeMaker:
    def __init__(
        self,
        benchmark: Benchmark,
        rooms: Sequence[Room],
        things: Sequence[Thing],
        voxels: Voxels,
        navmesh: NavmeshData,
    ) -> None:
        self._benchmark, self._rooms, self._voxels = benchmark, rooms, voxels
        self._pathfinder = Navmesh(navmesh)
        self._floor = _standing_points(navmesh, benchmark.spacing, sorted({room.floor for room in rooms}))
        self._goals: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for number, thing in enumerate(things, 1):
            if benchmark.is_goal(thing.category) and (goal := self._goal(number, thing))["view_points"]:
                self._goals[thing.category].append(goal)

    def document(self, scene_id: str, count: int, chance: Random) -> dict[str, Any]:
        """Build the scene's episode file, cycling through the goal categories."""
        episodes: list[dict[str, Any]] = []
        categories = sorted(self._goals)
        chance.shuffle(categories)
        starts = {category: self._starts(category, chance) for category in categories}
        while len(episodes) < count and starts:
            category = list(starts)[len(episodes) % len(starts)]
            found = next(starts[category], None)
            if not found:
                del starts[category]
                continue
            sin, cos = sin_cos(chance.uniform(0, 180))
            episodes.append(
                {
                    "episode_id": str(len(episodes)),
                    "scene_id": scene_id,
                    "start_position": found[0],
                    "start_rotation": [0.0, sin, 0.0, cos],
                    "info": {"geodesic_distance": round(found[1], 4)},
                    "goals": [],
                    "object_category": category,
                    **self._benchmark.of_each_episode,
                }
            )
        name, used = scene_id.rpartition("/")[2], sorted({each["object_category"] for each in episodes})
        goals = {f"{name}_{category}": self._goals[category] for category in used}
        return {"goals_by_category": goals, "episodes": episodes, **self._benchmark.of_each_file}

    def _goal(self, number: int, thing: Thing) -> dict[str, Any]:
        vertices, room = thing.vertices, self._rooms[thing.room]
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        x, _, z = (self._floor - self._floor.clip(low, high)).T
        near = self._floor[
            (x * x + z * z < VIEW_RANGE**2) & (abs(self._floor[:, 1] - room.floor) < _OFF_FLOOR)
        ]
        eyes = near + np.array([0, self._benchmark.task.camera_height, 0])
        shares = self._voxels.share_seen(eyes, vertices[:: len(vertices) // _TARGETS + 1], number)
        centre = ((low + high) / 2).round(4).tolist()
        views = [
            {"agent_state": {"position": point, "rotation": _facing(point, centre)}, "iou": round(share, 2)}
            for point, share in zip(near.tolist(), shares.tolist())
            if share >= _LEAST_SEEN
        ]
        names = {"object_name": f"{thing.category}_{number}", "object_category": thing.category}
        return {
            "position": centre,
            "object_id": number,
            **names,
            "room_name": room.kind,
            "view_points": views,
        }

    def _starts(self, category: str, chance: Random) -> Iterator[tuple[Vec3, float]]:
        """Yield start positions with their distances.

        The nearest goal is on the same floor, and not straight ahead.
        """
        goals = self._goals[category]
        points = tuple(
            vec3(view["agent_state"]["position"]) for goal in goals for view in goal["view_points"]
        )
        failures = 0
        while failures + 1 < _TRIES:
            failures += 1
            start = vec3(self._floor[chance.randrange(len(self._floor))].tolist())
            search = self._pathfinder.search(points)
            distance = search.distance(start)
            if NEAREST_START <= distance <= FARTHEST_START:
                end = search.path(start)[-1]
                is_level = abs(end[1] - start[1]) < _OFF_FLOOR
                if is_level and distance >= _LEAST_DETOUR * round(math.dist(start, end), 6):
                    failures = 0
                    yield start, distance


def _standing_points(navmesh: NavmeshData, spacing: float, floors: Sequence[float]) -> np.ndarray:
    """Return a grid of points on the navmesh's floors, excluding stairs and furniture."""
    triangles, islands = navmesh.triangles().astype(float), navmesh.triangle_islands()
    found: dict[int, list[np.ndarray]] = defaultdict(list)
    for (a, b, c), island in zip(triangles, islands.tolist()):
        low, high = np.minimum.reduce([a, b, c]) / spacing, np.maximum.reduce([a, b, c]) / spacing
        x, z = (
            axis.ravel()
            for axis in np.meshgrid(*(np.arange(low[i] // 1, high[i] + 1) * spacing for i in (0, 2)))
        )
        x, z = x + 0.013, z + 0.017  # off the lines of the navmesh's own cells, where its edges run
        weights = [(q[0] - x) * (r[2] - z) - (q[2] - z) * (r[0] - x) for q, r in ((b, c), (c, a), (a, b))]
        total = weights[0] + weights[1] + weights[2]
        inside = np.all([weight * total > 0 for weight in weights], axis=0)
        y = (weights[0] * a[1] + weights[1] * b[1] + weights[2] * c[1])[inside] / total[inside]
        found[island].append(np.stack([x[inside], y, z[inside]], axis=1))
    areas = [np.concatenate(parts) for parts in found.values()]
    points = np.concatenate([area for area in areas if len(area) * spacing**2 >= _LEAST_ISLAND]).round(4)
    on_floors: np.ndarray = points[(abs(points[:, 1:2] - np.array(floors)) < _OFF_FLOOR).any(axis=1)]
    return on_floors


def _facing(eye: Sequence[float], target: Sequence[float]) -> list[float]:
    sin, cos = sin_cos(round(math.degrees(math.atan2(eye[0] - target[0], eye[2] - target[2])) + 1e-6) / 2)
    return [0.0, round(sin, 5), 0.0, round(cos, 5)]
