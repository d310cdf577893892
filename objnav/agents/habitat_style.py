"""Agents that were written for `habitat.Benchmark`."""

from __future__ import annotations

import inspect
from typing import Any, Mapping

import numpy as np

from objnav.agents.briefing import Briefing
from objnav.agents.interface import Agent, Decision
from objnav.agents.notes import Notes
from objnav.agents.observation import Observation
from objnav.benchmarks.tasks import NORMALIZED, Action
from objnav.core.errors import unknown_name


def has_habitat_style(agent: Any) -> bool:
    return not inspect.signature(agent.reset).parameters


class HabitatStyle(Agent):
    """Gives a habitat-style agent habitat's dict of sensors, and accepts habitat's forms of action."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self.depth_units = getattr(agent, "depth_units", None) or NORMALIZED

    def reset(self, episode: Briefing) -> None:
        self._actions = {
            action.habitat_name if isinstance(action, Action) else action.name.lower(): action
            for action in episode.task.actions
        }
        if isinstance(getattr(self._agent, "notes", None), Notes):  # it has no other way to the episode's
            self._agent.notes = episode.notes
        self._agent.reset()

    def act(self, observation: Observation) -> Decision:
        observations = {
            "rgb": observation.rgb,
            "depth": observation.depth[..., None],
            "gps": np.array(observation.gps, np.float32),
            "compass": np.array([observation.compass], np.float32),
            **observation.episode.task.definition.habitat_observations(observation.goal),
        }
        answer: Any = self._agent.act(observations)
        while isinstance(answer, Mapping) and "action" in answer:
            answer = answer["action"]
        if isinstance(answer, str) and answer.lower() not in self._actions:
            raise unknown_name("action", answer, self._actions)
        decision: Decision = self._actions[answer.lower()] if isinstance(answer, str) else answer
        return decision
