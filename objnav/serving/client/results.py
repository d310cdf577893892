"""What the client's steps and observations give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping

import numpy as np

from objnav.benchmarks.tasks import Metrics, Sensor
from objnav.core.geometry import Pose, pose_from_json
from objnav.serving.wire.messages import StepInfo


def decode_readings(outputs: Mapping[str, Any], sensors: Mapping[str, Sensor]) -> dict[str, Any]:
    """The outputs of an observing node, as an agent gets them."""
    return {
        name: sensors[name].decode(value) if name in sensors and value is not None else value
        for name, value in outputs.items()
    }


class Snapshot:
    """What the agent senses at one moment."""

    def __init__(self, readings: Mapping[str, Any], on_pose_read: Callable[[], None] | None = None) -> None:
        self.rgb: np.ndarray = readings["rgb"]  # uint8, (height, width, 3)
        self.depth: np.ndarray = readings["depth"]  # float32, (height, width); 0 where there is no reading
        self.depth_units: str = readings["depth_units"]  # "metres" or "normalized"
        self.gps: tuple[float, float] = readings["gps"]  # metres forward and right of the start pose
        self.compass: float = readings["compass"]  # radians left of the start heading
        self.intrinsics: Mapping[str, float] = readings["intrinsics"]  # fx, fy, cx, cy, width and height
        self._readings, self._on_pose_read = readings, on_pose_read

    @property
    def pose(self) -> Pose:
        """Of the body, in the world."""
        pose: Pose = self.sensors["pose"]
        return pose

    @property
    def sensors(self) -> Mapping[str, Any]:
        """All the readings by name, with the pose and the task's other sensors."""
        if self._on_pose_read:
            self._on_pose_read()
        return self._readings


@dataclass(frozen=True)
class View:
    """One direction of a panorama."""

    heading_deg: float  # left of where the agent faces
    rgb: np.ndarray
    depth: np.ndarray


@dataclass(frozen=True)
class Step:
    terminated: bool  # by the task's rules, as with STOP
    truncated: bool  # by the step budget
    info: StepInfo
    snapshot: Snapshot | None  # with `observe=True`

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def step_count(self) -> int:
        return int(self.info["step_count"])

    @property
    def goal_index(self) -> int:
        return self.info.get("goal_index", 0)

    @property
    def collided(self) -> bool:
        return bool(self.info.get("collided"))

    @property
    def pose(self) -> Pose:
        return pose_from_json(self.info)

    @property
    def metrics(self) -> Metrics | None:
        """Present once the episode is over."""
        return self.info.get("metrics")
