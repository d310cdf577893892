"""RGB-D frames of a glTF scene, drawn on the CPU as habitat draws them: unlit, with back faces culled."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from objnav.backends.embedded.raster import CHUNK_SIZE, FAR, NEAR, rasterise
from objnav.backends.embedded.scene import Triangles, load_scene
from objnav.backends.embedded.shading import shade
from objnav.backends.orientation import Z_UP
from objnav.geometry import Pose
from objnav.tasks import Camera
from objnav.tasks.settings import HABITAT_024, Habitat


class Renderer:
    """Raises DataError for a damaged scene, and UnsupportedSceneError for one that it cannot render."""

    def __init__(
        self,
        scene_file: Path,
        rotation: np.ndarray = Z_UP,
        habitat: Habitat = HABITAT_024,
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
        """New arrays: uint8 (H, W, 3) colours, and float32 (H, W) metres along the camera's axis.

        Both are 0 where nothing is seen.
        """
        view = _view_matrix(eye, rgb_camera)
        nearness, seen = self._nearest_triangles(view, rgb_camera)
        rgb = np.zeros((*seen.shape, 3), np.uint8)
        shade(*self._triangles, *self._atlas, view, seen, np.empty((2, rgb_camera.width), np.int32), rgb)
        if depth_camera != rgb_camera:
            nearness, seen = self._nearest_triangles(_view_matrix(eye, depth_camera), depth_camera)
        return rgb, np.divide(seen >= 0, nearness, out=nearness)

    def _nearest_triangles(self, view: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        nearness = np.full((camera.height, camera.width), 1 / FAR, np.float32)
        seen = np.full(nearness.shape, -1, np.int32)
        rasterise(self._triangles.corners, self._chunks_in_view(view, camera), view, nearness, seen)
        return nearness, seen

    def _chunks_in_view(self, view: np.ndarray, camera: Camera) -> np.ndarray:
        """Nearest first, so that fewer pixels are written twice."""
        x, y, depth = view
        sides = (x + depth, camera.width * depth - x, y + depth, camera.height * depth - y)
        planes = np.array([depth - (0, 0, 0, NEAR), *sides])
        # einsum, because a matrix product would wake BLAS's threads.
        centres = np.einsum("pi,ci->pc", planes[:, :3], self._chunk_centres) + planes[:, 3:]
        reach = np.einsum("pi,ci->pc", np.abs(planes[:, :3]), self._chunk_extents)
        chunks = np.flatnonzero((centres + reach >= 0).all(axis=0))
        return chunks[np.argsort(centres[0, chunks], kind="stable")]


def _view_matrix(eye: Pose, camera: Camera) -> np.ndarray:
    sin, cos = math.sin(eye.heading), math.cos(eye.heading)
    rise, level = math.sin(eye.tilt), math.cos(eye.tilt)
    right = np.array([cos, 0, -sin])
    down = np.array([-sin * rise, -level, -cos * rise])
    forward = np.array([-sin * level, rise, -cos * level])
    x = camera.focal_length * right + (camera.width - 1) / 2 * forward
    y = camera.focal_length * down + (camera.height - 1) / 2 * forward
    axes = np.array([x, y, forward])
    return np.column_stack([axes, -axes @ eye.position])


def _neighbours_together(corners: np.ndarray) -> np.ndarray:
    """Orders triangles along a Z-order curve, so that each chunk fills a small box."""
    points = corners[:, 0].astype(float)
    points -= points.min(axis=0)
    cells = (points * (1023 / max(points.max(), 1))).astype(np.intp)
    spread = sum((np.arange(1024) >> bit & 1) << 3 * bit for bit in range(10))
    x, y, z = np.take(spread, cells).T
    return np.argsort(x | y << 1 | z << 2, kind="stable")
