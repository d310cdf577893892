"""Renders a scene's depth and semantics, and relates their pixels to points in the world."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from objnav.benchmarks.tasks import Task
from objnav.core.cameras import Camera
from objnav.core.geometry import Pose
from objnav.core.storage import file_sha256
from objnav.sim.backends.embedded.renderer import Renderer, axes_of_pose
from objnav.sim.backends.embedded.scene import Surfaces
from objnav.sim.scenes.annotations import annotation_files, read_annotations
from objnav.sim.scenes.orientation import stage_rotation
from objnav.sim.scenes.scene import Scene

_SMALL_FRAME = 128 * 96  # pixels
_SURFACE_MARGIN = 0.06  # metres by which a visible point may lie behind its pixel's surface


@dataclass(frozen=True)
class Glance:
    """One view of a scene."""

    eye: Pose
    camera: Camera
    depth: np.ndarray  # metres along the camera's axis; 0 where there is no surface
    instances: np.ndarray  # 0 where there is none, and so everywhere in a scene without semantics

    @cached_property
    def axes(self) -> np.ndarray:
        """The camera's right, down and forward, as rows."""
        return np.array(axes_of_pose(self.eye))

    @property
    def rays(self) -> np.ndarray:
        """For each pixel, the point along `axes` that is at a depth of 1."""
        return _rays(self.camera)

    @property
    def ray_lengths(self) -> np.ndarray:
        return _ray_lengths(self.camera)

    def local(self, points: np.ndarray) -> np.ndarray:
        """Convert points in the world to points along `axes`."""
        return (points - self.eye.position) @ self.axes.T

    def surface_points(self, pixels: np.ndarray) -> np.ndarray:
        """The points in the world that the pixels of a mask show, as (N, 3)."""
        return (self.rays[pixels] * self.depth[pixels, None]) @ self.axes + self.eye.position

    def shows(self, points: np.ndarray, within: float = math.inf) -> np.ndarray:
        """For each of (N, 3) points, whether it is in the frame, in front of any surface, and near enough."""
        right, down, forward = self.local(points).T
        width, height = self.camera.width, self.camera.height
        scale = self.camera.focal_length / np.maximum(forward, 1e-6)
        right, down = right * scale, down * scale
        is_shown = (forward > 0) & (forward <= within) & (abs(right) < width / 2) & (abs(down) < height / 2)
        rows, columns = (down[is_shown] + height / 2).astype(int), (right[is_shown] + width / 2).astype(int)
        depth = self.depth[rows.clip(max=height - 1), columns.clip(max=width - 1)]
        is_shown[is_shown] = (depth == 0) | (depth > forward[is_shown] - _SURFACE_MARGIN)
        return is_shown


class Eyes:
    """Looks at one scene: at its semantic mesh if it has one, and otherwise at its bare geometry."""

    def __init__(self, scene: Scene, task: Task) -> None:
        rotation = stage_rotation(scene.read_for(task))
        self._annotations = read_annotations(scene.file) if _has_semantics(scene) else None
        self.has_semantics = self._annotations is not None
        if self._annotations:
            self._renderer = Renderer(self._annotations.mesh, rotation, surfaces=Surfaces.LABELS)
        else:
            self._renderer = Renderer(scene.file, rotation, task.habitat, Surfaces.BLANK)
        self.categories = self._annotations.categories if self._annotations else {0: "Unknown"}

    def look(self, eye: Pose, camera: Camera) -> Glance:
        if self._annotations is None:
            depth = self._renderer.render_depth(eye, camera)
            return Glance(eye, camera, depth, np.zeros(depth.shape, np.int32))
        colours, depth = self._renderer.render(eye, camera, camera)
        return Glance(eye, camera, depth, self._annotations.ids_of(colours))


def semantics_sha256(scene: Scene) -> str | None:
    """The hashes of a scene's semantic files, or None if one is missing."""
    return " ".join(map(file_sha256, annotation_files(scene.file))) if _has_semantics(scene) else None


def _has_semantics(scene: Scene) -> bool:
    return all(file.is_file() for file in annotation_files(scene.file))


def shrunk(camera: Camera) -> Camera:
    """A camera with the same view, and only enough pixels to measure an object's share of it."""
    scale = min(1.0, math.sqrt(_SMALL_FRAME / (camera.width * camera.height)))
    return Camera(max(1, round(camera.width * scale)), max(1, round(camera.height * scale)), camera.hfov)


@lru_cache(maxsize=8)
def _rays(camera: Camera) -> np.ndarray:
    rows, columns = np.indices((camera.height, camera.width))
    right = (columns - (camera.width - 1) / 2) / camera.focal_length
    down = (rows - (camera.height - 1) / 2) / camera.focal_length
    return np.stack([right, down, np.ones_like(right)], axis=-1).astype(np.float32)


@lru_cache(maxsize=8)
def _ray_lengths(camera: Camera) -> np.ndarray:
    return np.linalg.norm(_rays(camera), axis=-1)
