"""Decides where to go next: to an object that may be the goal, to unexplored floor, or to another floor."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from objnav import Action, Briefing

from .candidates import Candidate, Candidates
from .floor_map import CELL, FloorMap
from .frontiers import explore
from .routes import Routes
from .stairs import Climb, Stairs, stairs_down, stairs_up
from .steering import Steering
from .terrain import Terrain
from .view import Pose, View

_STEPS_FOR_A_FLOOR = 215  # after these, another floor is likelier to hold the goal than the rest of this one
_STEPS_FOR_STAIRS = 70  # with fewer left, it is too late for another floor
_STEPS_FOR_A_GUESS = 60  # of the budget, kept for walking to the best candidate
_OVERTIME = 120  # steps that a goal may take from the later goals, to finish its guess
_NEARLY_THERE = 0.3
_MOST_SETBACKS = 6  # on the way to a candidate
_AT_STAIRS = 1.0  # as the cost of a route
_SAME_STAIRS = 0.6
_SAME_FLOOR, _NEXT_FLOOR = 0.5, 4.0  # differences in height


@dataclass(eq=False)
class Floor:
    """What the agent remembers of one floor."""

    map: FloorMap
    candidates: Candidates = field(default_factory=Candidates)
    inspected: list[Pose] = field(default_factory=list)  # where the detector was run
    arrivals: list[Stairs] = field(default_factory=list)  # the stairs by which the agent came here
    dead_ends: list[Stairs] = field(default_factory=list)
    steps: int = 0
    is_explored: bool = False

    def ways_out(self, routes: Routes, terrain: Terrain) -> list[Stairs]:
        """Return the stairs that have not failed, nearest first."""
        found = [*self.arrivals, *stairs_up(routes, terrain), *stairs_down(routes)]
        untried = [
            stairs
            for stairs in found
            if all(math.dist(stairs.foot, failed.foot) > _SAME_STAIRS for failed in self.dead_ends)
        ]
        return sorted(untried, key=lambda stairs: routes.cost_of(stairs.foot[None]))


class Search:
    """Everything that the agent remembers during an episode."""

    def __init__(self, episode: Briefing, *, takes_stairs: bool = True) -> None:
        self._episode, self._task = episode, episode.task
        self._steps_left = episode.task.max_steps  # for the current goal
        self._takes_stairs = takes_stairs
        self.terrain = Terrain(episode.task.body_height)
        self.steering = Steering(episode)
        self.floor = Floor(FloorMap(episode.task.body_height))  # the current one, or on stairs the last one
        self.floors = [self.floor]
        self.climb: Climb | None = None

    @property
    def map(self) -> FloorMap:
        """The map that the agent is walking on."""
        return self.climb.map if self.climb else self.floor.map

    def begin_goal(self, steps: int) -> None:
        """Keep the maps, and forget what was believed about the last goal."""
        self._steps_left = steps
        self.steering.forget_moves()
        for floor in self.floors:
            floor.candidates, floor.inspected = Candidates(), []
            floor.map.layers.promise[:] = 0

    def add(self, view: View) -> None:
        """Call this with the view of every step."""
        self._steps_left -= 1
        self.terrain.add(view)
        if not self.climb:
            self.floor.map.add(view)
            self.floor.steps += 1

    def plan(self, pose: Pose) -> list[Action]:
        """Return the next few actions, from the first strategy that has any."""
        if self._steps_left < -_OVERTIME:
            return [Action.STOP]
        if self.climb:
            return self.climb.plan(pose) or self._end_climb(self.climb, pose)
        routes = Routes(self.floor.map, pose, self._task.body_radius)
        is_time_to_guess = self._steps_left < min(_STEPS_FOR_A_GUESS, self._task.max_steps / 5)
        is_time_to_leave = self.floor.steps > _STEPS_FOR_A_FLOOR
        return (
            self._examine(routes)
            or (is_time_to_guess and self._guess(routes))
            or (is_time_to_leave and self._leave(routes, for_a_new_floor=True))
            or self._explore(routes)
            or self._leave(routes, for_a_new_floor=True)
            or self._leave(routes, for_a_new_floor=False)
            or self._guess(routes)
            or [Action.STOP]
        )

    def _examine(self, routes: Routes) -> list[Action]:
        """Go to the nearest likely candidate and look at it. Stop if the evidence confirms it."""
        stands = {each: each.stands(routes) for each in self.floor.candidates if each.is_worth_a_visit}
        reachable = [each for each in stands if len(stands[each]) and each.setbacks < _MOST_SETBACKS]
        for candidate in sorted(reachable, key=lambda each: (each.setbacks, routes.cost_of(stands[each]))):
            if actions := self._approach(routes, candidate, stands[candidate]):
                return actions
            if min(map(routes.pose.distance_to, stands[candidate])) > _NEARLY_THERE:
                candidate.setbacks += 1
                return self._examine(routes)
            if candidate.is_confirmed:
                return [Action.STOP]
            candidate.is_visited = True
        return []

    def _guess(self, routes: Routes) -> list[Action]:
        """Go to the best candidate and stop, although it is not confirmed."""
        for candidate in sorted(self.floor.candidates, key=lambda each: -each.belief):
            if candidate.is_possible and len(stands := candidate.stands(routes)):
                return self._approach(routes, candidate, stands) or [Action.STOP]
        return []

    def _approach(self, routes: Routes, candidate: Candidate, stands: np.ndarray) -> list[Action]:
        if min(map(routes.pose.distance_to, stands)) > CELL:
            return self.steering.toward(routes, stands)
        return self.steering.face(routes.pose, candidate.clearest.centre)

    def _explore(self, routes: Routes) -> list[Action]:
        actions = explore(routes, self.steering)
        self.floor.is_explored = not actions
        return actions

    def _leave(self, routes: Routes, *, for_a_new_floor: bool) -> list[Action]:
        """Take the nearest stairs to a floor that is new, or else to one that was left unfinished."""
        if self._steps_left < _STEPS_FOR_STAIRS or not self._takes_stairs:
            return []
        for stairs in self.floor.ways_out(routes, self.terrain):
            beyond = self._floor_beyond(stairs)
            if (beyond is None) != for_a_new_floor or (beyond and beyond.is_explored):
                continue
            if routes.cost_of(stairs.foot[None]) < _AT_STAIRS:
                return self._begin_climb(stairs, routes.pose)
            if actions := self.steering.toward(routes, stairs.foot[None]):
                return actions
            self.floor.dead_ends.append(stairs)
        return []

    def _floor_beyond(self, stairs: Stairs) -> Floor | None:
        def gain(other: Floor) -> float:
            return stairs.direction * (other.map.level - self.floor.map.level)

        return min((each for each in self.floors if 0 < gain(each) < _NEXT_FLOOR), key=gain, default=None)

    def _begin_climb(self, stairs: Stairs, pose: Pose) -> list[Action]:
        self.climb = Climb(self._episode, stairs, self.terrain, self.steering)
        self.steering.forget_moves()
        return self.steering.look_down() + self.steering.face(pose, stairs.ahead) or self.plan(pose)

    def _end_climb(self, climb: Climb, pose: Pose) -> list[Action]:
        self.climb, feet = None, self.terrain.feet
        self.steering.forget_moves()
        if not climb.has_left_the_floor:
            self.floor.dead_ends.append(climb.stairs)
            return self.steering.look_ahead() or self.plan(pose)
        self._episode.notes.count("floors changed")
        self.floor = min(self.floors, key=lambda each: abs(each.map.feet - feet))
        if abs(self.floor.map.feet - feet) > _SAME_FLOOR:
            self.floor = Floor(FloorMap(self._task.body_height, feet))
            self.floors.append(self.floor)
        self.floor.arrivals.append(climb.way_back(pose))
        return self.steering.look_ahead() + self.steering.look_around()
