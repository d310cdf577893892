"""Carrying out an agent's decisions in one episode, whoever has the loop."""

from __future__ import annotations

import copy
import math
import weakref

from objnav.agents.interface import Briefing, Decision, TurnAndWalk, Waypoint
from objnav.agents.observation import Observation
from objnav.agents.player import AgentLog
from objnav.caveats import Aid
from objnav.client import Client, Step
from objnav.client.client import Wanted
from objnav.errors import InputError
from objnav.geometry import ahead

MAX_IDLE_DECISIONS = 100


class Pilot:
    def __init__(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        self._client, self._note_aid, self._notebook = client, agent_log.note_aid, agent_log.notebook
        self._idle = 0
        self.observation = Observation(client, episode, None, self._note_aid)
        self.done = False

    def look(self) -> None:
        """Fetch the whole view now, so that nobody waits for it later."""
        self.observation._fetch(("rgb", "depth"))

    def carry_out(self, decision: Decision, *, observe: bool = False) -> Step:
        self._complete_if_kept()
        before = self.observation
        # An agent reads what it read last time, so that comes with the step.
        step = self._step(decision, observe=observe or before._were_read)
        before._expire()
        self._notebook.step = step.step_count
        self.observation = Observation(self._client, before.episode, step, self._note_aid)
        self.done = step.done
        self._idle = 0 if step.step_count > before.step_count else self._idle + 1
        if self._idle == MAX_IDLE_DECISIONS:
            raise InputError(
                f"The agent gave {self._idle} waypoints in a row that it had reached or could not reach. "
                "When `step_count` stops growing, choose another or answer STOP."
            )
        return step

    def _complete_if_kept(self) -> None:
        """An observation outlives the pilot's hold on it only if the agent has kept it."""
        handed_out = weakref.ref(self.observation)
        self.observation = copy.copy(self.observation)
        if kept := handed_out():
            self.observation = kept
            kept._complete_view()

    def _step(self, decision: Decision, *, observe: Wanted) -> Step:
        client = self._client
        if isinstance(decision, TurnAndWalk):
            if not self.observation.episode.task.definition.has_free_turns:
                raise InputError(
                    "TurnAndWalk is for VLN-CE. In this task the agent cannot turn by a free angle, "
                    "so answer with an Action or a Waypoint."
                )
            return client.step_hightolow(decision.angle, decision.distance, observe=observe)
        if not isinstance(decision, Waypoint):
            return client.step(decision, observe=observe)
        point = [float(value) for value in decision.point]
        if len(point) == 2:
            point = list(self._world_point(*point))
        step = client.step_pose(
            point, goal_radius=decision.radius, max_nav_steps=decision.max_steps, observe=observe
        )
        self._note_aid(Aid.FOLLOWER.value)
        return step

    def _world_point(self, forward: float, right: float) -> tuple[float, float, float]:
        """The point at these gps coordinates, on the agent's floor."""
        now = self._client.observe(["pose"])
        start_heading = now.pose.heading - now.compass
        abreast = ahead(now.pose.position, start_heading, forward - now.gps[0])
        return ahead(abreast, start_heading - math.pi / 2, right - now.gps[1])
