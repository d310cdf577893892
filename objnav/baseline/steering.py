"""Turns a route into actions, and learns from collisions."""

from __future__ import annotations

import math
from collections import defaultdict, deque

import numpy as np

from objnav import Action, Briefing

from .floor_map import FloorMap
from .routes import Routes
from .view import Pose

_LOOKAHEAD = 3  # steps
_LATER_HEADINGS = 12  # tried before each step but the first, so that a small turn angle stays quick
_HASTE = 1.3  # the way that is left counts for more than the effort, so that the agent never dithers
_TURNING_COST = 0.15  # a radian
_REPEATING_COST = 0.3  # of a step that was taken before, so that no loop lasts
_LOOKING_DOWN = 30  # degrees
_SAME_SPOT = 0.08
_BUMP_AHEAD, _BUMP_RADIUS = 0.12, 0.1
_FULL_STEP = 0.8  # of a step's length; one that gets less far has collided
_PATIENCE, _PROGRESS = 25, 0.5  # a target is dropped after so many plans that gain less ground


class Steering:
    def __init__(self, episode: Briefing) -> None:
        self._step, self._turn = episode.task.forward_step, math.radians(episode.task.turn_angle)
        self._headings = round(math.tau / self._turn)
        self._surcharges: dict[tuple[int, ...], float] = defaultdict(float)
        self._stepped_from: Pose | None = None
        self._recent: deque[np.ndarray] = deque(maxlen=_PATIENCE)
        self._tilt_angle = episode.task.tilt_angle
        self.tilt = 0.0  # in degrees, upwards
        self.target: np.ndarray | None = None

    def take(self, action: Action) -> None:
        """Call this with every action."""
        self.tilt += self._tilt_angle * {Action.LOOK_UP: 1, Action.LOOK_DOWN: -1}.get(action, 0)

    def forget_moves(self) -> None:
        """Forget which steps were taken or blocked, because the same places are now on another floor."""
        self._surcharges.clear()

    def look_down(self) -> list[Action]:
        return [Action.LOOK_DOWN] * round(_LOOKING_DOWN / self._tilt_angle) if self._tilt_angle else []

    def look_ahead(self) -> list[Action]:
        return [Action.LOOK_UP] * round(-self.tilt / self._tilt_angle) if self.tilt else []

    def look_around(self) -> list[Action]:
        return [Action.LEFT] * (self._headings - 1)

    def face(self, pose: Pose, place: np.ndarray) -> list[Action]:
        return _turns(round(pose.bearing_of(place) / self._turn))

    def toward(self, routes: Routes, places: np.ndarray) -> list[Action]:
        """Return the turns toward the best heading, or FORWARD if facing it.

        Empty if no step makes progress.
        """
        pose, self.target = routes.pose, places[len(places) // 2]
        self._recent.append(pose.place)
        if len(self._recent) == _PATIENCE and max(map(pose.distance_to, self._recent)) < _PROGRESS:
            self._recent.clear()
            return []
        costs = self._costs_of_turns(routes, routes.to(places))
        best = min(costs, key=costs.__getitem__)
        if costs[best] == math.inf:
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

    def _costs_of_turns(self, routes: Routes, remaining: np.ndarray) -> dict[int, float]:
        """Try every sequence of a few steps, and return the cost of the best that begins with each turn.

        The body has only a few headings, so a narrow gap can need a step aside first.
        """
        pose, floor = routes.pose, routes.floor
        first_turns = np.arange(self._headings) - self._headings // 2
        later_turns = first_turns[first_turns % math.ceil(self._headings / _LATER_HEADINGS) == 0]
        ends, headings, efforts = pose.place, np.array(pose.heading), np.zeros(())
        has_arrived = np.zeros((), bool)
        for turns in [first_turns] + [later_turns] * (_LOOKAHEAD - 1):  # each step adds an axis
            headings = headings[..., None] + turns * self._turn
            starts = ends[..., None, :]
            ends = starts + self._step * np.stack([np.cos(headings), np.sin(headings)], axis=-1)
            swept = routes.costs[floor.cells(np.linspace(starts, ends, 6)[1:])]
            effort = swept.mean(axis=0) * self._step + abs(turns) * self._turn * _TURNING_COST
            efforts = efforts[..., None] + np.where(has_arrived[..., None], 0, effort)
            left = np.where(has_arrived[..., None], 0, remaining[floor.cells(ends)])
            has_arrived = left == 0
        totals = (efforts + _HASTE * left).reshape(len(first_turns), -1).min(axis=1)
        return {
            turn: total + self._surcharges[self._move(pose, turn)]
            for turn, total in zip(first_turns.tolist(), totals)
        }

    def _move(self, pose: Pose, turns: int = 0) -> tuple[int, ...]:
        heading = round(pose.heading / self._turn + turns) % self._headings
        return (*np.rint(pose.place / _SAME_SPOT).astype(int).tolist(), heading)


def _turns(lefts: int) -> list[Action]:
    return [Action.LEFT if lefts > 0 else Action.RIGHT] * abs(lefts)
