"""The sample houses, their episodes, and a body that walks in them."""

import functools
import gzip
import itertools
import json
import math
from pathlib import Path
from typing import NamedTuple

from fastdtw import fastdtw

import objnav
from objnav.benchmarks.tasks import Action
from objnav.core.geometry import Pose, ahead, heading_of, vec3
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.navmesh.oracle import Oracle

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


def drive(pathfinder, task, episode):
    """The oracle's actions until STOP or the end of the budget, and the positions on the way."""
    oracle = Oracle(pathfinder, task, episode.goals, episode.route)
    actions, poses = [], [episode.start]
    while len(actions) < task.max_steps and Action.STOP not in actions[-1:]:
        actions.append(oracle.next_action(poses[-1]))
        poses.append(walk(pathfinder, task, poses[-1], actions[-1:])[-1])
    return actions, [pose.position for pose in poses]


def spl(pathfinder, task, episode, actions, positions):
    shortest, left = (pathfinder.search(episode.goals).distance(positions[end]) for end in (0, -1))
    success = actions[-1] == Action.STOP and left < task.success_radius
    return success * shortest / max(shortest, sum(map(math.dist, positions, positions[1:])))


def ndtw(episode_id, positions):
    truth = load(SAMPLE / "datasets/vlnce/reference/val/val_gt.json.gz")[episode_id]["locations"]
    visited = [position for position, _ in itertools.groupby(positions)]
    return math.exp(-fastdtw(visited, truth, dist=math.dist)[0] / (3 * len(truth)))
