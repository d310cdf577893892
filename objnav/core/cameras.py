"""Pinhole cameras."""

from __future__ import annotations

import math
from dataclasses import dataclass

from objnav.core.geometry import Quaternion, Vec3


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    hfov: float  # degrees

    @property
    def focal_length(self) -> float:
        """The focal length in pixels, which is the same for both axes."""
        return self.width / 2 / math.tan(math.radians(self.hfov) / 2)


@dataclass(frozen=True)
class CameraView:
    """A camera at a pose in the world. With no rotation it looks along -Z, and Y is up."""

    camera: Camera
    position: Vec3  # of the camera itself, so no camera height is added
    rotation: Quaternion  # x, y, z, w; it may include tilt and roll
