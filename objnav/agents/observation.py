"""What an agent can sense before one decision. Nothing is rendered unless it is read."""

from __future__ import annotations

from typing import Any, Mapping, cast

import numpy as np

from objnav.agents.briefing import Briefing
from objnav.agents.readings import Readings
from objnav.benchmarks.tasks import Goal
from objnav.core.geometry import Pose
from objnav.serving.client.results import View


class Observation:
    """Read it inside the `act` call that received it. A task's own sensors are attributes too.

    Attributes:
        episode: What `reset` was given.
        step_count: How many steps have been taken.
        collided: Whether the last action collided.
    """

    def __init__(self, episode: Briefing, readings: Readings, step_count: int, collided: bool) -> None:
        self.episode = episode
        self.step_count = step_count
        self.collided = collided
        self._readings = readings

    @property
    def goal(self) -> Goal:
        """The current goal, with its `kind`, `text`, `image` and `index`."""
        return self._readings.goal()

    @property
    def rgb(self) -> np.ndarray:
        """uint8, of shape (height, width, 3)."""
        return cast(np.ndarray, self._readings.read("rgb"))

    @property
    def depth(self) -> np.ndarray:
        """float32, of shape (height, width), in the agent's `depth_units`. Holes and near things are 0."""
        return cast(np.ndarray, self._readings.read("depth"))

    @property
    def gps(self) -> tuple[float, float]:
        """Metres forward and right of the start pose."""
        return cast("tuple[float, float]", self._readings.read("gps"))

    @property
    def compass(self) -> float:
        """Radians left of the start heading."""
        return cast(float, self._readings.read("compass"))

    @property
    def intrinsics(self) -> Mapping[str, float]:
        """fx, fy, cx, cy, width and height of the RGB camera."""
        return cast("Mapping[str, float]", self._readings.read("intrinsics"))

    @property
    def pose(self) -> Pose:
        """The body's position and heading in the world. Reading it is recorded as an aid."""
        return cast(Pose, self._readings.read("pose"))

    @property
    def semantic(self) -> np.ndarray:
        """int32: the instance at each pixel of `rgb`, or 0. Reading it is recorded as an aid."""
        return cast(np.ndarray, self._readings.read("semantic"))

    @property
    def instances(self) -> Mapping[int, str]:
        """Each instance's category, by its id. Reading it is recorded as an aid."""
        return cast("Mapping[int, str]", self._readings.read("instances"))

    def panorama(self, n_views: int = 12) -> list[View]:
        """Views all around the agent. This uses no step, and is recorded as an aid."""
        return self._readings.panorama(n_views)

    def oracle_action(self) -> int:
        """What the oracle would do now. This is recorded as an aid."""
        return self._readings.oracle_action()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self._readings.has_sensor(name):
            raise AttributeError(f"This task has no sensor {name}.")
        return self._readings.read(name)
