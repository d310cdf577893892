"""habitat-lab 0.2.4: its own `Env`, and ObjectNav's stock config, task and measures."""

from __future__ import annotations

import functools
import logging
import math
from typing import Any

import habitat
import habitat_sim
import numpy as np
from habitat.config.default_structured_configs import HabitatSimSemanticSensorConfig
from habitat.core.simulator import AgentState, SensorSuite
from habitat.datasets.object_nav.object_nav_dataset import ObjectNavDatasetV1
from habitat.sims.habitat_simulator.habitat_simulator import HabitatSim
from habitat.tasks.nav.object_nav_task import ObjectGoal, ObjectGoalNavEpisode, ObjectViewLocation

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import LEAST_START_DISTANCE, SETTINGS, SPL, SUCCESS, Action, Metric, Target, Task
from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV, SOFT_SPL
from objnav.core.geometry import Vec3
from objnav.sim.backends.goal_distance import GoalDistance
from objnav.sim.backends.habitat.common import HabitatBackend
from objnav.sim.backends.habitat.navmesh_cache import BuildingOnce
from objnav.sim.backends.habitat.pathfinder import HabitatPathfinder
from objnav.sim.scenes.scene import Scene

STOCK_CONFIG = "benchmark/nav/objectnav/objectnav_hm3d.yaml"  # MP3D's differs only in its data path
_UNRENDERED = {
    "rgb": np.zeros((1, 1, 4), np.uint8),
    **dict.fromkeys(("depth", "semantic"), np.zeros((1, 1), np.float32)),
}


@habitat.registry.register_simulator(name="ObjnavSim-v0")
class DeferredSim(HabitatSim, BuildingOnce):
    """The stock simulator, except that steps do not render and semantics load only on request."""

    measured_state: AgentState | None = None  # what the measures see, while they catch up with the body

    def create_sim_config(self, sensor_suite: SensorSuite) -> habitat_sim.Configuration:
        if self.habitat_config.scene == getattr(self, "_current_scene", None):
            return self.sim_config  # stock's spends half of each reset on one that it will not use
        config = super().create_sim_config(sensor_suite)
        config.sim_cfg.load_semantic_mesh = False  # habitat-sim turns it back on for a semantic sensor
        return config

    def step(self, action: Any) -> Any:
        # Stock's also steps a world in which nothing else moves, and builds states that nothing reads.
        self._prev_sim_obs = {"collided": self.agents[0].act(action)}
        return {}

    def get_agent_state(self, agent_id: int = 0) -> Any:
        return self.measured_state or super().get_agent_state(agent_id)

    def get_sensor_observations(self, agent_ids: int | list[int] = 0) -> dict[Any, Any]:
        if isinstance(agent_ids, int):
            return dict(_UNRENDERED)
        return {agent: dict(_UNRENDERED) for agent in agent_ids}

    def geodesic_distance(self, position_a: Any, position_b: Any, episode: Any = None) -> float:
        is_start = episode is not None and episode._shortest_path_cache is None
        distance: float = super().geodesic_distance(position_a, position_b, episode)
        return max(distance, LEAST_START_DISTANCE) if is_start else distance


