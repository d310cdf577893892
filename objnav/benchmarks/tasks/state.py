"""The state of an episode, as a task's rules and its metrics read it."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from objnav.benchmarks.tasks.goals import Goal, Target
from objnav.benchmarks.tasks.settings import TaskSettings
from objnav.core.geometry import Vec3


class Progress(NamedTuple):
    """How far an episode has got. It follows from the actions alone, so it needs no simulator.

    Attributes:
        settings: The task's settings.
        goal_count: The number of goals in the episode.
        goals_closed: The number of goals that have been judged.
        steps: The number of steps taken.
        goal_steps: The number of steps taken since the current goal opened.
        terminated: Whether the episode ended by the task's rules, and not by the step budget.
    """

    settings: TaskSettings
    goal_count: int
    goals_closed: int = 0
    steps: int = 0
    goal_steps: int = 0
    terminated: bool = False

    @property
    def truncated(self) -> bool:
        """Whether the step budget ended the episode."""
        return not self.terminated and self.steps >= self.settings.max_steps

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self.terminated or self.steps >= self.settings.max_steps


class LegState:
    """The part of an episode that belongs to one goal.

    Distances are geodesic. A distance is infinite if there is no path, or if the goal has not opened.

    Attributes:
        goal: What the agent is told.
        target: Where the goal is.
        first_action: The index of the leg's first action, or None until the goal opens.
        start_position: Where the agent stood when the goal opened.
        end_position: Where the agent stands now, or stood when the goal closed.
        steps: The number of steps in the leg.
        length: The distance walked in the leg, in metres.
        closed: Whether the task's rules have closed the goal, as STOP does.
        start_distance: The distance to the goal when it opened.
        closest_distance: The smallest distance to the goal so far.
        distance: The distance to the goal now, or when it closed.
    """

    def __init__(self, goal: Goal, target: Target, settings: TaskSettings) -> None:
        self.goal, self.target, self._settings = goal, target, settings
        self.first_action: int | None = None
        self.start_position: Vec3 | None = None
        self.end_position: Vec3 | None = None
        self.steps = 0
        self.length = 0.0
        self.closed = False
        self.start_distance = self.closest_distance = self.distance = math.inf

    @property
    def is_judged(self) -> bool:
        """Whether the goal can count as reached: it has closed, or the settings do not require STOP."""
        return self.closed or not self._settings.stop_required

    @property
    def success(self) -> bool:
        """Whether the goal is judged, and is within the success radius."""
        return self.is_judged and self.distance < self._settings.success_radius

    @property
    def efficiency(self) -> float:
        """The shortest path's length divided by the walked length, at most 1."""
        return self.start_distance / max(self.start_distance, self.length)

    @property
    def spl(self) -> float:
        """The efficiency if the goal succeeded, and otherwise 0."""
        return self.efficiency if self.success else 0.0


class EpisodeState:
    """An episode so far. A metric is a function of this state.

    Attributes:
        settings: The task's settings.
        legs: One leg for each goal.
        leg: The leg that opened most recently.
        actions: The actions taken.
        collisions: The indices of the actions that collided.
        path: The start position, the position after each move, and the corners within a free move.
        positions: The path without those corners, as habitat's measures see it.
        length: The distance walked, in metres.
    """

    def __init__(
        self, settings: TaskSettings, goals: Sequence[Goal], targets: Sequence[Target], start: Vec3
    ) -> None:
        self.settings = settings
        self.legs = [LegState(goal, target, settings) for goal, target in zip(goals, targets)]
        self.leg = self.legs[0]
        self.actions: list[int] = []
        self.collisions: list[int] = []
        self.path = [start]
        self.positions = [start]
        self.length = 0.0

    @property
    def success(self) -> bool:
        """Whether every goal succeeded."""
        return all(leg.success for leg in self.legs)

    def open_leg(self, index: int, distance: float) -> None:
        """For objnav's own use: open a goal, at this distance from the agent."""
        leg = self.leg = self.legs[index]
        leg.first_action = len(self.actions)
        leg.start_position = leg.end_position = self.path[-1]
        leg.start_distance = leg.closest_distance = leg.distance = distance

    def add_step(self, action: int, collided: bool, way: Sequence[Vec3], distance: float) -> None:
        """For objnav's own use: add a step to the current leg. `way` ends at the agent's new position."""
        leg = self.leg
        if collided:
            self.collisions.append(len(self.actions))
        self.actions.append(action)
        for position in way:
            if position != self.path[-1]:
                moved = math.dist(position, self.path[-1])
                self.length += moved
                leg.length += moved
                leg.end_position = position
                self.path.append(position)
        if way[-1] != self.positions[-1]:
            self.positions.append(way[-1])
        leg.steps += 1
        leg.distance = distance
        leg.closest_distance = min(leg.closest_distance, distance)
