"""An agent for PointNav that uses only the task's own sensors."""

from __future__ import annotations

import math

from objnav import Action, Agent, Observation


class Beeliner(Agent):
    """Heads straight for the goal, so any wall stops it."""

    def act(self, observation: Observation) -> Action:
        task = observation.episode.task
        if observation.beeline < task.success_radius:
            return Action.STOP
        if abs(observation.bearing) < math.radians(task.turn_angle):
            return Action.FORWARD
        return Action.LEFT if observation.bearing > 0 else Action.RIGHT
