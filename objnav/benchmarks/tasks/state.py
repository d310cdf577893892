"""The state of an episode, as a task's rules and its metrics read it."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from objnav.benchmarks.tasks.goals import Goal, Target
from objnav.benchmarks.tasks.settings import TaskSettings
from objnav.core.geometry import Vec3


class Progress(NamedTuple):
    """How far an episode has got. It follows from the actions alone, so it needs no simulator."""

    settings: TaskSettings
    goal_count: int
    goals_closed: int = 0
    steps: int = 0
    goal_steps: int = 0  # since the current goal opened
    terminated: bool = False  # by the task's rules, and not by the step budget

    @property
    def truncated(self) -> bool:
        return not self.terminated and self.steps >= self.settings.max_steps

    @property
    def done(self) -> bool:
        return self.terminated or self.steps >= self.settings.max_steps


class LegState:
    """The part of an episode that belongs to one goal.

    A distance is geodesic. It is infinite if there is no path, or if the goal has not opened.
    """

    def __init__(self, goal: Goal, target: Target, success_radius: float) -> None:
        self.goal, self.target, self._success_radius = goal, target, success_radius
        self.first_action: int | None = None  # None until the goal opens
        self.start_position: Vec3 | None = None
        self.end_position: Vec3 | None = None
        self.steps = 0
        self.length = 0.0  # metres walked
        self.closed = False
        self.start_distance = self.closest_distance = self.distance = math.inf

    @property
    def success(self) -> bool:
        return self.closed and self.distance < self._success_radius

    @property
    def efficiency(self) -> float:
        """The shortest path's length over the walked length, at most 1."""
        return self.start_distance / max(self.start_distance, self.length)

    @property
    def spl(self) -> float:
        return self.efficiency if self.success else 0.0


class EpisodeState:
    """An episode so far, which is all that a metric may read."""

    def __init__(
        self, settings: TaskSettings, goals: Sequence[Goal], targets: Sequence[Target], start: Vec3
    ) -> None:
        self.settings = settings
        self.legs = [LegState(goal, target, settings.success_radius) for goal, target in zip(goals, targets)]
        self.leg = self.legs[0]  # the latest to have opened
        self.actions: list[int] = []
        self.collisions: list[int] = []  # indices of actions
        self.path = [start]  # and the end of each move
        self.length = 0.0

    @property
    def success(self) -> bool:
        return all(leg.success for leg in self.legs)

    def open_leg(self, index: int, distance: float) -> None:
        leg = self.leg = self.legs[index]
        leg.first_action = len(self.actions)
        leg.start_position = leg.end_position = self.path[-1]
        leg.start_distance = leg.closest_distance = leg.distance = distance

    def add_step(self, action: int, collided: bool, position: Vec3, distance: float) -> None:
        leg = self.leg
        if collided:
            self.collisions.append(len(self.actions))
        self.actions.append(action)
        if position != self.path[-1]:
            moved = math.dist(position, self.path[-1])
            self.length += moved
            leg.length += moved
            leg.end_position = position
            self.path.append(position)
        leg.steps += 1
        leg.distance = distance
        leg.closest_distance = min(leg.closest_distance, distance)