class LabBackend(HabitatBackend):
    _env: Any = None
    _own_distance: GoalDistance | None = None  # the Env knows only the first goal, and only ObjectNav's rules

    def _load(self, episode: Episode, target: Target, scene: Scene) -> None:
        # An Env reads its scene dataset config only when it is made.
        if self._scene is None or self._scene.dataset_config != scene.dataset_config:
            self._unload()
            habitat.logger.setLevel(logging.WARNING)
            dataset = ObjectNavDatasetV1()
            dataset.episodes = [_habitat_episode(episode, target, scene)]
            dataset.category_to_task_category_id = {episode.category: 0}  # sizes the goal sensor
            self._env = habitat.Env(_config(self.task, self._device, bool(self._annotated)), dataset)
            # No measure reads the task's sensors, and gps and compass are worked out when they are observed.
            self._env.task.sensor_suite = SensorSuite([])
            self._sim = self._env.sim
        self._start(episode, target, scene)

    def _start(self, episode: Episode, target: Target, scene: Scene) -> None:
        self._own_distance = None
        self._env.current_episode = _habitat_episode(episode, target, scene)
        with np.errstate(invalid="ignore"):  # an unreachable goal makes SPL inf / inf
            self._env.reset()
        if not self.task.definition.uses_lab_measures:
            self.measure_to(target, self.pose().position)

    # These two are the halves of `Env.step`.

    def _act(self, action: Action) -> bool:
        self._env.task.step({"action": int(action)}, self._env.current_episode)
        return bool(self._sim.previous_step_collided)

    def measure(self, position: Vec3) -> None:
        if self._own_distance:
            self._own_distance.update(position)
            return
        task = self._env.task
        self._sim.measured_state = AgentState(np.array(position, np.float32))
        try:
            with np.errstate(invalid="ignore"):
                task.measurements.update_measures(episode=self._env.current_episode, task=task)
        finally:
            self._sim.measured_state = None

    def measure_to(self, target: Target, start: Vec3) -> None:
        self._own_distance = GoalDistance(HabitatPathfinder(self._sim.pathfinder), target, start, self.task)

    def distance_to_goal(self) -> float:
        if self._own_distance:
            return self._own_distance.metres
        return float(self._env.task.measurements.measures["distance_to_goal"].get_metric())

    def stock_metrics(self) -> dict[Metric, float]:
        task = self.task
        has_own_rules = task.free_moves or task.max_goal_steps or not task.stop_required
        if self._own_distance or has_own_rules:
            return {}
        measured = self._env.get_metrics()
        return {metric: measured[metric.name] for metric in (SUCCESS, SPL, SOFT_SPL)}

    def provenance(self) -> dict[str, str | None]:
        return {**super().provenance(), "task_layer": f"habitat-lab {habitat.__version__}"}

    def _unload(self) -> None:
        if self._env is not None:
            self._env.close()
        self._env = None


def _config(task: Task, device: int, has_semantics: bool) -> Any:
    """Load the stock config, overriding only the task's settings that differ from ObjectNav's."""
    changed = task.differences_from(OBJECTNAV).items()
    overrides = [
        f"habitat.{key.format(value, radians=math.radians(value))}"
        for name, value in changed
        for key in SETTINGS[name].habitat
    ]
    overrides.append(f"habitat.simulator.habitat_sim_v0.gpu_device_id={device}")
    config = habitat.get_config(STOCK_CONFIG, overrides)
    with habitat.config.read_write(config):
        config.habitat.simulator.type = "ObjnavSim-v0"
        if has_semantics:
            sensors = config.habitat.simulator.agents.main_agent.sim_sensors
            view = {
                name: sensors.rgb_sensor[name]
                for name in ("width", "height", "hfov", "position", "orientation")
            }
            sensors.semantic_sensor = HabitatSimSemanticSensorConfig(**view)
    return config


@functools.lru_cache(maxsize=6)  # as many as an HM3D scene has goals
def _viewpoints(points: tuple[Vec3, ...]) -> list[ObjectViewLocation]:
    """Convert viewpoints. The measures read only their positions, pooled over all instances in this order."""
    return [ObjectViewLocation(AgentState(position=point), iou=None) for point in points]


def _habitat_episode(episode: Episode, target: Target, scene: Scene) -> ObjectGoalNavEpisode:
    viewpoints = _viewpoints(target.points)
    return ObjectGoalNavEpisode(
        episode_id=episode.episode_id,
        scene_id=str(scene.file),
        scene_dataset_config=str(scene.dataset_config or "default"),
        start_position=list(episode.start_position),
        start_rotation=list(episode.start_rotation),
        object_category=episode.category,
        goals=[ObjectGoal(object_id="all", position=list(target.points[0]), view_points=viewpoints)],
    )
