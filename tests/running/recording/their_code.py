"""Evaluations as people write them, which know nothing of objnav. Run in habitat's interpreter:

    python their_code.py SCENARIO DATA_ROOT [OVERRIDE...]

It plays R2R on habitat-lab 0.1.7, and ObjectNav on a later one.
"""

import json
import math
import os
import random
import signal
import sys
from pathlib import Path

import habitat
import numpy as np
from habitat.tasks.nav.nav import SimulatorTaskAction
from habitat.tasks.nav.shortest_path_follower import ShortestPathFollower
from habitat_sim import ActionSpec, ActuationSpec
from habitat_sim.utils.common import quat_from_angle_axis

os.environ.update(HABITAT_SIM_LOG="quiet", MAGNUM_LOG="quiet")  # which would mix times into the output

IS_OLD = habitat.__version__ == "0.1.7"
STOP, FORWARD, LEFT, RIGHT = range(4)
R2R = {
    "TASK.TYPE": "VLN-v0",
    "TASK.SENSORS": ["INSTRUCTION_SENSOR"],
    "TASK.MEASUREMENTS": ["DISTANCE_TO_GOAL", "SUCCESS", "SPL"],
    "TASK.INSTRUCTION_SENSOR_UUID": "instruction",
    "TASK.SUCCESS.SUCCESS_DISTANCE": 3.0,
    "ENVIRONMENT.MAX_EPISODE_STEPS": 500,
    "ENVIRONMENT.ITERATOR_OPTIONS.SHUFFLE": False,
    "SIMULATOR.TURN_ANGLE": 15,
    "SIMULATOR.AGENT_0.SENSORS": ["RGB_SENSOR", "DEPTH_SENSOR"],
    "SIMULATOR.HABITAT_SIM_V0.GPU_DEVICE_ID": int(os.environ.get("OBJNAV_TEST_GPU", -1)),
    "DATASET.TYPE": "R2RVLN-v1",
    **{f"SIMULATOR.RGB_SENSOR.{side}": 224 for side in ("WIDTH", "HEIGHT")},
    **{f"SIMULATOR.DEPTH_SENSOR.{side}": 256 for side in ("WIDTH", "HEIGHT")},
}


def config_for(*overrides):
    root = sys.argv[2]
    if IS_OLD:
        data = {"DATASET.DATA_PATH": root + "/datasets/vlnce/reference/val/val.json.gz"}
        settings = {**R2R, **data, "DATASET.SCENES_DIR": root + "/scene_datasets"}
        return habitat.get_config(opts=[*(part for pair in settings.items() for part in pair), *sys.argv[3:]])
    own = [
        f"dataset.data_path='{root}/datasets/objectnav/reference/v1/{{split}}/{{split}}.json.gz'",
        "dataset.split=val",
        f"dataset.scenes_dir='{root}/scene_datasets'",
        f"simulator.habitat_sim_v0.gpu_device_id={os.environ.get('OBJNAV_TEST_GPU', -1)}",
        "environment.iterator_options.shuffle=False",
    ]
    overrides = [f"habitat.{each}" for each in (*own, *overrides, *sys.argv[3:])]
    return habitat.get_config("benchmark/nav/objectnav/objectnav_hm3d.yaml", overrides)


def tell(env, actions):
    episode = env.current_episode
    key = [Path(episode.scene_id).stem, str(episode.episode_id)]
    print(
        json.dumps({"key": key, "actions": actions, "metrics": env.get_metrics()}, default=float), flush=True
    )


def goal_of(env):
    goals = env.current_episode.goals
    views = [view.agent_state.position for goal in goals for view in getattr(goal, "view_points", ())]
    here = env.sim.get_agent_state().position
    return min(views or [goals[0].position], key=lambda point: env.sim.geodesic_distance(here, point))


def follow(env):
    follower, goal = ShortestPathFollower(env.sim, 0.1, False), goal_of(env)
    while not env.episode_over:
        env.step(follower.get_next_action(goal))


def wander(chance, step):
    """Answers in each of habitat's forms."""
    index = STOP if step == 30 else chance.choice([FORWARD] * 4 + [LEFT, RIGHT] + ([] if IS_OLD else [4, 5]))
    name = ("stop", "move_forward", "turn_left", "turn_right", "look_up", "look_down")[index]
    name = name.upper() if IS_OLD else name
    return index, (index, np.int64(index), name, {"action": index}, {"action": name, "action_args": None})[
        step % 5
    ]


def plain():
    """Its actions follow the global generator and the pixels, so that a change to either would show."""
    random.seed(7)
    with habitat.Env(config_for()) as env:
        for _ in range(int(os.environ.get("EPISODES", len(env.episodes)))):
            observations, actions = env.reset(), []
            while not env.episode_over:
                chance = random.Random(random.random() + int(observations["rgb"][::40, ::40].sum()))
                index, action = wander(chance, len(actions))
                actions.append(index)
                observations = env.step(action)
            tell(env, actions)


def benchmark():
    class Wanderer(habitat.Agent):
        def reset(self):
            self.chance, self.steps = random.Random(0), -1

        def act(self, observations):
            self.steps += 1
            return wander(self.chance, self.steps)[1]

    config = config_for()
    habitat.core.benchmark.get_config = lambda _: config  # it takes only a file's name
    print(json.dumps(habitat.Benchmark().evaluate(Wanderer(), 3)))


