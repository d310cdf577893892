"""Evaluations that use habitat-sim alone, and know nothing of objnav. Run in habitat's interpreter:

python their_simulator.py SCENARIO DATA_ROOT
"""

import contextlib
import gzip
import json
import math
import os
import random
import signal
import sys
import time
from pathlib import Path

import habitat_sim
import magnum
import numpy as np
from habitat_sim.utils.common import quat_from_angle_axis

ROOT = Path(sys.argv[2])
UP = np.array([0, 1, 0])
HEAD = magnum.Vector3(0, 1.2, 0)


def read_episodes():
    """Returns the first episodes of the flat, each with its viewpoints."""
    with gzip.open(ROOT / "datasets/objectnav/reference/v1/val/content/flat.json.gz", "rt") as file:
        document = json.load(file)
    for episode in document["episodes"]:
        goals = document["goals_by_category"][f"flat.glb_{episode['object_category']}"]
        episode["views"] = [view["agent_state"]["position"] for goal in goals for view in goal["view_points"]]
    return document["episodes"]


def open_simulator(episode, agents=1):
    config = habitat_sim.SimulatorConfiguration()
    config.scene_id = str(ROOT / "scene_datasets/reference/flat/flat.glb")
    config.gpu_device_id = int(os.environ.get("OBJNAV_TEST_GPU", -1))
    configs = []
    for number in range(agents):
        camera = getattr(habitat_sim, "CameraSensorSpec", habitat_sim.SensorSpec)()
        camera.uuid, camera.resolution, camera.position = f"camera_{number}", [24, 32], HEAD
        configs.append(habitat_sim.AgentConfiguration(sensor_specifications=[camera]))
    sim = habitat_sim.Simulator(habitat_sim.Configuration(config, configs))
    place(sim, episode["start_position"], episode["start_rotation"])
    return sim


def place(sim, position, rotation, agent=0):
    sim.get_agent(agent).set_state(habitat_sim.AgentState(np.array(position, np.float32), rotation))
    sim.get_sensor_observations(agent)


def shortest_path(sim, episode):
    path = habitat_sim.MultiGoalShortestPath()
    path.requested_start = sim.get_agent(0).get_state().position
    path.requested_ends = np.array(episode["views"], np.float32)
    sim.pathfinder.find_path(path)
    return path


def stride(sim, heading, metres):
    """Face a heading, and walk in ten parts that slide along walls."""
    position = np.array(sim.get_agent(0).get_state().position, np.float32)
    part = np.array([-math.sin(heading), 0, -math.cos(heading)], np.float32) * np.float32(metres / 10)
    for _ in range(10):
        position = np.array(sim.pathfinder.try_step(position, position + part), np.float32)
    place(sim, position, quat_from_angle_axis(heading, UP))


def walk_to_goal(sim, episode, between=lambda: None):
    for corner in shortest_path(sim, episode).points[1:]:
        between()
        x, _, z = np.array(corner) - sim.get_agent(0).get_state().position
        stride(sim, math.atan2(-x, -z), math.hypot(x, z))


def tell(sim, episode):
    told = {"id": str(episode["episode_id"]), "distance": shortest_path(sim, episode).geodesic_distance}
    print("TOLD", json.dumps(told), flush=True)


def strides():
    """A new simulator for each episode. Every second episode is a random walk."""
    for episode in read_episodes():
        sim, chance = open_simulator(episode), random.Random(episode["episode_id"])
        if int(episode["episode_id"]) % 2:
            for _ in range(20):
                stride(sim, chance.uniform(0, math.tau), chance.uniform(0.5, 1.7))
        else:
            walk_to_goal(sim, episode)
        if os.environ.get("DIE_IN") == str(episode["episode_id"]):
            os.killpg(0, signal.SIGKILL)
        tell(sim, episode)
        sim.close()


def actions():
    """One simulator, with its own discrete actions and a reset between the episodes."""
    episodes = read_episodes()[:3]
    sim = open_simulator(episodes[0])
    for episode in episodes:
        sim.reset()
        place(sim, episode["start_position"], episode["start_rotation"])
        for action in ["move_forward", "turn_left", "move_forward", "move_forward", "turn_right"]:
            sim.step(action)
        tell(sim, episode)


def looking():
    """Walks to the goal four times: plainly, and with each of three ways of looking around."""
    episodes = read_episodes()[:4]
    sim = open_simulator(episodes[0], agents=2)

    def with_another_agent():
        place(sim, episodes[3]["start_position"], episodes[3]["start_rotation"], agent=1)

    def away_and_back():
        state = sim.get_agent(0).get_state()
        for offset in ([0, 2, 0], [30, 0, 0]):
            place(sim, state.position + offset, state.rotation)
        place(sim, state.position, state.rotation)

    def around():
        for _ in range(11):
            state = sim.get_agent(0).get_state()
            place(sim, state.position, state.rotation * quat_from_angle_axis(-0.167 * math.pi, UP))

    for episode, look in zip(episodes, (lambda: None, with_another_agent, away_and_back, around)):
        place(sim, episode["start_position"], episode["start_rotation"])
        print("CORNERS", len(shortest_path(sim, episode).points) - 1)
        walk_to_goal(sim, episode, look)
    sim.close()


def strangers():
    """Plays one episode properly, one facing the wrong way, and one that is in no split."""
    first, second = read_episodes()[:2]
    elsewhere = {**second, "start_position": second["views"][0]}
    for episode in (first, {**second, "start_rotation": quat_from_angle_axis(0.123, UP)}, elsewhere):
        sim = open_simulator(episode)
        sim.step("move_forward")
        sim.close()


def indexed():
    """Takes a fixed number of episodes by index, and ends each with a picture from above."""
    episodes = read_episodes()
    sim = open_simulator(episodes[0])
    for index in range(10):
        episode = episodes[index]
        place(sim, episode["start_position"], episode["start_rotation"])
        walk_to_goal(sim, episode)
        place(sim, [5, 8, 5], episode["start_rotation"])


def catching_ctrl_c():
    sim = open_simulator(read_episodes()[0])
    sim.step("move_forward")
    with contextlib.suppress(KeyboardInterrupt):
        os.killpg(0, signal.SIGINT)
        time.sleep(60)
    time.sleep(0.5)  # it saves its results
    sim.close()


def exiting_at_once():
    open_simulator(read_episodes()[0]).step("move_forward")
    if os.environ["HOW"] == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(0)


def crashing():
    first, second = read_episodes()[:2]
    with open_simulator(first) as sim:
        sim.step("move_forward")
        place(sim, second["start_position"], second["start_rotation"])
        sim.step("move_forward")
        raise RuntimeError("the model has failed")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
