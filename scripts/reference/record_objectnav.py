"""Makes ObjectNav episodes, and records stock habitat-lab 0.2.4 on them. Runs in the objnav image."""

from __future__ import annotations

import json
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np
from PIL import Image

from objnav.sim.backends.habitat import egl
from scripts.reference import recording
from scripts.reference.recording import STOP, rounded, write_gz

if TYPE_CHECKING:
    import habitat
    import habitat_sim

_SPLIT = "datasets/objectnav/reference/v1/val"
_EPISODES_PER_HOUSE = 10
_CATEGORIES = {
    name: number for number, name in enumerate(("chair", "bed", "plant", "toilet", "tv_monitor", "sofa"))
}
_TABLES = {
    "category_to_task_category_id": _CATEGORIES,
    "category_to_scene_annotation_category_id": _CATEGORIES,
}
_SECOND_POLICIES = ("detour", "wander", "detour", "short", "budget")  # taken in turn, after "follow"
# Where frames are kept: the episode's number, the policy, and how many actions have been taken.
_FRAMES = {(0, "follow", 10), (1, "follow", 10), (2, "detour", 9), (3, "follow", 10)}


def record(root: Path, rng: np.random.Generator) -> None:
    """Write ObjectNav episodes, navmeshes, traces and frames for the houses under ROOT."""
    import habitat

    for glb in recording.houses(root):
        write_gz(root / _SPLIT / f"content/{glb.stem}.json.gz", {**_make_episodes(glb, rng), **_TABLES})
    write_gz(root / _SPLIT / "val.json.gz", {"episodes": [], **_TABLES})
    overrides = [
        "habitat.dataset.split=val",
        f"habitat.dataset.data_path='{root / _SPLIT}/val.json.gz'",
        f"habitat.dataset.scenes_dir='{root}/scene_datasets'",
        f"habitat.simulator.habitat_sim_v0.gpu_device_id={egl.CPU}",
        "habitat.environment.iterator_options.shuffle=False",
    ]
    with habitat.Env(habitat.get_config("benchmark/nav/objectnav/objectnav_hm3d.yaml", overrides)) as env:
        player = _Player(env, rng, root / "frames")
        traces = [
            player.play(episode, policy)
            for episode in list(env.episodes)
            for policy in ("follow", _SECOND_POLICIES[int(episode.episode_id) % len(_SECOND_POLICIES)])
        ]
    write_gz(root / "traces/objectnav.json.gz", traces)
    (root / "frames/index.json").write_text(json.dumps(player.frames))


def _make_episodes(glb: Path, rng: np.random.Generator) -> dict[str, Any]:
    import habitat_sim

    body = habitat_sim.AgentConfiguration(
        height=0.88, radius=0.18, sensor_specifications=[habitat_sim.CameraSensorSpec()]
    )
    episodes: list[dict[str, Any]] = []
    with recording.open_house(glb, body) as sim:
        sim.pathfinder.save_nav_mesh(str(glb.with_suffix(".objectnav.navmesh")))
        goals = goals_in(glb, sim.pathfinder)
        while len(episodes) < _EPISODES_PER_HOUSE:
            chosen = goals[str(rng.choice(sorted(goals)))]
            path = habitat_sim.MultiGoalShortestPath()
            path.requested_start = start = sim.pathfinder.get_random_navigable_point()
            ends = [view["agent_state"]["position"] for goal in chosen for view in goal["view_points"]]
            path.requested_ends = np.array(ends, np.float32)
            if sim.pathfinder.find_path(path) and path.geodesic_distance > 2:
                episodes.append(
                    {
                        "episode_id": str(len(episodes)),
                        **recording.start_fields(glb, start, rng.uniform(0, 2 * np.pi), digits=5),
                        "scene_dataset_config": "default",
                        "additional_obj_config_paths": [],
                        "info": {"geodesic_distance": round(path.geodesic_distance, 5)},
                        "goals": [],
                        "object_category": chosen[0]["object_category"],
                        **dict.fromkeys(("start_room", "shortest_paths")),
                    }
                )
    return {"goals_by_category": goals, "episodes": episodes}