def vector():
    """Each of two workers ends three episodes, and begins a fourth by itself."""
    from habitat.gym import make_gym_from_config

    configs = [(config_for(f"dataset.content_scenes=[{scene}]"),) for scene in ("flat", "scan")]
    with habitat.VectorEnv(make_gym_from_config, configs) as envs:
        envs.reset()
        for action in [FORWARD, LEFT, FORWARD, STOP] * 3:
            envs.step([action] * 2)


def turn_freely(env, radians):
    state = env.sim.get_agent_state()
    env.sim.set_agent_state(
        state.position, state.rotation * quat_from_angle_axis(radians, np.array([0, 1, 0]))
    )


def waypoints():
    """As VLN-CE's waypoint methods do: turn by any angle, walk without observing, and step only to stop."""
    chance = random.Random(int(os.environ.get("SEED", 0)))
    with habitat.Env(config_for()) as env:
        for _ in env.episodes:
            env.reset()
            for _ in range(12):
                state = env.sim.get_agent_state()
                env.sim.get_observations_at(state.position + 1, state.rotation)
                turn_freely(env, chance.uniform(0, 2 * math.pi))
                for _ in range(chance.randint(1, 10)):
                    env.sim.agents[0].act(FORWARD)
            turn_freely(env, 1)
            env.step(STOP)
            tell(env, [])


@habitat.registry.register_task_action
class SimulatorMove(SimulatorTaskAction):
    def step(self, *_, move, **__):
        return self._sim.step(move)


def trouble():
    """One kind in each of flat's episodes."""
    with habitat.Env(config_for("dataset.content_scenes=[flat]")) as env:

        def begin(index):
            env.current_episode = episodes[index]
            env.reset()

        episodes = sorted(env.episodes, key=lambda episode: int(episode.episode_id))
        begin(0)  # a look at the observations' shapes
        begin(0), follow(env)
        begin(1)
        begin(2), env.step(FORWARD)
        begin(3), env.step(STOP)
        begin(4), env.sim.set_agent_state(goal_of(env), [0, 0, 0, 1]), env.step(STOP)
        begin(5), env.sim.step(LEFT), env.get_metrics(), env.step(STOP)
        begin(2), follow(env)
        begin(3), follow(env)
        env.task.actions["own"] = SimulatorMove(config=None, sim=env.sim)
        moves = env.sim.agents[0].agent_config.action_space
        moves.update(about=ActionSpec("turn_right", ActuationSpec(60.0)))
        moves.update(aside=ActionSpec("move_left", ActuationSpec(0.25)))
        begin(6), env.step({"action": "own", "action_args": {"move": "about"}}), env.step(STOP)
        begin(7), env.step({"action": "own", "action_args": {"move": "aside"}}), env.step(STOP)
        begin(8), turn_freely(env, 0.1), env.step(STOP)


def killed():
    """Ends two episodes, and dies in the third with all its process group."""
    with habitat.Env(config_for()) as env:
        for _ in range(2):
            env.reset(), env.step(FORWARD), env.step(STOP)
        env.reset(), env.step(FORWARD)
        os.killpg(0, signal.SIGKILL)


def senses():
    """What a stock agent is given after three steps of its first episode."""
    with habitat.Env(config_for()) as env:
        env.reset()
        observations = [env.step(action) for action in (LEFT, FORWARD, RIGHT)][-1]
        np.savez("senses", **{name: value for name, value in observations.items() if name != "instruction"})
        tell(env, [])


def other_navmesh():
    with habitat.Env(config_for()) as env:
        env.reset()
        settings = env.sim.pathfinder.nav_mesh_settings
        settings.agent_max_climb, settings.edge_max_error = 0.4, 0.5
        env.sim.recompute_navmesh(env.sim.pathfinder, settings)
        follow(env)


class OwnSensor(habitat.Sensor):
    def _get_uuid(self, *_, **__):
        return "own"

    def _get_sensor_type(self, *_, **__):
        return habitat.SensorTypes.TENSOR

    def _get_observation_space(self, *_, **__):
        return None

    def get_observation(self, *_, episode, task, **__):
        reads, is_new = os.environ["READS"], getattr(self, "episode", None) is not episode
        self.episode = episode
        if reads == "position" or (reads == "at_reset" and is_new):
            return episode.goals[0].position
        if reads == "distance":
            return task.measurements.measures["distance_to_goal"].get_metric()
        return len(episode.goals)


def own_sensor():
    with habitat.Env(config_for()) as env:
        env.task.sensor_suite.sensors["own"] = OwnSensor(config=None)
        for _ in range(2):
            env.reset(), env.step(FORWARD), env.step(STOP)


def along_the_path():
    """Jumps from corner to corner of the shortest path, and then resets."""
    with habitat.Env(config_for()) as env:
        for _ in range(4):
            env.reset()
            state = env.sim.get_agent_state()
            for corner in env.sim.get_straight_shortest_path_points(state.position, goal_of(env))[1:]:
                env.sim.set_agent_state(corner, state.rotation)


def bumping():
    """Walks into walls at many angles."""
    chance, cameras = random.Random(0), "simulator.agents.main_agent.sim_sensors"
    small = [f"{cameras}.{kind}_sensor.{side}=8" for kind in ("rgb", "depth") for side in ("width", "height")]
    with habitat.Env(
        config_for("simulator.turn_angle=13", "environment.max_episode_steps=300", *small)
    ) as env:
        for _ in env.episodes:
            env.reset()
            while not env.episode_over:
                env.step(chance.choice([FORWARD] * 4 + [LEFT] * 3 + [RIGHT]))


def without_journal():
    Path(os.environ["OBJNAV_JOURNAL"]).rmdir()
    plain()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
