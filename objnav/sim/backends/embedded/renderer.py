"""Renders RGB-D frames of a glTF scene on the CPU as habitat does: unlit, with back faces culled."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Iterable, NamedTuple

import numpy as np

from objnav.benchmarks.tasks.settings import HABITAT_024, HabitatRelease
from objnav.core.cameras import Camera, CameraView
from objnav.core.geometry import Pose, Quaternion, Vec3, vec3
from objnav.sim.backends.embedded.lanes import LANES
from objnav.sim.backends.embedded.projection import View
from objnav.sim.backends.embedded.raster import Band, rasterise
from objnav.sim.backends.embedded.scene import Surfaces, Triangles, load_scene
from objnav.sim.backends.embedded.shading import new_scratch, shade
from objnav.sim.backends.embedded.threads import share_among_idle_cores
from objnav.sim.backends.embedded.tree import MAX_DEPTH, build_tree
from objnav.sim.scenes.orientation import Z_UP

_BAND_PIXELS = 40_000  # so that a band's buffers stay in a core's own cache


class Axes(NamedTuple):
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
        surfaces: Surfaces = Surfaces.COLOURS,
    ) -> None:
        triangles, self._atlas = load_scene(scene_file, rotation, habitat, surfaces)
        self._tree, order = build_tree(triangles.corners)
        is_tinted = triangles.tints.min() < 255  # a scan is not, and is shaded faster without its tints
        self._triangles = Triangles(
            corners=_by_coordinate(triangles.corners, order),
            uvs=triangles.uvs.take(order, axis=0),
            tints=triangles.tints.take(order if is_tinted else order[:0], axis=0),
            textures=triangles.textures.take(order),
        )

    def render(self, eye: Pose, rgb_camera: Camera, depth_camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return new arrays: uint8 (H, W, 3) colours, and float32 (H, W) metres along the camera's axis.

        Both are 0 where no surface is visible.
        """
        return self._render(eye.position, axes_of_pose(eye), rgb_camera, depth_camera)

    def render_depth(self, eye: Pose, camera: Camera) -> np.ndarray:
        return self._draw(_view(eye.position, axes_of_pose(eye), camera), camera, None)

    def render_view(self, view: CameraView) -> tuple[np.ndarray, np.ndarray]:
        return self._render(view.position, _axes_of_rotation(view.rotation), view.camera, view.camera)

    def _render(
        self, position: Vec3, axes: Axes, rgb_camera: Camera, depth_camera: Camera
    ) -> tuple[np.ndarray, np.ndarray]:
        rgb = np.empty((rgb_camera.height, rgb_camera.width, 3), np.uint8)
        depth = self._draw(_view(position, axes, rgb_camera), rgb_camera, rgb)
        if depth_camera != rgb_camera:
            depth = self._draw(_view(position, axes, depth_camera), depth_camera, None)
        return rgb, depth

    def _draw(self, view: View, camera: Camera, rgb: np.ndarray | None) -> np.ndarray:
        """Return the depth, and fill `rgb` if it is given."""
        width, height = camera.width, camera.height
        depth = np.empty((height, width), np.float32)
        band_height = math.ceil(height / math.ceil(width * height / _BAND_PIXELS))

        def draw_bands(tops: Iterable[int]) -> None:
            shape = (band_height, width + LANES)
            nearness, seen = np.empty(shape, np.float32), np.empty(shape, np.int32)
            stack, scratch = np.empty(MAX_DEPTH + 1, np.int32), new_scratch(width)
            for top in tops:
                band = Band(top, min(top + band_height, height), width, nearness, seen)
                rasterise(self._tree, self._triangles.corners, view, band, stack, depth)
                if rgb is not None:
                    shade(self._triangles, self._atlas, view, band, scratch, rgb.reshape(height, -1))

        share_among_idle_cores(draw_bands, range(0, height, band_height))
        return depth


def _by_coordinate(corners: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Rearrange (N, 3, 3) corners as (3, 3, N + LANES), so that lanes can load consecutive triangles."""
    arranged = np.zeros((3, 3, len(order) + LANES), np.float32)
    for corner in range(3):
        arranged[corner, :, : len(order)] = corners[:, corner].take(order, axis=0).T
    return arranged


def axes_of_pose(eye: Pose) -> Axes:
    sin, cos = math.sin(eye.heading), math.cos(eye.heading)
    rise, level = math.sin(eye.tilt), math.cos(eye.tilt)
    return Axes(
        right=np.array([cos, 0, -sin]),
        down=np.array([-sin * rise, -level, -cos * rise]),
        forward=np.array([-sin * level, rise, -cos * level]),
    )


def _axes_of_rotation(rotation: Quaternion) -> Axes:
    x, y, z, w = rotation
    return Axes(
        right=np.array([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]),
        down=-np.array([2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)]),
        forward=-np.array([2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)]),
    )


def _view(position: Vec3, axes: Axes, camera: Camera) -> View:
    column = camera.focal_length * axes.right + (camera.width - 1) / 2 * axes.forward
    row = camera.focal_length * axes.down + (camera.height - 1) / 2 * axes.forward
    # Lanes hold float32. With these rounded too, lanes and plain numbers project a point to the same place.
    rounded = np.array([position, column, row, axes.forward], np.float32)
    return View(*map(vec3, rounded.tolist()))
