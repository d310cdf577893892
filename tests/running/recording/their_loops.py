"""The ways in which scripts loop over episodes. Run as their_code.py is.

Each episode that is played adds its key to the file `played`.
"""

import os
import signal
import sys
from pathlib import Path

import habitat
from their_code import FORWARD, IS_OLD, LEFT, STOP, config_for

TOTAL = 15 if IS_OLD else 30


def key_of(episode):
    return f"{Path(episode.scene_id).stem}/{episode.episode_id}"


def note(key):
    with Path("played").open("a") as file:
        print(key, file=file)


def play(env):
    env.reset()
    key = key_of(env.current_episode)
    note(key)
    for action in [FORWARD, LEFT] * (1 + int(key[-1]) % 2):
        env.step(action)
    plays = Path("played").read_text().split()
    if os.environ.get("CRASH_IN") == key and plays.count(key) <= int(os.environ["CRASHES"]):
        raise RuntimeError("the model has failed")
    if os.environ.get("DIE_AFTER") == str(len(plays)):
        os.killpg(0, signal.SIGKILL)
    env.step(STOP)


def listed():
    with habitat.Env(config_for()) as env:
        for _ in env.episodes:
            play(env)
        print("TOTAL", len(env.episodes), "GPU", os.environ.get("CUDA_VISIBLE_DEVICES"))
        print("KEY", os.environ.get("MODEL_API_KEY"))


def counted():
    with habitat.Env(config_for()) as env:
        for _ in range(TOTAL):
            play(env)


def chosen():
    with habitat.Env(config_for()) as env:
        for episode in list(env.episodes):
            env.current_episode = episode
            play(env)


def indexed():
    with habitat.Env(config_for()) as env:
        for index in range(TOTAL):
            env.current_episode = env.episodes[index]
            play(env)


def by_scene():
    for scene in ("flat", "scan", "storeys"):
        with habitat.Env(config_for()) as env:
            env.episodes = [episode for episode in env.episodes if key_of(episode).startswith(scene)]
            for _ in env.episodes:
                play(env)


def sampled():
    with habitat.Env(config_for("environment.iterator_options.num_episode_sample=7")) as env:
        for _ in range(7):
            play(env)


def benchmark():
    class Stopper(habitat.Agent):
        def reset(self):
            note(key_of(evaluator._env.current_episode))

        def act(self, observations):
            return {"action": STOP}

    config = config_for()
    habitat.core.benchmark.get_config = lambda _: config  # it takes only a file's name
    evaluator = habitat.Benchmark()
    evaluator.evaluate(Stopper(), TOTAL)


def vector():
    """Two workers go on until each has ended all the episodes of its scene."""
    from habitat.gym import make_gym_from_config

    configs = [(config_for(f"dataset.content_scenes=[{scene}]"),) for scene in ("flat", "scan")]
    with habitat.VectorEnv(make_gym_from_config, configs) as envs:
        envs.reset()
        for action in [FORWARD, STOP] * 10:
            envs.step([action] * 2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
