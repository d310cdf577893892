"""The privileged agent: it knows the navmesh and the goals, but never reads a metric."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

from objnav.benchmarks.tasks import Action, Task
from objnav.core.geometry import Pose, Vec3, wrap_angle
from objnav.sim.navmesh.pathfinder import Pathfinder
from objnav.sim.navmesh.planner import advance, plan

STALL_STEPS = 50
STALL_DISTANCE = 0.05  # metres of net displacement
_WAYPOINT_RADIUS = 0.5
_TOLERANCE = 1e-3  # metres and radians, between a predicted pose and a real one


class _Move(NamedTuple):
    before: Pose
    action: Action
    after: Pose


class Oracle:
    """Plays one episode to the nearest of `goals`, following `route` if there is one."""

    def __init__(
        self,
        pathfinder: Pathfinder,
        task: Task,
        goals: Sequence[Vec3],
        route: Sequence[Vec3] = (),
        winnable: Sequence[Vec3] = (),
    ) -> None:
        """`winnable` are the fallback goals, used when no goal has floor directly beside it."""
        self._winnable = winnable
        self._pathfinder, self._task, self._goals = pathfinder, task, goals
        self._radius = min(task.success_radius, task.definition.oracle_radius)
        self._waypoints = list(route)
        self._gauge = pathfinder.search(goals)  # asked at each place, so that it errs as the measure does
        self._gauged: tuple[Vec3 | None, float] = (None, math.inf)
        self._planned: deque[_Move] = deque()
        self._last: _Move | None = None
        self._trail: deque[Vec3] = deque(maxlen=STALL_STEPS + 1)

    def next_action(self, pose: Pose) -> Action:
        """Return the action to take at `pose`. The agent may have taken other actions since the last call."""
        if pose.position != self._gauged[0]:
            self._gauged = pose.position, self._gauge.distance(pose.position)
        last = self._last
        if last is not None and _same(pose, last.before):
            # Asked again, unless a wall blocked the step: only a step can have failed.
            if last.action == Action.FORWARD and self._has_stalled(pose):
                self._last = last = _Move(pose, Action.STOP, pose)
            return last.action
        if last is not None and not _same(pose, last.after):
            self._rejoin(pose, last)
        self._last = _Move(pose, Action.STOP, pose) if self._has_stalled(pose) else self._next_move(pose)
        return self._last.action

    def _has_stalled(self, pose: Pose) -> bool:
        self._trail.append(pose.position)
        return len(self._trail) > STALL_STEPS and math.dist(self._trail[0], pose.position) < STALL_DISTANCE

    def _rejoin(self, pose: Pose, last: _Move) -> None:
        self._planned.clear()
        if not _same_heading(pose, last.after):  # no wall does that, so these were not the oracle's steps
            self._trail.clear()
        gaps = [math.dist(pose.position, waypoint) for waypoint in self._waypoints]
        if gaps:
            del self._waypoints[: gaps.index(min(gaps))]

    def _next_move(self, pose: Pose) -> _Move:
        if self._planned:
            # Rounding builds up, and next to a wall it can change where a step ends.
            _, action, after = self._planned[0]
            if not _same(advance(self._pathfinder, self._task, pose, action), after):
                self._planned.clear()
        if not self._planned:
            before = pose
            for action in self._next_leg(pose):
                after = advance(self._pathfinder, self._task, before, action)
                self._planned.append(_Move(before, action, after))
                before = after
        if not self._planned:
            return _Move(pose, Action.STOP, pose)
        return self._planned.popleft()._replace(before=pose)

    def _next_leg(self, pose: Pose) -> list[Action]:
        while self._waypoints:
            actions = self._actions_to(pose, self._waypoints[:1], _WAYPOINT_RADIUS)
            if actions:
                return actions
            del self._waypoints[0]
            self._trail.clear()  # a route may double back over itself, which is no stall
        actions = self._actions_to(pose, self._goals, self._radius)
        if not actions and self._is_misjudged(pose):
            return self._actions_to(pose, self._goals, self._radius / 2)
        return actions

    def _is_misjudged(self, pose: Pose) -> bool:
        """Whether a search with this episode's history would miss the goal that is within the radius."""
        radius = self._task.success_radius
        if self._gauged[1] < radius:
            return False
        return self._pathfinder.search(self._goals).distance(pose.position) < radius

    def _actions_to(self, pose: Pose, goals: Sequence[Vec3], radius: float) -> list[Action]:
        if not self._pathfinder.search(goals).path(pose.position):
            return []
        task = self._task
        return plan(self._pathfinder, task, pose, goals, radius, task.max_steps, self._winnable).actions


def _same_heading(a: Pose, b: Pose) -> bool:
    return abs(wrap_angle(a.heading - b.heading)) < _TOLERANCE


def _same(a: Pose, b: Pose) -> bool:
    return math.dist(a.position, b.position) < _TOLERANCE and _same_heading(a, b)
