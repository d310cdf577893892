"""Agents that were written for `habitat.Benchmark`."""

from __future__ import annotations

import inspect
from typing import Any, Mapping, Sequence

import numpy as np

from objnav.agents.interface import Agent, Briefing, Decision
from objnav.agents.notes import Notes
from objnav.agents.observation import Observation
from objnav.errors import unknown_name
from objnav.tasks import NORMALIZED


def has_habitat_style(agent: Any) -> bool:
    return not inspect.signature(agent.reset).parameters


class HabitatStyle(Agent):
    """Gives one the dict of habitat's stock sensors, and takes its answer in any of habitat's forms."""

    def __init__(self, agent: Any, instruction_tokens: Sequence[Any]) -> None:
        self._agent, self._tokens = agent, instruction_tokens
        self.depth_units = getattr(agent, "depth_units", None) or NORMALIZED

    def reset(self, episode: Briefing) -> None:
        self._episode = episode
        self._actions = {action.habitat_name: action for action in episode.task.actions}
        if isinstance(getattr(self._agent, "notes", None), Notes):  # it has no other way to the episode's
            self._agent.notes = episode.notes
        self._agent.reset()

    def act(self, observation: Observation) -> Decision:
        observations = {
            "rgb": observation.rgb,
            "depth": observation.depth[..., None],
            "gps": np.array(observation.gps, np.float32),
            "compass": np.array([observation.compass], np.float32),
            **self._goal(),
        }
        answer: Any = self._agent.act(observations)
        while isinstance(answer, Mapping) and "action" in answer:
            answer = answer["action"]
        if isinstance(answer, str) and answer.lower() not in self._actions:
            raise unknown_name("action", answer, self._actions)
        decision: Decision = self._actions[answer.lower()] if isinstance(answer, str) else answer
        return decision

    def _goal(self) -> dict[str, Any]:
        episode = self._episode
        if episode.instruction is not None:
            return {"instruction": {"text": episode.instruction, "tokens": list(self._tokens)}}
        return {"objectgoal": np.array([episode.category_id], np.int64)}
