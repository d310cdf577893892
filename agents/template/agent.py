"""An agent to start from. docs/guides/shared-host.md explains how to run it."""

from __future__ import annotations

from objnav import Action, Agent, Briefing, Observation


class MyAgent(Agent):
    def __init__(self, steps: int = 50) -> None:
        """Load models here. Whatever is downloaded into ~/.cache stays in the host's weights/ folder."""
        self.steps = steps

    def reset(self, episode: Briefing) -> None:
        self.goal = episode.object_category

    def act(self, observation: Observation) -> Action:
        if observation.step_count >= self.steps:
            return Action.STOP
        return Action.LEFT if observation.collided else Action.FORWARD
