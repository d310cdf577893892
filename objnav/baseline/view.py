"""One observation, as points in the coordinate frame of the start pose."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from objnav import Briefing, Observation

_DEPTH_ROWS, _DEPTH_COLUMNS = 120, 320  # about as many as are used; more add nothing to a map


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
        self.height, self.reach = task.camera_height, task.max_depth
        self.samples = np.s_[:: depth.height // _DEPTH_ROWS or 1, :: depth.width // _DEPTH_COLUMNS or 1]
        rows, columns = (axis[self.samples] + 0.5 for axis in np.indices((depth.height, depth.width)))
        left = (depth.width / 2 - columns) / depth.focal_length
        up = (depth.height / 2 - rows) / depth.focal_length
        # The two cameras may differ in size and in field of view.
        self.rgb_x, self.rgb_y = (
            rgb.width / 2 - left * rgb.focal_length,
            rgb.height / 2 - up * rgb.focal_length,
        )
        sin, cos = math.sin(math.radians(task.camera_pitch)), math.cos(math.radians(task.camera_pitch))
        self.rays = np.stack([cos - up * sin, left, sin + up * cos]).astype(np.float32)  # forward, left, up


class View:
    """One observation as points. The arrays have one element for each depth sample."""

    def __init__(self, observation: Observation, optics: Optics) -> None:
        self.pose, self.rgb, self.optics = Pose.of(observation), observation.rgb, optics
        depth = observation.depth[optics.samples]
        forward, left, up = optics.rays * depth
        sin, cos = math.sin(self.pose.heading), math.cos(self.pose.heading)
        offsets = np.stack([forward * cos - left * sin, forward * sin + left * cos], axis=-1)
        self.places = offsets + self.pose.place.astype(np.float32)
        self.heights = optics.height + up
        self.distances = np.hypot(forward, left)  # 0 for holes, and for anything too near
        self.is_far = depth >= optics.reach
        self.is_surface = (depth > 0) & ~self.is_far

    def shows(self, place: np.ndarray, height: float, leeway: float) -> bool:
        """Whether a point is in the frame, with nothing more than `leeway` in front of it."""
        distance, bearing = self.pose.distance_to(place), self.pose.bearing_of(place)
        sight = np.array(
            [distance * math.cos(bearing), distance * math.sin(bearing), height - self.optics.height]
        )
        alignment = np.tensordot(sight, self.optics.rays, 1) / np.linalg.norm(self.optics.rays, axis=0)
        row, column = np.unravel_index(alignment.argmax(), alignment.shape)
        is_inside = 0 < row < alignment.shape[0] - 1 and 0 < column < alignment.shape[1] - 1
        return bool(is_inside and self.distances[row, column] > distance - leeway)
