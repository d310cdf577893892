"""One observation, as points in the coordinate frame of the start pose."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from objnav import Briefing, Observation

_DEPTH_ROWS, _DEPTH_COLUMNS = 240, 160  # about as many as are used; a stair needs more rows than columns
_FLAT_SLOPE, _FLAT_RISE = 0.3, 0.02  # between a sample and the one above it


class Pose(NamedTuple):
    place: np.ndarray
    heading: float  # left of the start's

    @classmethod
    def of(cls, observation: Observation) -> Pose:
        forward, right = observation.gps
        return cls(np.array([forward, -right]), observation.compass)

    def ahead(self, distance: float, turn: float = 0) -> np.ndarray:
        heading = self.heading + turn
        return self.place + distance * np.array([math.cos(heading), math.sin(heading)])

    def distance_to(self, place: np.ndarray) -> float:
        return math.dist(self.place, place)

    def bearing_of(self, place: np.ndarray) -> float:
        """Return the angle to turn left in order to face a place."""
        forward, left = place - self.place
        return math.remainder(math.atan2(left, forward) - self.heading, math.tau)

    def is_like(self, other: Pose, distance: float, angle: float) -> bool:
        turn = math.remainder(other.heading - self.heading, math.tau)
        return self.distance_to(other.place) < distance and abs(turn) < angle


class Optics:
    """The direction of each depth sample."""

    def __init__(self, episode: Briefing) -> None:
        task = episode.task
        depth, rgb = task.depth_camera, task.rgb_camera
        self.height, self.reach, self._pitch = task.camera_height, task.max_depth, task.camera_pitch
        self.samples = np.s_[:: depth.height // _DEPTH_ROWS or 1, :: depth.width // _DEPTH_COLUMNS or 1]
        rows, columns = (axis[self.samples] + 0.5 for axis in np.indices((depth.height, depth.width)))
        self._left = (depth.width / 2 - columns) / depth.focal_length
        self._up = (depth.height / 2 - rows) / depth.focal_length
        # The two cameras may differ in size and in field of view.
        self.rgb_x = rgb.width / 2 - self._left * rgb.focal_length
        self.rgb_y = rgb.height / 2 - self._up * rgb.focal_length

    def rays(self, tilt: float) -> np.ndarray:
        """Return how far each ray goes forward, left and up, with the camera tilted up by so many degrees."""
        pitch = math.radians(self._pitch + tilt)
        sin, cos = math.sin(pitch), math.cos(pitch)
        return np.stack([cos - self._up * sin, self._left, sin + self._up * cos]).astype(np.float32)


class View:
    """One observation as points. The arrays have one element for each depth sample."""

    def __init__(self, observation: Observation, optics: Optics, tilt: float = 0, feet: float = 0) -> None:
        self.pose, self.optics, self.feet = Pose.of(observation), optics, feet
        depth = observation.depth[optics.samples]
        self._rays = optics.rays(tilt)
        forward, left, self._above_eye = self._rays * depth
        sin, cos = math.sin(self.pose.heading), math.cos(self.pose.heading)
        offsets = np.stack([forward * cos - left * sin, forward * sin + left * cos], axis=-1)
        self.places = offsets + self.pose.place.astype(np.float32)
        self.distances = np.hypot(forward, left)  # 0 for holes, and for anything too near
        self.is_far = depth >= optics.reach
        self.is_surface = (depth > 0) & ~self.is_far

    @property
    def eye(self) -> float:
        return self.feet + self.optics.height

    @property
    def heights(self) -> np.ndarray:
        return self.eye + self._above_eye

    @cached_property
    def is_ground(self) -> np.ndarray:
        """The samples on flat surfaces that face up: floors and stairs, but also seats and tables."""
        rise, run = (
            abs(np.diff(values, axis=0, prepend=np.nan)) for values in (self._above_eye, self.distances)
        )
        is_flat = (rise < _FLAT_RISE) & (rise < _FLAT_SLOPE * run)
        return is_flat & self.is_surface & (self._above_eye < -0.1)

    def shows(self, place: np.ndarray, height: float, leeway: float) -> bool:
        """Whether a point is in the frame, with nothing more than `leeway` in front of it."""
        distance, bearing = self.pose.distance_to(place), self.pose.bearing_of(place)
        if math.cos(bearing) <= 0:
            return False
        sight = np.array([distance * math.cos(bearing), distance * math.sin(bearing), height - self.eye])
        alignment = np.tensordot(sight, self._rays, 1) / np.linalg.norm(self._rays, axis=0)
        row, column = np.unravel_index(alignment.argmax(), alignment.shape)
        is_inside = 0 < row < alignment.shape[0] - 1 and 0 < column < alignment.shape[1] - 1
        return bool(is_inside and self.distances[row, column] > distance - leeway)
