"""Playing one seated episode to its end."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Protocol

from objnav.agents.interface import Agent, Briefing, Decision, TurnAndWalk, Waypoint
from objnav.agents.observation import Observation, read_bearings
from objnav.client.client import Client
from objnav.client.results import Step
from objnav.errors import InputError
from objnav.geometry import ahead

MAX_IDLE_DECISIONS = 100


@dataclass
class Notes:
    """What only the agent's side knows of an episode. It is filled as play goes, so it survives an error."""

    aids: set[str] = field(default_factory=set)  # `Aid` values that the server cannot see
    counters: Counter[str] = field(default_factory=Counter)  # such as tokens, and replies not understood
    transcript: list[dict[str, Any]] = field(default_factory=list)  # one entry of plain JSON per model call
    deviations: dict[str, Any] = field(default_factory=dict)  # what the agent made non-standard


class Driver(Protocol):
    """Anything that can play: a class agent, or a graph."""

    def play(self, client: Client, episode: Briefing, notes: Notes) -> None:
        """Play the episode that `client` has just selected. The caller reads the metrics afterwards."""


class AgentDriver:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def play(self, client: Client, episode: Briefing, notes: Notes) -> None:
        client.depth_units = getattr(self.agent, "depth_units", None)
        self.agent.reset(episode)
        step: Step | None = None
        idle = 0
        while step is None or not step.done:
            observation = Observation(client, step, notes.aids)
            decision = self.agent.act(observation)
            # An agent that looked will look again, so its next view comes with the step.
            step = _carry_out(client, decision, observe=observation._expire())
            idle = 0 if step.step_count > observation.step_count else idle + 1
            if idle == MAX_IDLE_DECISIONS:
                raise InputError(
                    f"The agent gave {idle} waypoints in a row that it had reached or could not reach. "
                    "When `step_count` stops growing, choose another or answer STOP."
                )


def _carry_out(client: Client, decision: Decision, *, observe: bool) -> Step:
    if isinstance(decision, TurnAndWalk):
        return client.step_hightolow(decision.angle, decision.distance, observe=observe)
    if not isinstance(decision, Waypoint):
        return client.step(decision, observe=observe)
    point = [float(value) for value in decision.point]
    if len(point) == 2:
        point = list(_world_point(client, *point))
    return client.step_pose(
        point, goal_radius=decision.radius, max_nav_steps=decision.max_steps, observe=observe
    )


def _world_point(client: Client, forward: float, right: float) -> tuple[float, float, float]:
    """The point at these gps coordinates, on the agent's floor."""
    now = read_bearings(client)
    start_heading = now.pose.heading - now.compass
    abreast = ahead(now.pose.position, start_heading, forward - now.gps[0])
    return ahead(abreast, start_heading - math.pi / 2, right - now.gps[1])
