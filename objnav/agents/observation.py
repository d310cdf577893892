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
    """The agent's sensors at one step. It is the argument of `act`.

    objnav renders an image only when your agent uses it. Images that the agent used in the previous step are
    fetched in advance. Read an observation inside the `act` call that received it: later, it has only the
    values that were already read, and others raise `ObjnavError`. A plug-in's sensors are attributes too.

    Attributes:
        episode: The briefing that `reset` received.
        step_count: The number of steps taken so far.
        collided: Whether the last action collided.
    """

    def __init__(self, episode: Briefing, readings: Readings, step_count: int, collided: bool) -> None:
        self.episode = episode
        self.step_count = step_count
        self.collided = collided
        self._readings = readings

    @property
    def goal(self) -> Goal:
        """The current goal."""
        return self._readings.goal()

    @property
    def rgb(self) -> np.ndarray:
        """The colour image, as uint8 of shape (height, width, 3)."""
        return cast(np.ndarray, self._readings.read("rgb"))

    @property
    def depth(self) -> np.ndarray:
        """The depth image, as float32 of shape (height, width), in the agent's `depth_units`.

        Holes, and surfaces nearer than `min_depth`, are 0.
        """
        return cast(np.ndarray, self._readings.read("depth"))

    @property
    def gps(self) -> tuple[float, float]:
        """The agent's position, in metres forward and right of the start pose."""
        return cast("tuple[float, float]", self._readings.read("gps"))

    @property
    def compass(self) -> float:
        """The agent's heading, in radians to the left of the start heading."""
        return cast(float, self._readings.read("compass"))

    @property
    def intrinsics(self) -> Mapping[str, float]:
        """The RGB camera's `fx`, `fy`, `cx`, `cy`, `width` and `height`, in pixels."""
        return cast("Mapping[str, float]", self._readings.read("intrinsics"))

    @property
    def pose(self) -> Pose:
        """The agent's true `position` and `heading` in the world. Recorded as the aid `world_pose`."""
        return cast(Pose, self._readings.read("pose"))

    @property
    def semantic(self) -> np.ndarray:
        """The instance id at each pixel of `rgb`, or 0, as int32. Recorded as the aid `semantic`."""
        return cast(np.ndarray, self._readings.read("semantic"))

    @property
    def instances(self) -> Mapping[int, str]:
        """The category of each instance, by its id. Recorded as the aid `semantic`."""
        return cast("Mapping[int, str]", self._readings.read("instances"))

    def panorama(self, n_views: int = 12) -> list[View]:
        """Look all around without using a step. Recorded as the aid `panorama`.

        Args:
            n_views: The number of views, from 4 to 24.

        Returns:
            Evenly spaced views. The first faces forward, and each of the others is turned further left.

        Raises:
            ObjnavError: If `n_views` is out of range, or the observation is from an earlier step.
        """
        return self._readings.panorama(n_views)

    def oracle_action(self) -> int:
        """Ask what the oracle would do now. Recorded as the aid `oracle`.

        Returns:
            An `Action`, or the number of one of a plug-in's own actions.

        Raises:
            ObjnavError: If the observation is from an earlier step.
        """
        return self._readings.oracle_action()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self._readings.has_sensor(name):
            raise AttributeError(f"This task has no sensor {name}.")
        return self._readings.read(name)
