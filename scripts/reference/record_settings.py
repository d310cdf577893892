"""Records stock habitat under each preset and under random settings. Run it in both images.

The settings are objnav's, but how they reach habitat is written here independently.
"""

from __future__ import annotations

import gzip
import json
import math
import random
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from objnav.benchmarks.tasks import PRESETS, Task, standard_task
from objnav.sim.backends.habitat import egl
from scripts.reference import recording
from scripts.reference.recording import FORWARD, LEFT, RIGHT, STOP

FRAME_STRIDE = 15  # only every so many rows and columns are kept

_EPISODES = {
    "objectnav": "datasets/objectnav/reference/v1/val/content/{}.json.gz",
    "ovon": "datasets/ovon/reference/val/content/{}.json.gz",
    **dict.fromkeys(("r2r", "rxr"), "datasets/vlnce/reference/val/val.json.gz"),
}
_MOVES = ("move_forward", "turn_left", "turn_right", "look_up", "look_down")
_FRAME_AT, _WANDERING, _MOST_STEPS = 12, 25, 150


def cases() -> Iterator[tuple[str, dict[str, Any]]]:
    for name, preset in PRESETS.items():
        # Stock habitat has no free moves. Each ObjectNav preset with them has a twin without.
        tasks = (task for task in _EPISODES if task in preset.settings)
        tasks = (task for task in tasks if not preset.settings[task].get("free_moves"))
        yield from ((task, {"preset": name}) for task in tasks)
    yield from [("ovon", {})] * 6
    for seed in range(20):
        chance = random.Random(seed)
        task = ("objectnav", "objectnav", "ovon", "r2r", "r2r")[seed % 5]
        choices: dict[str, Any] = {
            "forward_step": chance.choice([0.1, 0.2, 0.33, 0.5]),
            "turn_angle": chance.choice([7, 10, 25, 45, 90]),
            "tilt_angle": chance.choice([0, 10, 15, 40]),
            "body_height": round(chance.uniform(0.5, 1.7), 2),
            "body_radius": round(chance.uniform(0.05, 0.28), 2),
            "navmesh_climb": chance.choice([0.1, 0.25, 0.4]),
            "navmesh_cell_size": chance.choice([0.03, 0.04, 0.08]),
            "navmesh_cell_height": chance.choice([0.02, 0.05, 0.1]),
            "camera_height": round(chance.uniform(0.3, 1.8), 2),
            "camera_pitch": round(chance.uniform(-40, 20), 1),
            **{
                f"{kind}_{side}": chance.randint(100, 500)
                for kind in ("rgb", "depth")
                for side in ("width", "height")
            },
            "hfov": chance.randint(40, 120),
            "depth_hfov": chance.randint(40, 120),
            "min_depth": chance.choice([0, 0.2, 0.8]),
            "max_depth": chance.choice([3, 6.5, 20]),
            "sliding": chance.random() < 0.5,
            "max_steps": chance.choice([30, 200, 1000]),
            "success_radius": chance.choice([0.2, 0.36, 1]),
        }
        chosen = {name: value for name, value in choices.items() if chance.random() < 0.7}
        yield task, {**chosen, **({"simulator": "0.2.4"} if seed % 5 == 4 else {})}


