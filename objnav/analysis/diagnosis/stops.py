"""Finds the objects around the place where an agent stopped, and the one that it stopped for."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from objnav.analysis.diagnosis.findings import VISIBLE_SHARE, NearbyObject
from objnav.analysis.diagnosis.glances import Eyes, Glance
from objnav.analysis.diagnosis.kinds import is_structure
from objnav.core.cameras import Camera
from objnav.core.geometry import Pose

REACH = 1.5  # metres; an object that is nearer to the stop is at that place

_QUARTER = Camera(64, 160, 90)  # four of these see all around, and steeply up and down
_LEAST_PIXELS = 12
_LEAST_APPROACH = 0.2  # metres
_ASIDE = 0.2  # radians; an object that is this far to one side is as likely as one that is a metre farther


class StoppingPlace:
    def __init__(self, eyes: Eyes, eye: Pose) -> None:
        self._eye = eye
        glances = [eyes.look(Pose(eye.position, turn * math.pi / 2), _QUARTER) for turn in range(4)]
        points = np.concatenate([each.surface_points(each.depth > 0) for each in glances])
        instances = np.concatenate([each.instances[each.depth > 0] for each in glances])
        offsets = (points - eye.position)[:, ::2]  # along the floor
        distances = np.linalg.norm(offsets, axis=1)
        self._offsets: dict[NearbyObject, np.ndarray] = {}
        for instance in np.unique(instances[distances < REACH]).tolist():
            is_own, category = instances == instance, eyes.categories[instance]
            if is_own.sum() >= _LEAST_PIXELS and not is_structure(category):
                nearby = NearbyObject(category, instance, round(float(distances[is_own].min()), 2))
                self._offsets[nearby] = offsets[is_own]
        self.objects = sorted(self._offsets, key=lambda each: each.distance)

    def approached(self, last_views: Sequence[Glance], start: Pose) -> list[NearbyObject]:
        """The objects that the agent saw in its last views and then went to, with the likeliest first.

        Furniture is near almost any place, so an agent that never left its start went to nothing.
        """
        earlier = np.array([start.position, *(glance.eye.position for glance in last_views)])
        has_walked = math.dist(start.position[::2], self._eye.position[::2]) > _LEAST_APPROACH
        found = [
            each
            for each in self.objects
            if any((glance.instances == each.instance).mean() >= VISIBLE_SHARE for glance in last_views)
            and (self._gain(each, earlier) > _LEAST_APPROACH or (has_walked and self.is_faced(each)))
        ]
        return sorted(found, key=lambda each: each.distance + (self._angle_aside(each) / _ASIDE) ** 2)

    def is_faced(self, nearby: NearbyObject) -> bool:
        return self._angle_aside(nearby) < _ASIDE

    def _gain(self, nearby: NearbyObject, earlier: np.ndarray) -> float:
        """How much nearer to an object the stop is than the farthest of some earlier positions."""
        middle = self._offsets[nearby].mean(axis=0)
        distances = np.linalg.norm((earlier - self._eye.position)[:, ::2] - middle, axis=1)
        return float(distances.max() - np.linalg.norm(middle))

    def _angle_aside(self, nearby: NearbyObject) -> float:
        """The angle between the agent's heading and an object's nearer side, leaving out stray points."""
        x, z = self._offsets[nearby].T
        turns = np.arctan2(-x, -z) - self._eye.heading
        return float(np.quantile(np.arccos(np.cos(turns)), 0.05))
