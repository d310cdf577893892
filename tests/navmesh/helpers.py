"""The sample houses, their episodes, and a body that walks in them."""

import functools
import gzip
import json
import math
from pathlib import Path
from typing import NamedTuple

import objnav
from objnav.geometry import Pose, ahead, heading_of, vec3
from objnav.navmesh.files import read_navmesh
from objnav.navmesh.mesh import Navmesh
from objnav.tasks.settings import Action

SAMPLE = Path(objnav.__file__).parent / "sample"
HOUSES = ("flat", "scan", "storeys")
SEALED_ANNEX = (-0.94, 0.15, 2.0)  # in house `scan`


class Episode(NamedTuple):
    house: str
    start: Pose
    goals: tuple
    route: tuple = ()


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def navmesh_path(house, vln=False):
    return SAMPLE / "scene_datasets/reference" / house / f"{house}{'' if vln else '.objectnav'}.navmesh"


@functools.lru_cache(maxsize=None)
def navmesh(house, vln=False):
    return Navmesh(read_navmesh(navmesh_path(house, vln)))


def _start(episode):
    return Pose(vec3(episode["start_position"]), heading_of(episode["start_rotation"]))


@functools.lru_cache(maxsize=None)
def objectnav_episodes(root=SAMPLE):
    episodes = {}
    for path in sorted(root.glob("datasets/objectnav/reference/v1/val/content/*.json.gz")):
        house, content = path.name.split(".")[0], load(path)
        for number, episode in enumerate(content["episodes"]):
            objects = content["goals_by_category"][f"{house}.glb_{episode['object_category']}"]
            views = tuple(vec3(v["agent_state"]["position"]) for o in objects for v in o["view_points"])
            episodes[house, str(number)] = Episode(house, _start(episode), views)
    return episodes


@functools.lru_cache(maxsize=None)
def r2r_episodes():
    episodes = {}
    for episode in load(SAMPLE / "datasets/vlnce/reference/val/val.json.gz")["episodes"]:
        house, goal = Path(episode["scene_id"]).stem, vec3(episode["goals"][0]["position"])
        route = tuple(map(vec3, episode["reference_path"]))
        episodes[house, str(episode["episode_id"])] = Episode(house, _start(episode), (goal,), route)
    return episodes


def walk(pathfinder, task, pose, actions):
    """The poses before and after each action."""
    poses = [pose]
    for action in actions:
        position, heading, _ = poses[-1]
        if action in (Action.FORWARD, Action.LEFT, Action.RIGHT):
            end = ahead(position, heading, task.forward_step * (action == Action.FORWARD))
            position = pathfinder.try_step(position, end, sliding=task.sliding)
            heading += math.radians(task.turn_angle) * ((action == Action.LEFT) - (action == Action.RIGHT))
        poses.append(Pose(position, heading))
    return poses
