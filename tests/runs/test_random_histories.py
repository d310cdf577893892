"""Runs that are interrupted, resumed, retried and extended at random, through every way of running an agent.

No finished episode is lost, and the score either equals an uninterrupted run's or carries a label.
"""

import contextlib
import logging
import random
from collections import Counter
from pathlib import Path

import pytest

from objnav import Action, Agent, LocalServer, NavigationEnv, ObjnavError, evaluate, open_run, read_run
from objnav.analysis.verification.verify import verify
from objnav.runs.reader import load_run

EPISODES = 6
COMMANDS = 7  # at most, before the one that is left to finish


class Fate:
    """Decides what befalls each attempt. The agent knows the way, and wins unless it is stopped or lost."""

    def __init__(self, ways, lost_for):
        self.ways = ways
        self.lost_for = Counter(lost_for)  # so many more attempts at an episode end in the agent's error
        self.steps_to_interruption = None

    def action(self, episode_id, step):
        if self.steps_to_interruption is not None:
            self.steps_to_interruption -= 1
            if self.steps_to_interruption < 0:
                raise KeyboardInterrupt
        if step == 2 and self.lost_for[episode_id] > 0:
            self.lost_for[episode_id] -= 1
            raise LookupError("I am lost")
        return self.ways[episode_id][step]


class Fated(Agent):
    def __init__(self, fate):
        self.fate = fate

    def act(self, observation):
        return self.fate.action(observation.episode.episode_id, observation.step_count)


def through_eval(fate, url, folder, catches_errors, **options):
    evaluate(Fated(fate), servers=[url], out=folder, **options)


def through_open_run(fate, url, folder, catches_errors, **options):
    with open_run(folder, server=url, **options) as run:
        for episode in run:
            with contextlib.suppress(*[LookupError] if catches_errors else []):
                while not episode.done:
                    episode.step(fate.action(episode.episode_id, episode.observation.step_count))


def through_gymnasium(fate, url, folder, catches_errors, **options):
    with NavigationEnv(url, out=folder, **options) as env:
        while env.run.remaining:
            episode_id, step, is_over = env.reset()[1]["episode_id"], 0, False
            with contextlib.suppress(*[LookupError] if catches_errors else []):
                while not is_over:
                    is_over = any(env.step(fate.action(episode_id, step))[2:4])
                    step += 1


@pytest.fixture(scope="module")
def url(_own_environment):
    tiny = dict.fromkeys(("rgb_width", "rgb_height", "depth_width", "depth_height"), 16)
    with LocalServer("sample", backend="embedded", overrides=tiny) as server:
        yield server.url


@pytest.fixture(scope="module")
def ways(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    evaluate("oracle", servers=[url], limit=EPISODES, out=folder)
    return {record.episode_id: list(map(Action, record.actions)) for record in read_run(folder).episodes}


def finished(folder):
    if not Path(folder, "run.json").exists():
        return {}
    return {record.key: record for record in load_run(folder).episodes() if record.status == "ok"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("play", [through_eval, through_open_run, through_gymnasium])
def test_no_history_loses_work_or_hides_a_second_chance(play, seed, url, ways, tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    chance = random.Random(f"{play.__name__} {seed}")
    is_ever_lost = seed % 2 == 1
    lost_for = {name: chance.randint(1, 2) for name in chance.sample(sorted(ways), 2)} if is_ever_lost else {}
    play(Fate(ways, lost_for), url, tmp_path / "whole", True, limit=EPISODES)
    uninterrupted = load_run(tmp_path / "whole").summary
    assert uninterrupted["metrics"]["success"] == (EPISODES - len(lost_for)) / EPISODES

    fate, folder, limit, kept = Fate(ways, lost_for), tmp_path / "run", chance.randint(1, 3), {}
    for number in range(COMMANDS + 1):
        is_last = number == COMMANDS
        limit = EPISODES if is_last else min(EPISODES, limit + chance.choice([0, 0, 1, 2]))
        fate.steps_to_interruption = None if is_last else chance.choice([None, chance.randrange(60)])
        catches_errors = is_last or chance.random() < 0.5
        with contextlib.suppress(KeyboardInterrupt, LookupError, ObjnavError):
            play(fate, url, folder, catches_errors, limit=limit, retry_errors=chance.random() < 0.4)
        now = finished(folder)
        assert {key: now.get(key) for key in kept} == kept
        kept = now
        assert verify(load_run(folder)).faults == []

    summary = load_run(folder).stored_summary()
    assert summary["complete"]
    if not is_ever_lost:
        assert summary == uninterrupted
    elif summary["metrics"] != uninterrupted["metrics"]:
        (label,) = (label for label in summary["labels"] if label.startswith("retried episodes"))
        scores = uninterrupted["metrics"]
        assert label.endswith(
            f"first attempts give success {scores['success']:.1%} and SPL {scores['spl']:.1%}"
        )
