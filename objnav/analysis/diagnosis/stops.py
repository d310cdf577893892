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
_AHEAD = math.radians(15)  # which is as well as an agent that turns by 30 degrees can face anything
_ASIDE = 0.4  # radians; an object whose middle is this far aside counts as a metre farther away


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

    def seen_in(self, views: Sequence[Glance]) -> list[NearbyObject]:
        return [
            each
            for each in self.objects
            if any((glance.instances == each.instance).mean() >= VISIBLE_SHARE for glance in views)
        ]

    def faced_among(self, objects: Sequence[NearbyObject]) -> NearbyObject | None:
        """The object that the agent faces. Of several, this prefers one that is central and near."""
        # A quantile, so that a few mislabelled pixels do not count.
        faced = [each for each in objects if np.quantile(self._angles(self._offsets[each]), 0.05) < _AHEAD]

        def remoteness(nearby: NearbyObject) -> float:
            return nearby.distance + float(self._angles(self._offsets[nearby].mean(axis=0)) / _ASIDE) ** 2

        return min(faced, key=remoteness, default=None)

    def _angles(self, offsets: np.ndarray) -> np.ndarray:
        """The angles between the agent's heading and some offsets along the floor."""
        x, z = offsets.T
        return np.arccos(np.cos(np.arctan2(-x, -z) - self._eye.heading))
