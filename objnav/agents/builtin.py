"""The built-in oracle and random agents, which give an upper and a lower bound for scores."""

from __future__ import annotations

import random

from objnav.agents.briefing import Briefing
from objnav.agents.interface import Agent
from objnav.agents.observation import Observation
from objnav.benchmarks.tasks import Action

_STOP_CHANCE = 0.01


class OracleAgent(Agent):
    """Follows the server's planner, which knows the goal and the navmesh."""

    def act(self, observation: Observation) -> int:
        return observation.oracle_action()


class RandomAgent(Agent):
    """Takes random actions, mostly FORWARD, and stops after 100 steps on average."""

    def reset(self, episode: Briefing) -> None:
        self._random = random.Random(episode.seed)

    def act(self, observation: Observation) -> int:
        if self._random.random() < _STOP_CHANCE:
            return observation.episode.task.closing_action
        return self._random.choices([Action.FORWARD, Action.LEFT, Action.RIGHT], weights=[3, 1, 1])[0]
