"""What the client's steps and observations give."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Mapping

import numpy as np

from objnav.geometry import Pose, pose_from_json
from objnav.tasks import SENSORS, Metrics


def sensed(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The outputs of `observe_egocentric`, as an agent gets them."""
    return {
        name: SENSORS[name].decode(v) if name in SENSORS and v is not None else v
        for name, v in outputs.items()
    }


@dataclass(frozen=True)
class Snapshot:
    """What the agent senses at one moment."""

    rgb: np.ndarray  # uint8, (height, width, 3)
    depth: np.ndarray  # float32, (height, width); 0 for holes and anything too near
    depth_units: str  # "metres" or "normalized"
    gps: tuple[float, float]  # metres forward and right of the start pose
    compass: float  # radians left of the start heading
    intrinsics: Mapping[str, float]  # fx, fy, cx, cy, width and height of the RGB camera
    pose: Pose  # of the body, in the world
    sensors: Mapping[str, Any] = field(default_factory=dict, repr=False)  # these and the task's others

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Any]) -> Snapshot:
        sensors = sensed(outputs)
        return cls(**{each.name: sensors[each.name] for each in fields(cls)[:-1]}, sensors=sensors)


@dataclass(frozen=True)
class View:
    """One direction of a panorama."""

    heading_deg: float  # left of where the agent faces
    rgb: np.ndarray
    depth: np.ndarray


@dataclass(frozen=True)
class Step:
    terminated: bool  # by STOP
    truncated: bool  # by the step budget
    info: Mapping[str, Any]
    snapshot: Snapshot | None  # with `observe=True`

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    @property
    def step_count(self) -> int:
        return int(self.info["step_count"])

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
