"""Looks at each step of a path, and notes what it sees of the goal and of the floor."""

from __future__ import annotations

import math
from collections import deque
from typing import Sequence

import numpy as np

from objnav.analysis.diagnosis.findings import VISIBLE_SHARE
from objnav.analysis.diagnosis.glances import Eyes, Glance, shrunk
from objnav.analysis.diagnosis.goals import GoalFinder
from objnav.core.cameras import Camera
from objnav.core.geometry import Pose

_LAST_VIEWS = 12  # in which an agent must have seen the object that it stopped for
_LIFT = 0.1  # metres, so that a point of the floor is not under a rug or a bump that the navmesh leaves out


class Sightings:
    def __init__(self, finder: GoalFinder, floor: np.ndarray, max_depth: float) -> None:
        """`floor` has points on the floor. One counts as seen only within `max_depth`."""
        self._finder, self._max_depth = finder, max_depth
        self._unseen_floor, self._floor_count = floor + np.array([0, _LIFT, 0]), len(floor)
        self.last_views: deque[Glance] = deque(maxlen=_LAST_VIEWS)
        self.spans: list[tuple[int, int]] = []  # the first and last step of each sighting of the goal
        self.largest_share, self.nearest = 0.0, math.inf

    @property
    def floor_seen(self) -> float | None:
        return round(1 - len(self._unseen_floor) / self._floor_count, 3) if self._floor_count else None

    def watch(self, eyes: Eyes, path: Sequence[Pose], camera: Camera) -> None:
        """Look from each of the camera's poses."""
        camera, is_seen = shrunk(camera), False
        for step, eye in enumerate(path):
            if step == 0 or eye != path[step - 1]:  # a collision or a STOP gives no new view
                glance = eyes.look(eye, camera)
                self.last_views.append(glance)
                is_seen = self._measure_goal(glance)
                self._unseen_floor = self._unseen_floor[~glance.shows(self._unseen_floor, self._max_depth)]
            if is_seen and self.spans and self.spans[-1][1] == step - 1:
                self.spans[-1] = self.spans[-1][0], step
            elif is_seen:
                self.spans.append((step, step))

    def _measure_goal(self, glance: Glance) -> bool:
        """Return whether the goal is seen."""
        is_seen = False
        for pixels in self._finder.masks(glance):
            share = int(np.count_nonzero(pixels)) / pixels.size
            self.largest_share = max(self.largest_share, share)
            if share >= VISIBLE_SHARE:
                is_seen = True
                self.nearest = min(self.nearest, self._finder.distance(glance, pixels))
        return is_seen
