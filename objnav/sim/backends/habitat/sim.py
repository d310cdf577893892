"""habitat-sim by itself, driven as VLN-CE drives it."""

from __future__ import annotations

from typing import Any

import habitat_sim
import numpy as np

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import Action, Target, Task
from objnav.core.geometry import Vec3
from objnav.sim.backends.goal_distance import GoalDistance
from objnav.sim.backends.habitat.cameras import sensor_spec
from objnav.sim.backends.habitat.common import HabitatBackend
from objnav.sim.backends.habitat.navmesh_cache import BuildingOnce
from objnav.sim.backends.habitat.pathfinder import HabitatPathfinder
from objnav.sim.scenes.scene import Scene


class SimBackend(HabitatBackend):
    _sim: Any = None

    def _load(self, episode: Episode, target: Target, scene: Scene) -> None:
        self._unload()
        self._sim = BuildingOnce(_config(self.task, scene, self._device, bool(self._annotated)))
        if not self._sim.pathfinder.is_loaded and scene.file.with_suffix(".navmesh").is_file():
            raise ValueError("habitat-sim 0.1.7 reads only version 1 navmeshes")
        if self._sim.pathfinder.is_loaded:
            self._start(episode, target, scene)

    def _start(self, episode: Episode, target: Target, scene: Scene) -> None:
        # Not `reset`, which would return to the pose of the first episode in this scene.
        start = habitat_sim.AgentState(
            np.array(episode.start_position, np.float32), list(episode.start_rotation)
        )
        self._sim.agents[0].set_state(start, reset_sensors=True)
        self.measure_to(target, self.pose().position)

    def _act(self, action: Action) -> bool:
        return action != Action.STOP and bool(self._sim.agents[0].act(action))

    def measure_to(self, target: Target, start: Vec3) -> None:
        self._distance = GoalDistance(HabitatPathfinder(self._sim.pathfinder), target, start, self.task)

    def measure(self, position: Vec3) -> None:
        self._distance.update(position)

    def distance_to_goal(self) -> float:
        return self._distance.metres

    def _unload(self) -> None:
        if self._sim is not None:
            self._sim.close()
        self._sim = None


def _config(task: Task, scene: Scene, device: int, has_semantics: bool) -> habitat_sim.Configuration:
    simulator = habitat_sim.SimulatorConfiguration()
    simulator.scene_id = str(scene.file)
    simulator.gpu_device_id = device
    simulator.allow_sliding = task.sliding
    simulator.load_semantic_mesh = has_semantics
    sensors = [
        sensor_spec("rgb", habitat_sim.SensorType.COLOR, task.rgb_camera, task),
        sensor_spec("depth", habitat_sim.SensorType.DEPTH, task.depth_camera, task),
    ]
    if has_semantics:
        simulator.scene_dataset_config_file = str(scene.dataset_config)
        sensors.append(sensor_spec("semantic", habitat_sim.SensorType.SEMANTIC, task.rgb_camera, task))
    moves = {
        Action.FORWARD: ("move_forward", task.forward_step),
        Action.LEFT: ("turn_left", task.turn_angle),
        Action.RIGHT: ("turn_right", task.turn_angle),
        Action.LOOK_UP: ("look_up", task.tilt_angle),
        Action.LOOK_DOWN: ("look_down", task.tilt_angle),
    }
    agent = habitat_sim.AgentConfiguration(
        height=task.body_height,
        radius=task.body_radius,
        sensor_specifications=sensors,
        action_space={
            action: habitat_sim.ActionSpec(name, habitat_sim.ActuationSpec(amount))
            for action, (name, amount) in moves.items()
        },
    )
    return habitat_sim.Configuration(simulator, [agent])
