"""Flags an episode's goals, and re-scores the episode with its viewpoints moved onto the navmesh."""

from __future__ import annotations

import math

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks import LEAST_START_DISTANCE, Metrics, Target
from objnav.benchmarks.tasks.state import EpisodeState, LegState
from objnav.core.geometry import Vec3
from objnav.core.labels import Flag
from objnav.sim.backends.interface import Backend
from objnav.sim.navmesh.reach import Viewpoints, viewpoints_of

OTHER_FLOOR_HEIGHT = 1.0  # metres between the start and every goal point
_ON_GOAL_DISTANCE = 1e-4


class Reachability:
    """The reachability of the goals of one episode, on one backend."""

    def __init__(self, backend: Backend, episode: Episode) -> None:
        self._backend, self._episode = backend, episode
        self._flags_by_goal: dict[int, set[Flag]] = {}

    def viewpoints(self, target: Target) -> Viewpoints:
        backend = self._backend
        return viewpoints_of(backend.pathfinder, backend.navmesh, target.points, backend.task.success_radius)

    def flags(self, state: EpisodeState) -> list[Flag]:
        """Return the flags that apply to any goal that has opened, measured from where it opened."""
        for index, leg in enumerate(state.legs):
            if leg.start_position is not None and index not in self._flags_by_goal:
                self._flags_by_goal[index] = self._flags_of(leg, leg.start_position)
        found = set().union(*self._flags_by_goal.values())
        if self._backend.task.definition.breaks_reference(state):
            found.add(Flag.BREAKS_REFERENCE)
        return [flag for flag in Flag if flag in found]

    def score_with_dropped_viewpoints(self, state: EpisodeState) -> Metrics:
        """Return success and SPL as they would be with the viewpoints on the navmesh."""
        spls = [self._dropped_spl(leg) for leg in state.legs]
        won = [spl for spl in spls if spl is not None]
        return {"success": float(len(won) == len(spls)), "spl": sum(won) / len(spls)}

    def _dropped_spl(self, leg: LegState) -> float | None:
        """Re-score one goal, or return None if it would not have been won."""
        if not leg.is_judged or leg.start_position is None or leg.end_position is None:
            return None
        viewpoints = self.viewpoints(leg.target)
        if not viewpoints.is_won_at(leg.end_position, dropped=True):
            return None
        search = self._backend.pathfinder.search(viewpoints.dropped)
        shortest = max(search.distance(leg.start_position), LEAST_START_DISTANCE)
        return min(1.0, shortest / max(leg.length, LEAST_START_DISTANCE))

    def _flags_of(self, leg: LegState, start: Vec3) -> set[Flag]:
        points = leg.target.points
        if not points:
            return {Flag.NO_GOAL}
        is_first = leg.goal.index == 0
        floor = self._episode.start_position[1] if is_first else start[1]
        conditions = {
            Flag.UNREACHABLE_GOAL: math.isinf(leg.start_distance),
            Flag.GOAL_OUT_OF_REACH: self._is_out_of_reach(leg, start),
            Flag.STARTS_ON_GOAL: leg.start_distance < _ON_GOAL_DISTANCE,
            Flag.GOAL_ON_OTHER_FLOOR: all(abs(y - floor) > OTHER_FLOOR_HEIGHT for _, y, _ in points),
            Flag.GOAL_LOST: is_first and self._episode.lacks_own_goal(points),
        }
        return {flag for flag, holds in conditions.items() if holds}

    def _is_out_of_reach(self, leg: LegState, start: Vec3) -> bool:
        if math.isinf(leg.start_distance):
            return True
        if leg.start_distance < self._backend.task.success_radius:
            return False
        viewpoints = self.viewpoints(leg.target)
        return not viewpoints.leads_to(start, viewpoints.winnable)
