"""Poses in habitat's frame: Y is up, the agent faces -Z, and left is a positive turn about Y."""

from __future__ import annotations

import math
import struct
from typing import Any, Mapping, NamedTuple, Sequence, Tuple, TypedDict

Vec3 = Tuple[float, float, float]
Quaternion = Tuple[float, float, float, float]  # x, y, z, w


class JsonPose(TypedDict):
    position: Sequence[float]  # x, y, z
    orientation: Sequence[float]  # x, y, z, w


class Pose(NamedTuple):
    position: Vec3
    heading: float  # radians left of -Z
    tilt: float = 0.0  # radians above the horizon; only cameras have one

    @property
    def rotation(self) -> Quaternion:
        sin_yaw, cos_yaw = math.sin(self.heading / 2), math.cos(self.heading / 2)
        sin_tilt, cos_tilt = math.sin(self.tilt / 2), math.cos(self.tilt / 2)
        return (cos_yaw * sin_tilt, sin_yaw * cos_tilt, 0.0 - sin_yaw * sin_tilt, cos_yaw * cos_tilt)

    def raised(self, height: float) -> Pose:
        x, y, z = self.position
        return self._replace(position=(x, y + height, z))


def pose_to_json(pose: Pose) -> JsonPose:
    """Convert the body's pose to JSON. The orientation leaves out the camera's tilt."""
    return {"position": list(pose.position), "orientation": list(pose._replace(tilt=0.0).rotation)}


def pose_from_json(value: Mapping[str, Any]) -> Pose:
    return Pose(vec3(value["position"]), heading_of(value["orientation"]))


def vec3(values: Sequence[float]) -> Vec3:
    x, y, z = values
    return (float(x), float(y), float(z))


def heading_of(rotation: Sequence[float]) -> float:
    """The heading of an (x, y, z, w) rotation, which need not have unit length."""
    x, y, z, w = rotation
    return math.atan2(2 * (w * y + x * z), w * w - x * x - y * y + z * z)


def turn_rotation(radians: float) -> Quaternion:
    """Return the quaternion of a turn to the left. The angle is rounded to float32, as in habitat."""
    (angle,) = struct.unpack("f", struct.pack("f", radians))
    return (0.0, math.sin(angle / 2), 0.0, math.cos(angle / 2))


def wrap_angle(radians: float) -> float:
    return math.remainder(radians, math.tau)


def ahead(position: Vec3, heading: float, distance: float) -> Vec3:
    x, y, z = position
    return (x - distance * math.sin(heading), y, z - distance * math.cos(heading))


def bearing(start: Vec3, end: Vec3) -> float:
    """The heading that faces `end` from `start`."""
    return math.atan2(start[0] - end[0], start[2] - end[2])


def odometry(start: Pose, now: Pose) -> tuple[tuple[float, float], float]:
    """Habitat's gps (metres forward and right of the start) and compass (radians to its left)."""
    dx, dz = now.position[0] - start.position[0], now.position[2] - start.position[2]
    sin, cos = math.sin(start.heading), math.cos(start.heading)
    return (-dx * sin - dz * cos, dx * cos - dz * sin), wrap_angle(now.heading - start.heading)