def goals_in(
    glb: Path, pathfinder: habitat_sim.PathFinder, spacing: float = 0.12
) -> dict[str, list[dict[str, Any]]]:
    goals: dict[str, list[dict[str, Any]]] = {}
    spacing = (
        0.3 if "scan" in glb.stem else spacing
    )  # viewpoints that are sparser than a step are hard to hit
    for number, item in enumerate(recording.objects_in(glb)):
        views = [
            {"agent_state": {"position": rounded(point, 5), "rotation": [0.0, 0.0, 0.0, 1.0]}, "iou": 0.1}
            for point in _viewpoints(pathfinder, np.array(item["corners"]), item["floor"], spacing)
        ]
        if views:
            goals.setdefault(f"{glb.name}_{item['category']}", []).append(
                {
                    "position": rounded(np.mean(item["corners"], 0), 5),
                    "object_id": number,
                    "object_name": f"{item['category']}_{number}",
                    "object_category": item["category"],
                    "view_points": views,
                    **dict.fromkeys(("radius", "object_name_id", "room_id", "room_name")),
                }
            )
    return goals


def _viewpoints(
    pathfinder: habitat_sim.PathFinder, corners: np.ndarray, floor: float, spacing: float
) -> Iterator[np.ndarray]:
    """Grid points on the object's own floor, within 1 m of its box, and not on a small island."""
    low, high = corners.min(0), corners.max(0)
    for x in np.arange(low[0] - 1, high[0] + 1, spacing):
        for z in np.arange(low[2] - 1, high[2] + 1, spacing):
            point = np.array(pathfinder.snap_point([x, floor + 0.1, z]))
            is_on_floor = np.hypot(point[0] - x, point[2] - z) < 0.01 and abs(point[1] - floor) < 0.35
            gap_x, _, gap_z = point - point.clip(low, high)
            if is_on_floor and np.hypot(gap_x, gap_z) < 1 and pathfinder.island_radius(point) > 2.5:
                yield point


class _Player:
    def __init__(self, env: habitat.Env, rng: np.random.Generator, frames_folder: Path) -> None:
        self._env, self._rng, self._frames_folder = env, rng, frames_folder
        self.frames: list[dict[str, Any]] = []
        frames_folder.mkdir(exist_ok=True)

    def play(self, episode: Any, policy: str) -> dict[str, Any]:
        env = self._env
        env.episode_iterator = iter([episode])
        episode._shortest_path_cache = None  # or the second run would inherit the first one's bounds
        key = {"scene": Path(episode.scene_id).stem, "episode_id": episode.episode_id}
        actions, states = [], [self._state(env.reset())]
        plans = {
            "follow": self._follow(200),
            "detour": chain(self._wander(50), self._follow(200)),
            "wander": chain(self._wander(120), [STOP]),
            "short": self._follow(8),
            "budget": self._wander(500),
        }
        for action in plans[policy]:
            seen = env.step(action)
            actions.append(action)
            states.append({**self._state(seen), "collided": bool(env.sim.previous_step_collided)})
            if (int(episode.episode_id), policy, len(actions)) in _FRAMES:
                self._keep_frame(seen, key, actions)
        metrics = {name: float(value) for name, value in env.get_metrics().items()}
        return {**key, "policy": policy, "actions": actions, "states": states, "metrics": metrics}

    def _follow(self, most: int) -> Iterator[int]:
        from habitat.tasks.nav.shortest_path_follower import ShortestPathFollower

        sim, goals = self._env.sim, self._env.current_episode.goals
        views = [view.agent_state.position for goal in goals for view in goal.view_points]
        here = sim.get_agent_state().position
        nearest = min(views, key=lambda view: sim.geodesic_distance(here, view))
        follower = ShortestPathFollower(sim, 0.1, return_one_hot=False)
        yield from recording.until_stop(lambda: follower.get_next_action(nearest), most)

    def _wander(self, steps: int) -> Iterator[int]:
        yield from self._rng.choice([1, 2, 3, 4, 5], steps, p=[0.66, 0.13, 0.13, 0.04, 0.04]).tolist()

    def _state(self, seen: dict[str, np.ndarray]) -> dict[str, Any]:
        return {
            **recording.pose_fields(self._env.sim.get_agent_state()),
            "gps": rounded(seen["gps"]),
            "compass": round(float(seen["compass"][0]), 6),
            "distance_to_goal": round(float(self._env.get_metrics()["distance_to_goal"]), 6),
        }

    def _keep_frame(self, seen: dict[str, np.ndarray], key: dict[str, str], actions: list[int]) -> None:
        name = f"{key['scene']}-{key['episode_id']}"
        depth = np.round(seen["depth"][..., 0] * 65535).astype("uint16")
        Image.fromarray(seen["rgb"]).save(self._frames_folder / f"{name}.rgb.png", optimize=True)
        Image.fromarray(depth).save(self._frames_folder / f"{name}.depth.png")
        self.frames.append({"name": name, **key, "actions": list(actions)})


if __name__ == "__main__":
    recording.recorder(record)()
