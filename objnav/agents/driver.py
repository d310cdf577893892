"""Executes an agent's decisions in one episode, for `eval` and for a user's own loop."""

from __future__ import annotations

import math

from objnav.agents.briefing import Briefing
from objnav.agents.interface import Decision, TurnAndWalk, Waypoint
from objnav.agents.observation import Observation
from objnav.agents.player import AgentLog
from objnav.agents.readings import Readings
from objnav.benchmarks.tasks import Goal
from objnav.core.errors import InputError
from objnav.core.geometry import ahead
from objnav.core.labels import Aid
from objnav.serving.client import Client, Step
from objnav.serving.client.client import Wanted

MAX_IDLE_DECISIONS = 100


class EpisodeDriver:
    def __init__(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        self._client, self._episode, self._agent_log = client, episode, agent_log
        self._goals: dict[int, Goal] = {}
        self._idle = 0
        self.done = False
        self._observe_after(None)

    def look(self) -> None:
        """Fetch the whole observation now, so that the agent does not wait for it later."""
        self._readings.fetch(("rgb", "depth"))

    def execute(self, decision: Decision, *, observe: bool = False) -> Step:
        steps_before = self.observation.step_count
        # An agent mostly reads what it read last time, so that is fetched together with the step.
        step = self._step(decision, observe=observe or self._readings.names_read)
        self._readings.expire()
        self._agent_log.notebook.step = step.step_count
        self._observe_after(step)
        self.done = step.done
        self._idle = 0 if step.step_count > steps_before else self._idle + 1
        if self._idle == MAX_IDLE_DECISIONS:
            raise InputError(
                f"The agent gave {self._idle} waypoints in a row that it had already reached or could not "
                "reach. When `step_count` stops growing, choose another waypoint or return STOP."
            )
        return step

    def _observe_after(self, step: Step | None) -> None:
        self._readings = Readings(self._client, self._agent_log.note_aid, step, self._goals)
        step_count, collided = (step.step_count, step.collided) if step else (0, False)
        self.observation = Observation(self._episode, self._readings, step_count, collided)

    def _turn_and_walk(self, move: TurnAndWalk, observe: Wanted) -> Step:
        task = self._episode.task
        if task.free_moves and move.angle == move.distance == 0:
            return self._client.step(task.closing_action, observe=observe)
        if task.free_moves:
            return self._client.step_free(move.angle, move.distance, observe=observe)
        if task.definition.has_free_turns:
            return self._client.step_hightolow(move.angle, move.distance, observe=observe)
        raise InputError(
            "TurnAndWalk is for VLN-CE, or for --set free_moves=true. In this task the agent cannot turn by "
            "a free angle, so return an Action or a Waypoint."
        )

    def _step(self, decision: Decision, *, observe: Wanted) -> Step:
        client = self._client
        if isinstance(decision, TurnAndWalk):
            return self._turn_and_walk(decision, observe)
        if not isinstance(decision, Waypoint):
            return client.step(decision, observe=observe)
        point = [float(value) for value in decision.point]
        if len(point) == 2:
            point = list(self._world_point(*point))
        step = client.step_pose(
            point, goal_radius=decision.radius, max_nav_steps=decision.max_steps, observe=observe
        )
        self._agent_log.note_aid(Aid.FOLLOWER.value)
        return step

    def _world_point(self, forward: float, right: float) -> tuple[float, float, float]:
        """Convert gps coordinates to a point in the world, at the agent's height."""
        now = self._client.observe(["pose"])
        start_heading = now.pose.heading - now.compass
        abreast = ahead(now.pose.position, start_heading, forward - now.gps[0])
        return ahead(abreast, start_heading - math.pi / 2, right - now.gps[1])
