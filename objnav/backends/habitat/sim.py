"""habitat-sim 0.1.7 by itself, driven as VLN-CE drives it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import habitat_sim
import numpy as np

from objnav.backends.goal_distance import GoalDistance
from objnav.backends.habitat.common import HabitatBackend
from objnav.backends.habitat.navmesh_cache import load_or_build
from objnav.backends.habitat.pathfinder import HabitatPathfinder
from objnav.backends.interface import Scene
from objnav.backends.orientation import check_configs
from objnav.episodes import Episode, Goal
from objnav.navmesh.files import NavmeshData
from objnav.tasks import Action, Camera, Task


class CachingSim(habitat_sim.Simulator):
    """The stock simulator, except that navmeshes are built once."""

    def __init__(self, config: habitat_sim.Configuration, task: Task) -> None:
        self.task = task
        self.rebuilt_navmesh: NavmeshData | None = None
        super().__init__(config)

    def recompute_navmesh(self, pathfinder: Any, settings: Any) -> bool:
        build = super().recompute_navmesh
        scene = Scene(Path(self.config.sim_cfg.scene_id))
        self.rebuilt_navmesh = load_or_build(self, scene, self.task.body, lambda: build(pathfinder, settings))
        return True


class SimBackend(HabitatBackend):
    _sim: Any = None

    def _load(self, episode: Episode, goal: Goal, scene: Scene) -> NavmeshData | None:
        check_configs(Scene(scene.file))  # this generation is given no dataset config
        self.close()
        self._sim = CachingSim(_config(self.task, scene, self._device), self.task)
        if not self._sim.pathfinder.is_loaded and scene.file.with_suffix(".navmesh").is_file():
            raise ValueError("habitat-sim 0.1.7 reads only version 1 navmeshes")
        if self._sim.pathfinder.is_loaded:
            self._start(episode, goal, scene)
        navmesh: NavmeshData | None = self._sim.rebuilt_navmesh
        return navmesh

    def _start(self, episode: Episode, goal: Goal, scene: Scene) -> None:
        # Not `reset`, which would return to the pose of the first episode in this scene.
        start = habitat_sim.AgentState(
            np.array(episode.start_position, np.float32), list(episode.start_rotation)
        )
        self._sim.agents[0].set_state(start, reset_sensors=True)
        self._distance = GoalDistance(HabitatPathfinder(self._sim.pathfinder), goal, self.pose().position)

    def _act(self, action: Action) -> bool:
        collided = action != Action.STOP and bool(self._sim.agents[0].act(action))
        self._distance.update(self.pose().position)
        return collided

    def distance_to_goal(self) -> float:
        return self._distance.metres

    def close(self) -> None:
        if self._sim is not None:
            self._sim.close()
        self._sim = self._scene = None


def _config(task: Task, scene: Scene, device: int) -> habitat_sim.Configuration:
    simulator = habitat_sim.SimulatorConfiguration()
    simulator.scene_id = str(scene.file)
    simulator.gpu_device_id = device
    simulator.allow_sliding = task.sliding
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
        sensor_specifications=[
            _sensor("rgb", habitat_sim.SensorType.COLOR, task.rgb_camera, task.camera_height),
            _sensor("depth", habitat_sim.SensorType.DEPTH, task.depth_camera, task.camera_height),
        ],
        action_space={
            action: habitat_sim.ActionSpec(name, habitat_sim.ActuationSpec(amount))
            for action, (name, amount) in moves.items()
        },
    )
    return habitat_sim.Configuration(simulator, [agent])


def _sensor(name: str, kind: habitat_sim.SensorType, camera: Camera, height: float) -> habitat_sim.SensorSpec:
    sensor = habitat_sim.SensorSpec()
    sensor.uuid, sensor.sensor_type = name, kind
    sensor.resolution = [camera.height, camera.width]
    sensor.position = [0.0, height, 0.0]
    sensor.parameters["hfov"] = str(camera.hfov)
    return sensor
