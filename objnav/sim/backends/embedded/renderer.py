"""Renders RGB-D frames of a glTF scene on the CPU as habitat does: unlit, with back faces culled."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from objnav.benchmarks.tasks.settings import HABITAT_024, HabitatRelease
from objnav.core.cameras import Camera, CameraView
from objnav.core.geometry import Pose, Quaternion, Vec3
from objnav.sim.backends.embedded.raster import CHUNK_SIZE, FAR, NEAR, rasterise
from objnav.sim.backends.embedded.scene import Triangles, load_scene
from objnav.sim.backends.embedded.shading import shade
from objnav.sim.scenes.orientation import Z_UP


class _Axes(NamedTuple):
    """A camera's directions in the world."""

    right: np.ndarray
    down: np.ndarray
    forward: np.ndarray


class Renderer:
    """Raises DataError for a damaged scene, and UnsupportedSceneError for one that it cannot render."""

    def __init__(
        self,
        scene_file: Path,
        rotation: np.ndarray = Z_UP,
        habitat: HabitatRelease = HABITAT_024,
        *,
        labels: bool = False,
    ) -> None:
        triangles, self._atlas = load_scene(scene_file, rotation, habitat, labels=labels)
        order = _neighbours_together(triangles.corners)
        self._triangles = Triangles(*(column.take(order, axis=0) for column in triangles))
        points = self._triangles.corners.reshape(-1, 3)
        starts = np.arange(0, len(points), 3 * CHUNK_SIZE)
        low = np.minimum.reduceat(points, starts).astype(float)
        high = np.maximum.reduceat(points, starts).astype(float)
        self._chunk_centres, self._chunk_extents = (high + low) / 2, (high - low) / 2

    def render(self, eye: Pose, rgb_camera: Camera, depth_camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return new arrays: uint8 (H, W, 3) colours, and float32 (H, W) metres along the camera's axis.

        Both are 0 where no surface is visible.
        """
        return self._render(eye.position, _axes_of_pose(eye), rgb_camera, depth_camera)

    def render_view(self, view: CameraView) -> tuple[np.ndarray, np.ndarray]:
        return self._render(view.position, _axes_of_rotation(view.rotation), view.camera, view.camera)

    def _render(
        self, position: Vec3, axes: _Axes, rgb_camera: Camera, depth_camera: Camera
    ) -> tuple[np.ndarray, np.ndarray]:
        view = _view_matrix(position, axes, rgb_camera)
        nearness, seen = self._nearest_triangles(view, rgb_camera)
        rgb = np.zeros((*seen.shape, 3), np.uint8)
        shade(*self._triangles, *self._atlas, view, seen, np.empty((2, rgb_camera.width), np.int32), rgb)
        if depth_camera != rgb_camera:
            nearness, seen = self._nearest_triangles(_view_matrix(position, axes, depth_camera), depth_camera)
        return rgb, np.divide(seen >= 0, nearness, out=nearness)

    def _nearest_triangles(self, view: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        nearness = np.full((camera.height, camera.width), 1 / FAR, np.float32)
        seen = np.full(nearness.shape, -1, np.int32)
        rasterise(self._triangles.corners, self._chunks_in_view(view, camera), view, nearness, seen)
        return nearness, seen

    def _chunks_in_view(self, view: np.ndarray, camera: Camera) -> np.ndarray:
        """Return the visible chunks, nearest first, so that fewer pixels are written twice."""
        x, y, depth = view
        sides = (x + depth, camera.width * depth - x, y + depth, camera.height * depth - y)
        planes = np.array([depth - (0, 0, 0, NEAR), *sides])
        # einsum, because a matrix product would wake BLAS's threads.
        centres = np.einsum("pi,ci->pc", planes[:, :3], self._chunk_centres) + planes[:, 3:]
        reach = np.einsum("pi,ci->pc", np.abs(planes[:, :3]), self._chunk_extents)
        chunks = np.flatnonzero((centres + reach >= 0).all(axis=0))
        return chunks[np.argsort(centres[0, chunks], kind="stable")]


def _axes_of_pose(eye: Pose) -> _Axes:
    sin, cos = math.sin(eye.heading), math.cos(eye.heading)
    rise, level = math.sin(eye.tilt), math.cos(eye.tilt)
    return _Axes(
        right=np.array([cos, 0, -sin]),
        down=np.array([-sin * rise, -level, -cos * rise]),
        forward=np.array([-sin * level, rise, -cos * level]),
    )


def _axes_of_rotation(rotation: Quaternion) -> _Axes:
    x, y, z, w = rotation
    return _Axes(
        right=np.array([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]),
        down=-np.array([2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)]),
        forward=-np.array([2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)]),
    )


def _view_matrix(position: Vec3, axes: _Axes, camera: Camera) -> np.ndarray:
    x = camera.focal_length * axes.right + (camera.width - 1) / 2 * axes.forward
    y = camera.focal_length * axes.down + (camera.height - 1) / 2 * axes.forward
    rows = np.array([x, y, axes.forward])
    return np.column_stack([rows, -rows @ position])


def _neighbours_together(corners: np.ndarray) -> np.ndarray:
    """Orders triangles along a Z-order curve, so that each chunk fills a small box."""
    points = corners[:, 0].astype(float)
    points -= points.min(axis=0)
    cells = (points * (1023 / max(points.max(), 1))).astype(np.intp)
    spread = sum((np.arange(1024) >> bit & 1) << 3 * bit for bit in range(10))
    x, y, z = np.take(spread, cells).T
    return np.argsort(x | y << 1 | z << 2, kind="stable")
