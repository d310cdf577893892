"""Where one body can stand in a house, which objects it can reach, and where its episodes can start."""

from __future__ import annotations

import math
from random import Random
from typing import Any, Dict, NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.tasks import Task
from objnav.core.geometry import Vec3, vec3
from objnav.houses.episodes.viewpoints import standing_points, viewpoints
from objnav.houses.home import Home
from objnav.houses.light import Voxels
from objnav.houses.mesh import Thing, sin_cos
from objnav.sim.navmesh.files import NavmeshData
from objnav.sim.navmesh.mesh import Navmesh

Json = Dict[str, Any]

HM3D_CATEGORIES = ("chair", "bed", "plant", "toilet", "tv_monitor", "sofa")  # in the order of their ids
STRUCTURE = {"floor", "wall", "ceiling", "ceiling light", "stairs", "door frame", "door", "window"}
NEAREST_START, FARTHEST_START = 1.0, 30.0

_LEAST_DETOUR = 1.05  # of the way to the goal, against a straight line
# On one floor, a start at twice this distance is kept half as often. This gives the distances of HM3D.
_SURE_DISTANCE = 2.0
_ON_A_FLOOR = 0.25
_TRIES = 300


class House(NamedTuple):
    home: Home
    voxels: Voxels
    scene_id: str
    dataset_config: str


class Start(NamedTuple):
    position: Vec3
    distance: float


class Instance(NamedTuple):
    """An object that has viewpoints."""

    number: int  # its id in the semantics
    thing: Thing
    floor: float
    entry: Json  # in an episode file

    @property
    def points(self) -> tuple[Vec3, ...]:
        return tuple(vec3(view["agent_state"]["position"]) for view in self.entry["view_points"])


class Survey:
    def __init__(self, house: House, task: Task, navmesh: NavmeshData, spacing: float) -> None:
        """`spacing` is that of the viewpoints, whose success radii must leave no gaps."""
        self.house, self._task = house, task
        self.pathfinder = Navmesh(navmesh)
        self._standing = standing_points(navmesh, spacing)
        self._instances: dict[int, Instance] = {}

    def instances(self, categories: set[str]) -> list[Instance]:
        """Return the objects of these categories that have viewpoints."""
        things = enumerate(self.house.home.things, 1)
        found = (self._instance(number, thing) for number, thing in things if thing.category in categories)
        return [instance for instance in found if instance.entry["view_points"]]

    def places_on(self, floors: Sequence[float]) -> np.ndarray:
        is_on_floor = (abs(self._standing[:, 1:2] - np.array(floors)) < _ON_A_FLOOR).any(axis=1)
        places: np.ndarray = self._standing[is_on_floor]
        return places

    def start(
        self, floors: Sequence[float], goals: Sequence[Instance], chance: Random, *, may_be_far: bool = False
    ) -> Start | None:
        """Find a start on one of the floors, for an episode that ends at any of the goals."""
        places, points = self.places_on(floors), tuple(point for goal in goals for point in goal.points)
        for _ in range(_TRIES):
            position = vec3(places[chance.randrange(len(places))].tolist())
            search = self.pathfinder.search(points)
            distance = search.distance(position)
            is_wanted = may_be_far or chance.random() * distance < _SURE_DISTANCE
            if is_wanted and NEAREST_START <= distance <= FARTHEST_START:
                straight = round(math.dist(position, search.path(position)[-1]), 6)
                if distance >= _LEAST_DETOUR * straight:
                    return Start(position, distance)
        return None

    def episode(self, number: int, start: Start, chance: Random) -> Json:
        """Return the fields that every task's episodes have."""
        sin, cos = sin_cos(chance.uniform(0, 180))
        return {
            "episode_id": str(number),
            "scene_id": self.house.scene_id,
            "scene_dataset_config": self.house.dataset_config,
            "start_position": start.position,
            "start_rotation": [0.0, sin, 0.0, cos],
            "info": {"geodesic_distance": round(start.distance, 4)},
            "goals": [],
        }

    def _instance(self, number: int, thing: Thing) -> Instance:
        if number not in self._instances:
            floor = self.house.home.rooms[thing.room].floor
            self._instances[number] = Instance(number, thing, floor, self._entry(number, thing))
        return self._instances[number]

    def _entry(self, number: int, thing: Thing) -> Json:
        vertices, room = thing.vertices, self.house.home.rooms[thing.room]
        centre = ((vertices.min(axis=0) + vertices.max(axis=0)) / 2).round(4).tolist()
        eye_height, voxels = self._task.camera_height, self.house.voxels
        views = [
            {"agent_state": {"position": point, "rotation": _facing(point, centre)}, "iou": round(share, 2)}
            for point, share in viewpoints(thing, number, room.floor, self._standing, eye_height, voxels)
        ]
        return {
            "position": centre,
            "object_id": number,
            "object_name": f"{thing.category}_{number}",
            "object_category": thing.category,
            "room_name": room.kind,
            "view_points": views,
        }


def category_key(scene_id: str, category: str) -> str:
    return f"{scene_id.rpartition('/')[2]}_{category}"


def whole_degrees(opposite: float, adjacent: float) -> int:
    """Return an angle that is rounded, because maths libraries differ in the last bit."""
    return round(math.degrees(math.atan2(opposite, adjacent)) + 1e-6)


def _facing(eye: Sequence[float], target: Sequence[float]) -> list[float]:
    sin, cos = sin_cos(whole_degrees(eye[0] - target[0], eye[2] - target[2]) / 2)
    return [0.0, round(sin, 5), 0.0, round(cos, 5)]
