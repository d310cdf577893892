"""Turns a route into actions, and learns from collisions."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from objnav import Action, Briefing

from .floor_map import FloorMap
from .routes import Routes
from .view import Pose

_TURNING_COST = 0.08  # a radian
_REPEATING_COST = 0.3  # of a step that was taken before, so that no loop lasts
_SAME_SPOT = 0.08
_BUMP_AHEAD, _BUMP_RADIUS = 0.1, 0.08
_FULL_STEP = 0.8  # of a step's length; one that gets less far has collided


class Steering:
    def __init__(self, episode: Briefing) -> None:
        self._step, self._turn = episode.task.forward_step, math.radians(episode.task.turn_angle)
        self._headings = round(math.tau / self._turn)
        self._surcharges: dict[tuple[int, ...], float] = defaultdict(float)
        self._stepped_from: Pose | None = None

    def look_around(self) -> list[Action]:
        return [Action.LEFT] * (self._headings - 1)

    def face(self, pose: Pose, place: np.ndarray) -> list[Action]:
        return _turns(round(pose.bearing_of(place) / self._turn))

    def toward(self, routes: Routes, places: np.ndarray) -> list[Action]:
        """Return the turns toward the best heading, or FORWARD if facing it.

        Empty if no step makes progress.
        """
        pose, floor, remaining = routes.pose, routes.floor, routes.to(places)

        def cost(turns: int) -> float:
            end = pose.ahead(self._step, turns * self._turn)
            swept = routes.costs[floor.cells(np.linspace(pose.place, end, 6)[1:])]
            effort = swept.mean() * self._step + abs(turns) * self._turn * _TURNING_COST
            return float(effort + self._surcharges[self._move(pose, turns)] + remaining[floor.cells(end)])

        best = min(range(-(self._headings // 2), self._headings // 2 + 1), key=cost)
        if cost(best) == math.inf:
            return []
        if best:
            return _turns(best)
        self._stepped_from = pose
        return [Action.FORWARD]

    def feel(self, floor: FloorMap, pose: Pose) -> bool:
        """Call this after every action.

        If a step fell short, it marks an obstacle on the map and returns True.
        """
        before, self._stepped_from = self._stepped_from, None
        if before is None:
            return False
        floor.layers.trodden[floor.cells(np.linspace(before.place, pose.place, 12))] = True
        self._surcharges[self._move(before)] += _REPEATING_COST
        if pose.distance_to(before.place) > _FULL_STEP * self._step:
            return False
        self._surcharges[self._move(pose)] = math.inf
        floor.layers.bumped[floor.around(pose.ahead(_BUMP_AHEAD), _BUMP_RADIUS)] = True
        return True

    def _move(self, pose: Pose, turns: int = 0) -> tuple[int, ...]:
        heading = round(pose.heading / self._turn + turns) % self._headings
        return (*np.rint(pose.place / _SAME_SPOT).astype(int).tolist(), heading)


def _turns(lefts: int) -> list[Action]:
    return [Action.LEFT if lefts > 0 else Action.RIGHT] * abs(lefts)
