"""A house's goals, and episodes that lead to them, in habitat's format."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from random import Random
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.episodes.catalogue import EPISODES_IN_A_HOUSE
from objnav.benchmarks.tasks import Task, standard_task
from objnav.core.geometry import Vec3, vec3
from objnav.houses.home import Home
from objnav.houses.light import Voxels
from objnav.houses.mesh import Thing, sin_cos
from objnav.houses.viewpoints import standing_points, viewpoints
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.mesh import Navmesh

HM3D_CATEGORIES = ("chair", "bed", "plant", "toilet", "tv_monitor", "sofa")  # in the order of their ids
NEAREST_START, FARTHEST_START = 1.0, 30.0

_LEAST_DETOUR = 1.05  # of the way to the goal, against a straight line
_STAIRS_EVERY = 4  # episodes
# On one floor, a start at twice this distance is kept half as often. This gives the distances of HM3D.
_SURE_DISTANCE = 2.0
_ON_A_FLOOR = 0.25
_TRIES = 300
_NOT_OBJECTS = {"floor", "wall", "ceiling", "ceiling light", "stairs", "door frame", "door", "window"}


class Benchmark(NamedTuple):
    task: Task
    folder: str  # under datasets/
    spacing: float  # of viewpoints, so that their success radii leave no gaps
    is_goal: Callable[[str], bool]
    takes_stairs: bool
    of_each_episode: dict[str, Any]
    of_each_file: dict[str, Any]


_IDS = {name: number for number, name in enumerate(HM3D_CATEGORIES)}
BENCHMARKS = (
    Benchmark(
        task=standard_task("objectnav"),
        folder="objectnav",
        spacing=0.08,
        is_goal=HM3D_CATEGORIES.__contains__,
        takes_stairs=True,
        of_each_episode={},
        of_each_file={"category_to_task_category_id": _IDS, "category_to_scene_annotation_category_id": _IDS},
    ),
    Benchmark(
        task=standard_task("ovon"),
        folder="ovon",
        spacing=0.17,
        is_goal=lambda category: category not in _NOT_OBJECTS and "_" not in category,
        takes_stairs=False,  # its robot climbs 0.1 m, which is less than a stair
        of_each_episode={"children_object_categories": []},
        of_each_file={},
    ),
)


class Start(NamedTuple):
    category: str
    position: Vec3
    distance: float


class EpisodeMaker:
    def __init__(self, benchmark: Benchmark, home: Home, voxels: Voxels, navmesh: NavmeshData) -> None:
        self._benchmark, self._rooms, self._voxels = benchmark, home.rooms, voxels
        self._pathfinder = Navmesh(navmesh)
        self._standing = standing_points(navmesh, benchmark.spacing)
        self._floors = sorted({room.floor for room in home.rooms})
        self._goals: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._floors_with: dict[str, set[float]] = defaultdict(set)
        for number, thing in enumerate(home.things, 1):
            if benchmark.is_goal(thing.category) and (goal := self._goal(number, thing))["view_points"]:
                self._goals[thing.category].append(goal)
                self._floors_with[thing.category].add(home.rooms[thing.room].floor)

    def document(self, scene_id: str, dataset_config: str, chance: Random) -> dict[str, Any]:
        """Build the scene's episode file. Each episode has the category that has been used least."""
        categories = sorted(self._goals)
        chance.shuffle(categories)
        uses: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}  # without stairs, and with
        episodes, first_with_stairs = [], chance.randrange(_STAIRS_EVERY)
        for number in range(EPISODES_IN_A_HOUSE):
            wants_stairs = self._benchmark.takes_stairs and number % _STAIRS_EVERY == first_with_stairs
            in_turn = sorted(
                categories, key=(uses[True] if wants_stairs else uses[False] + uses[True]).__getitem__
            )
            start = self._start(in_turn, wants_stairs, chance)
            uses[wants_stairs][start.category] += 1
            sin, cos = sin_cos(chance.uniform(0, 180))
            episodes.append(
                {
                    "episode_id": str(number),
                    "scene_id": scene_id,
                    "scene_dataset_config": dataset_config,
                    "start_position": start.position,
                    "start_rotation": [0.0, sin, 0.0, cos],
                    "info": {"geodesic_distance": round(start.distance, 4)},
                    "goals": [],
                    "object_category": start.category,
                    **self._benchmark.of_each_episode,
                }
            )
        goals = {
            _goals_key(scene_id, category): self._goals[category]
            for category in sorted(uses[False] + uses[True])
        }
        return {"goals_by_category": goals, "episodes": episodes, **self._benchmark.of_each_file}

    def _goal(self, number: int, thing: Thing) -> dict[str, Any]:
        vertices, room = thing.vertices, self._rooms[thing.room]
        centre = ((vertices.min(axis=0) + vertices.max(axis=0)) / 2).round(4).tolist()
        eye_height = self._benchmark.task.camera_height
        views = [
            {"agent_state": {"position": point, "rotation": _facing(point, centre)}, "iou": round(share, 2)}
            for point, share in viewpoints(
                thing, number, room.floor, self._standing, eye_height, self._voxels
            )
        ]
        return {
            "position": centre,
            "object_id": number,
            "object_name": f"{thing.category}_{number}",
            "object_category": thing.category,
            "room_name": room.kind,
            "view_points": views,
        }

    def _start(self, categories: Sequence[str], wants_stairs: bool, chance: Random) -> Start:
        """Find a start for the first category that has one. A house may have no episode with stairs."""
        for needs_stairs in (True, False) if wants_stairs else (False,):
            for category in categories:
                with_goal = self._floors_with[category]
                floors = [floor for floor in self._floors if (floor not in with_goal) == needs_stairs]
                if floors and (start := self._start_on(floors, category, needs_stairs, chance)):
                    return start
        raise RuntimeError("No goal in this house can be reached.")

    def _start_on(
        self, floors: Sequence[float], category: str, needs_stairs: bool, chance: Random
    ) -> Start | None:
        places = self._standing[(abs(self._standing[:, 1:2] - np.array(floors)) < _ON_A_FLOOR).any(axis=1)]
        views = (view for goal in self._goals[category] for view in goal["view_points"])
        points = tuple(vec3(view["agent_state"]["position"]) for view in views)
        for _ in range(_TRIES):
            position = vec3(places[chance.randrange(len(places))].tolist())
            search = self._pathfinder.search(points)
            distance = search.distance(position)
            is_wanted = needs_stairs or chance.random() * distance < _SURE_DISTANCE
            if is_wanted and NEAREST_START <= distance <= FARTHEST_START:
                straight = round(math.dist(position, search.path(position)[-1]), 6)
                if distance >= _LEAST_DETOUR * straight:
                    return Start(category, position, distance)
        return None


def first_episodes(document: dict[str, Any], count: int) -> dict[str, Any]:
    """Cut a scene's episode file down to its first episodes and their goals."""
    episodes = document["episodes"][:count]
    used = {_goals_key(episode["scene_id"], episode["object_category"]) for episode in episodes}
    goals = {key: each for key, each in document["goals_by_category"].items() if key in used}
    return {**document, "goals_by_category": goals, "episodes": episodes}


def _goals_key(scene_id: str, category: str) -> str:
    return f"{scene_id.rpartition('/')[2]}_{category}"


def _facing(eye: Sequence[float], target: Sequence[float]) -> list[float]:
    sin, cos = sin_cos(round(math.degrees(math.atan2(eye[0] - target[0], eye[2] - target[2])) + 1e-6) / 2)
    return [0.0, round(sin, 5), 0.0, round(cos, 5)]
