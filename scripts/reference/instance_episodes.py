"""Makes episodes in the formats of instance ImageNav and GOAT-Bench. Runs in the objnav image."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict

import numpy as np

from scripts.reference import recording
from scripts.reference.record_objectnav import goals_in

if TYPE_CHECKING:
    import habitat_sim

Json = Dict[str, Any]

IMAGENAV, GOAT = "datasets/instance_imagenav/reference/val", "datasets/goat_bench/reference/val"
_IMAGENAV_EPISODES, _GOAT_EPISODES = 4, 3  # in each house
_CHILDREN = {"chair": ["sofa", "bar stool"]}  # no house has a stool
_PHOTO_SIZES = ([512, 512], [240, 320])


def make(root: Path, rng: np.random.Generator) -> None:
    """Write episodes of instance ImageNav and GOAT-Bench for the houses under ROOT."""
    import habitat_sim

    body = habitat_sim.AgentConfiguration(sensor_specifications=[habitat_sim.CameraSensorSpec()])
    for split, climb, cell_height, episodes_of in ((IMAGENAV, 0.2, 0.2, _imagenav), (GOAT, 0.1, 0.05, _goat)):
        settings = habitat_sim.NavMeshSettings()
        settings.agent_height, settings.agent_radius = 1.41, 0.17
        settings.agent_max_climb, settings.cell_height = climb, cell_height
        recording.write_gz(root / split / "val.json.gz", {"episodes": []})
        for glb in recording.houses(root):
            with recording.open_house(glb, body) as sim:
                sim.recompute_navmesh(sim.pathfinder, settings)
                document = episodes_of(glb, sim.pathfinder, rng)
            recording.write_gz(root / split / f"content/{glb.stem}.json.gz", document)


def _imagenav(glb: Path, pathfinder: habitat_sim.PathFinder, rng: np.random.Generator) -> Json:
    objects = [each for group in goals_in(glb, pathfinder).values() for each in group]
    goals: Json = {}
    episodes: list[Json] = []
    while len(episodes) < _IMAGENAV_EPISODES:
        goal, start = objects[rng.integers(len(objects))], pathfinder.get_random_navigable_point()
        if 2 < _distance(pathfinder, start, goal) < math.inf:
            goals.setdefault(f"{glb.stem}_{goal['object_id']}", {**goal, "image_goals": _cameras(goal, rng)})
            episodes.append(
                {
                    "episode_id": str(300 + 11 * len(episodes)),  # which are not renumbered
                    **recording.start_fields(glb, start, rng.uniform(0, 2 * np.pi), digits=5),
                    "goals": [],
                    "object_category": goal["object_category"],
                    "goal_object_id": str(goal["object_id"]),
                    "goal_image_id": len(episodes) % len(_PHOTO_SIZES),
                }
            )
    return {"goals": goals, "episodes": episodes}


def _goat(glb: Path, pathfinder: habitat_sim.PathFinder, rng: np.random.Generator) -> Json:
    goals = goals_in(glb, pathfinder, spacing=0.25)
    objects = [each for group in goals.values() for each in group]
    for goal in objects:
        goal.update(object_id=goal["object_name"], image_goals=_cameras(goal, rng))
        goal["children_object_categories"] = _CHILDREN.get(goal["object_category"], [])
        if description := _description(goal, objects):
            goal["lang_desc"] = description
    episodes: list[Json] = []
    while len(episodes) < _GOAT_EPISODES:
        start = pathfinder.get_random_navigable_point()
        reachable = [goal for goal in objects if 1 < _distance(pathfinder, start, goal) < math.inf]
        if len(reachable) > 3:
            chosen = [reachable[index] for index in rng.integers(len(reachable), size=5 + len(episodes))]
            tasks = [_subtask(goal, len(episodes) + number) for number, goal in enumerate(chosen)]
            fields = recording.start_fields(glb, start, rng.uniform(0, 2 * np.pi), digits=5)
            episodes.append({"episode_id": len(episodes), **fields, "tasks": tasks})
    return {"episodes": episodes, "goals": goals}


def _subtask(goal: Json, number: int) -> list[object]:
    category, name = goal["object_category"], goal["object_id"]
    if number % 3 == 0:
        return [category, "object", None]
    if number % 3 == 1 and "lang_desc" in goal:
        return [category, "description", name]
    return [category, "image", name, number % len(_PHOTO_SIZES)]


def _description(goal: Json, objects: list[Json]) -> str | None:
    """Describe an object as the only one of its kind, or as the one that is nearest to another kind."""
    kind = goal["object_category"]
    rivals = [each for each in objects if each["object_category"] == kind and each is not goal]
    if not rivals:
        return f"the only {kind} in the house".replace("_", " ")

    def gap(thing: Json, other_kind: str) -> float:
        others = (each for each in objects if each["object_category"] == other_kind)
        return min(math.dist(thing["position"], each["position"]) for each in others)

    for other_kind in sorted({each["object_category"] for each in objects} - {kind}):
        if all(gap(goal, other_kind) + 1 < gap(rival, other_kind) for rival in rivals):
            return f"the {kind} that is nearest to a {other_kind}".replace("_", " ")
    return None


def _cameras(goal: Json, rng: np.random.Generator) -> list[Json]:
    """Photograph an object from some of its farthest viewpoints."""
    places = sorted(_points(goal), key=lambda point: -math.dist(point, goal["position"]))[:10]
    cameras = []
    for size in _PHOTO_SIZES:
        eye = np.add(places[rng.integers(len(places))], [0, rng.uniform(0.8, 1.5), 0])
        x, y, z = eye - goal["position"]
        halves = np.array([math.atan2(x, z), math.atan2(-y, math.hypot(x, z))]) / 2
        (sin_yaw, sin_pitch), (cos_yaw, cos_pitch) = np.sin(halves), np.cos(halves)
        rotation = (cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch)
        pose = {"position": recording.rounded(eye), "rotation": recording.rounded(rotation, 9)}
        cameras.append({**pose, "hfov": int(rng.integers(60, 121)), "image_dimensions": size})
    return cameras


def _points(goal: Json) -> list[list[float]]:
    return [view["agent_state"]["position"] for view in goal["view_points"]]


def _distance(pathfinder: habitat_sim.PathFinder, start: np.ndarray, goal: Json) -> float:
    import habitat_sim

    path = habitat_sim.MultiGoalShortestPath()
    path.requested_start, path.requested_ends = start, np.array(_points(goal), np.float32)
    pathfinder.find_path(path)
    return float(path.geodesic_distance)


if __name__ == "__main__":
    recording.recorder(make)()