def record(root: Path, _rng: np.random.Generator) -> None:
    """Write the traces of the settings that this interpreter's habitat-sim runs."""
    import habitat_sim

    traces, houses = [], recording.houses(root)
    for number, (name, overrides) in enumerate(cases()):
        task, glb = standard_task(name).with_overrides(overrides), houses[number % len(houses)]
        if task.habitat.version == habitat_sim.__version__:
            document = json.loads(gzip.decompress((root / _EPISODES[name].format(glb.stem)).read_bytes()))
            episodes = [each for each in document["episodes"] if each["scene_id"].endswith(glb.name)]
            episode = episodes[number // len(houses) % len(episodes)]
            stock = (_Lab if habitat_sim.__version__ == "0.2.4" else _Sim)(
                task, glb, episode, _targets(episode, document)
            )
            key = {
                "task": name,
                "overrides": overrides,
                "scene": glb.stem,
                "episode_id": str(episode["episode_id"]),
            }
            traces.append({**key, **_play(stock, random.Random(number))})
    recording.write_gz(root / f"traces/settings-{habitat_sim.__version__}.json.gz", traces)


def _targets(episode: dict[str, Any], document: dict[str, Any]) -> list[list[float]]:
    if "instruction" in episode:
        return [episode["goals"][0]["position"]]
    names = (episode["object_category"], *episode.get("children_object_categories", ()))
    keys = (f"{Path(episode['scene_id']).name}_{name}" for name in names)
    objects = [each for key in keys for each in document["goals_by_category"].get(key, ())]
    return [view["agent_state"]["position"] for each in objects for view in each["view_points"]]


def _play(stock: _Lab | _Sim, chance: random.Random) -> dict[str, Any]:
    """It wanders, and then steers for the goal."""
    task, actions, frame = stock.task, [], None
    states = [recording.pose_fields(stock.sim.get_agent(0).get_state())]
    while STOP not in actions and len(actions) < task.max_steps:
        if len(actions) < _WANDERING:
            action = chance.choice([*[FORWARD] * 4, *range(1, 6 if task.tilt_angle else 4)])
        else:
            action = _steer(stock) if len(actions) < _MOST_STEPS else STOP
        rgb, depth = stock.step(action)
        actions.append(action)
        states.append(recording.pose_fields(stock.sim.get_agent(0).get_state()))
        if len(actions) == _FRAME_AT:
            rgb, depth = (image[::FRAME_STRIDE, ::FRAME_STRIDE] for image in (rgb, depth))
            metres = depth.astype(float) * (task.max_depth - task.min_depth)
            frame = {"rgb": rgb[..., :3].tolist(), "past_near_limit": metres.round(3).tolist()}
    metrics = stock.metrics()
    stock.sim.close()
    return {"actions": actions, "states": states, "metrics": metrics, "frame_at": _FRAME_AT, "frame": frame}


def _shortest_path(stock: _Lab | _Sim) -> Any:
    import habitat_sim

    path = habitat_sim.MultiGoalShortestPath()
    path.requested_start = stock.sim.get_agent(0).get_state().position
    path.requested_ends = np.array(stock.targets, np.float32)
    stock.sim.pathfinder.find_path(path)
    return path


def _steer(stock: _Lab | _Sim) -> int:
    path, state = _shortest_path(stock), stock.sim.get_agent(0).get_state()
    if not stock.task.success_radius <= path.geodesic_distance < math.inf:
        return STOP
    x, _, z = path.points[1] - state.position
    turn = math.remainder(math.atan2(-x, -z) - 2 * math.atan2(state.rotation.y, state.rotation.w), math.tau)
    return (
        FORWARD if abs(math.degrees(turn)) <= stock.task.turn_angle / 2 + 1 else LEFT if turn > 0 else RIGHT
    )


def _rebuild_navmesh(sim: Any, task: Task) -> None:
    """As OVON's own simulator does, since these versions of habitat have no config for it."""
    import habitat_sim

    if (task.navmesh_climb, task.navmesh_cell_size, task.navmesh_cell_height) != (0.2, 0.05, 0.2):
        settings = habitat_sim.NavMeshSettings()
        settings.set_defaults()
        settings.agent_height, settings.agent_radius = task.body_height, task.body_radius
        settings.agent_max_climb = task.navmesh_climb
        settings.cell_size, settings.cell_height = task.navmesh_cell_size, task.navmesh_cell_height
        sim.recompute_navmesh(sim.pathfinder, settings)


def _cameras(task: Task) -> dict[str, tuple[int, int, int]]:
    return {
        "rgb": (task.rgb_width, task.rgb_height, task.hfov),
        "depth": (task.depth_width, task.depth_height, task.depth_hfov or task.hfov),
    }


class _Lab:
    """habitat-lab 0.2.4's `Env` and its measures."""

    def __init__(self, task: Task, glb: Path, episode: dict[str, Any], targets: list[list[float]]) -> None:
        import habitat
        from habitat.tasks.nav.nav import NavigationEpisode, NavigationGoal

        self.task, self.targets = task, targets
        config = habitat.get_config("benchmark/nav/objectnav/objectnav_hm3d.yaml")
        with habitat.config.read_write(config):
            simulator, rules = config.habitat.simulator, config.habitat.task
            simulator.habitat_sim_v0.gpu_device_id, simulator.habitat_sim_v0.allow_sliding = (
                egl.CPU,
                task.sliding,
            )
            simulator.forward_step_size = task.forward_step
            simulator.turn_angle, simulator.tilt_angle = task.turn_angle, task.tilt_angle
            agent = simulator.agents.main_agent
            agent.height, agent.radius = task.body_height, task.body_radius
            for name, view in _cameras(task).items():
                sensor = agent.sim_sensors[f"{name}_sensor"]
                sensor.width, sensor.height, sensor.hfov = view
                sensor.position = [0, task.camera_height, 0]
                sensor.orientation = [math.radians(task.camera_pitch), 0, 0]
            sensor.min_depth, sensor.max_depth = task.min_depth, task.max_depth
            config.habitat.environment.max_episode_steps = task.max_steps
            rules.measurements.success.success_distance = task.success_radius
            rules.measurements.distance_to_goal.distance_to = "POINT"  # each target is given as a goal
            del rules.lab_sensors["objectgoal_sensor"]
        dataset = habitat.Dataset()
        start = {name: episode[name] for name in ("start_position", "start_rotation")}
        goals = [NavigationGoal(position=target) for target in targets]
        dataset.episodes = [NavigationEpisode(episode_id="0", scene_id=str(glb), goals=goals, **start)]
        self._env = habitat.Env(config, dataset)
        self.sim = self._env.sim
        _rebuild_navmesh(self.sim, task)
        self._env.reset()

    def step(self, action: int) -> tuple[np.ndarray, np.ndarray]:
        seen = self._env.step(action)
        return seen["rgb"], seen["depth"][..., 0]

    def metrics(self) -> dict[str, float]:
        return {name: float(self._env.get_metrics()[name]) for name in ("success", "spl")}


class _Sim:
    """habitat-sim 0.1.7, with success and SPL from their definitions."""

    def __init__(self, task: Task, glb: Path, episode: dict[str, Any], targets: list[list[float]]) -> None:
        import habitat_sim

        self.task, self.targets, sensors = task, targets, []
        for (name, (width, height, hfov)), kind in zip(_cameras(task).items(), ("COLOR", "DEPTH")):
            sensors.append(sensor := habitat_sim.SensorSpec())
            sensor.uuid, sensor.sensor_type = name, getattr(habitat_sim.SensorType, kind)
            sensor.resolution, sensor.parameters["hfov"] = [height, width], str(hfov)
            sensor.position, sensor.orientation = (
                [0, task.camera_height, 0],
                [math.radians(task.camera_pitch), 0, 0],
            )
        amounts = (task.forward_step, *[task.turn_angle] * 2, *[task.tilt_angle] * 2)
        moves = map(habitat_sim.ActionSpec, _MOVES, map(habitat_sim.ActuationSpec, amounts))
        agent = habitat_sim.AgentConfiguration(
            task.body_height,
            task.body_radius,
            sensor_specifications=sensors,
            action_space=dict(enumerate(moves, 1)),
        )
        self.sim = recording.open_house(glb, agent, sliding=task.sliding)
        _rebuild_navmesh(self.sim, task)
        start = np.array(episode["start_position"], np.float32)
        self.sim.get_agent(0).set_state(habitat_sim.AgentState(start, episode["start_rotation"]))
        self._shortest, self._path, self._has_stopped = _shortest_path(self).geodesic_distance, [start], False

    def step(self, action: int) -> tuple[np.ndarray, np.ndarray]:
        self._has_stopped, task = action == STOP, self.task
        seen = self.sim.get_sensor_observations() if self._has_stopped else self.sim.step(action)
        self._path.append(self.sim.get_agent(0).get_state().position)
        depth = seen["depth"].clip(task.min_depth, task.max_depth) - task.min_depth
        return seen["rgb"], depth / (task.max_depth - task.min_depth)

    def metrics(self) -> dict[str, float]:
        success = self._has_stopped and _shortest_path(self).geodesic_distance < self.task.success_radius
        walked = sum(map(math.dist, self._path, self._path[1:]))
        return {"success": float(success), "spl": success * self._shortest / max(self._shortest, walked)}


if __name__ == "__main__":
    recording.recorder(record)()
