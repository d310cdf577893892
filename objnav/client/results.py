"""What the client's steps and observations give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np

from objnav.geometry import Pose, heading_of, vec3
from objnav.tasks import Metrics


def pose_from_wire(value: Mapping[str, Any]) -> Pose:
    return Pose(vec3(value["position"]), heading_of(value["orientation"]))


@dataclass(frozen=True)
class Bearings:
    """The part of a `Snapshot` that needs no rendering."""

    gps: tuple[float, float]
    compass: float
    intrinsics: Mapping[str, float]
    pose: Pose

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Any]) -> Bearings:
        return cls(
            tuple(outputs["gps"]), outputs["compass"], outputs["intrinsics"], pose_from_wire(outputs["pose"])
        )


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

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Any]) -> Snapshot:
        frames = {name: outputs[name] for name in ("rgb", "depth", "depth_units")}
        return cls(**frames, **vars(Bearings.from_outputs(outputs)))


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
        return pose_from_wire(self.info)

    @property
    def metrics(self) -> Metrics | None:
        """Present once the episode is over."""
        return self.info.get("metrics")
