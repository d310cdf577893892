"""Decides where to go next: to an object that may be the goal, or otherwise to unexplored floor."""

from __future__ import annotations

from collections import deque

import numpy as np

from objnav import Action, Briefing

from .candidates import Candidate, Candidates
from .floor_map import CELL, FloorMap
from .frontiers import frontiers
from .routes import Routes
from .steering import Steering
from .view import Pose

_AT_FRONTIER = 0.5
_LAST_STEPS = 80  # of the budget, kept for walking to the best guess
_PATIENCE, _PROGRESS = 25, 0.5  # a target is dropped after so many plans that gain less ground


class Search:
    """Everything that the agent remembers during an episode."""

    def __init__(self, episode: Briefing) -> None:
        self._task = episode.task
        self.floor = FloorMap(episode.task.body_height)
        self.steering = Steering(episode)
        self.candidates = Candidates()
        self.target: np.ndarray | None = None
        self._recent: deque[np.ndarray] = deque(maxlen=_PATIENCE)

    def plan(self, pose: Pose, step_count: int) -> list[Action]:
        """Return the next few actions, from the first strategy that has any."""
        routes = Routes(self.floor, pose, self._task.body_radius)
        self._recent.append(pose.place)
        has_time = step_count < self._task.max_steps - _LAST_STEPS or step_count < self._task.max_steps / 2
        return self._examine(routes) or (has_time and self._explore(routes)) or self._settle(routes)

    def _examine(self, routes: Routes) -> list[Action]:
        """Go to the nearest likely candidate and look at it. Stop if the evidence confirms it."""
        likely = [
            each for each in self.candidates if each.is_confirmed or (each.is_likely and not each.is_visited)
        ]
        stands = {each: places for each in likely if len(places := each.stands(routes))}
        for candidate in sorted(
            stands, key=lambda each: routes.from_here[self.floor.cells(stands[each])].min()
        ):
            if actions := self._approach(routes, candidate, stands[candidate]):
                return actions
            if candidate.is_confirmed:
                return [Action.STOP]
            candidate.is_visited = True
        return []

    def _explore(self, routes: Routes) -> list[Action]:
        pose = routes.pose
        for frontier in frontiers(routes):
            self.target = frontier.place
            if pose.distance_to(frontier.place) < _AT_FRONTIER:
                actions = self.steering.face(pose, frontier.place)
            else:
                actions = self._walk(routes, frontier.place[None])
            if actions:
                return actions
            self.floor.layers.given_up[self.floor.around(frontier.place, _AT_FRONTIER)] = True
        return []

    def _settle(self, routes: Routes) -> list[Action]:
        """Go to the best guess, when there is nowhere left to explore or no time left."""
        for candidate in sorted(self.candidates, key=lambda each: -each.belief):
            stands = candidate.stands(routes)
            if len(stands):
                return self._approach(routes, candidate, stands) or [Action.STOP]
        return [Action.STOP]

    def _approach(self, routes: Routes, candidate: Candidate, stands: np.ndarray) -> list[Action]:
        self.target = candidate.clearest.centre
        if min(map(routes.pose.distance_to, stands)) > CELL:
            return self._walk(routes, stands)
        return self.steering.face(routes.pose, self.target)

    def _walk(self, routes: Routes, places: np.ndarray) -> list[Action]:
        if len(self._recent) == _PATIENCE and max(map(routes.pose.distance_to, self._recent)) < _PROGRESS:
            self._recent.clear()
            return []
        return self.steering.toward(routes, places)
