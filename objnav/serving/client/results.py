"""The results of the client's steps and observations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping

import numpy as np

from objnav.benchmarks.tasks import Metrics, Sensor
from objnav.core.geometry import Pose, pose_from_json
from objnav.serving.wire.messages import StepInfo


def decode_readings(outputs: Mapping[str, Any], sensors: Mapping[str, Sensor]) -> dict[str, Any]:
    """Convert the outputs of an observing node to the values that an agent gets."""
    return {
        name: sensors[name].decode(value) if name in sensors and value is not None else value
        for name, value in outputs.items()
    }


class Snapshot:
    """The agent's sensors at one moment, as a `Client` returns them.

    Attributes:
        rgb: The colour image, as uint8 of shape (height, width, 3).
        depth: The depth image, as float32 of shape (height, width). It is 0 where there is no reading.
        depth_units: "metres" or "normalized".
        gps: The position, in metres forward and right of the start pose.
        compass: The heading, in radians to the left of the start heading.
        intrinsics: The RGB camera's `fx`, `fy`, `cx`, `cy`, `width` and `height`.
    """

    def __init__(self, readings: Mapping[str, Any], on_pose_read: Callable[[], None] | None = None) -> None:
        self.rgb: np.ndarray = readings["rgb"]
        self.depth: np.ndarray = readings["depth"]
        self.depth_units: str = readings["depth_units"]
        self.gps: tuple[float, float] = readings["gps"]
        self.compass: float = readings["compass"]
        self.intrinsics: Mapping[str, float] = readings["intrinsics"]
        self._readings, self._on_pose_read = readings, on_pose_read

    @property
    def pose(self) -> Pose:
        """The agent's true position and heading in the world."""
        pose: Pose = self.sensors["pose"]
        return pose

    @property
    def sensors(self) -> Mapping[str, Any]:
        """All the readings by name, including the pose and the task's other sensors."""
        if self._on_pose_read:
            self._on_pose_read()
        return self._readings


@dataclass(frozen=True)
class View:
    """One view of a panorama.

    Attributes:
        heading_deg: The view's direction, in degrees to the left of the agent's heading.
        rgb: The colour image.
        depth: The depth image.
    """

    heading_deg: float
    rgb: np.ndarray
    depth: np.ndarray


@dataclass(frozen=True)
class Step:
    """The result of a `Client`'s step.

    Attributes:
        terminated: Whether the episode ended by the task's rules, as with STOP.
        truncated: Whether the step budget ran out.
        info: The server's details of the step.
        snapshot: The next observation, if `observe` asked for it. Otherwise None.
    """

    terminated: bool
    truncated: bool
    info: StepInfo
    snapshot: Snapshot | None

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self.terminated or self.truncated

    @property
    def step_count(self) -> int:
        """The number of steps taken so far."""
        return int(self.info["step_count"])

    @property
    def goal_index(self) -> int:
        """The position of the current goal among the episode's goals, from 0."""
        return self.info.get("goal_index", 0)

    @property
    def collided(self) -> bool:
        """Whether the action collided."""
        return bool(self.info.get("collided"))

    @property
    def pose(self) -> Pose:
        """The agent's true position and heading in the world."""
        return pose_from_json(self.info)

    @property
    def metrics(self) -> Metrics | None:
        """The final metrics, or None until the episode is over."""
        return self.info.get("metrics")
