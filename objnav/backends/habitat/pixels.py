"""From habitat's buffers to an agent's frames, each in one pass.

An image comes as habitat gives it: a view, upside down, of a buffer whose rows run from the bottom.
numpy would take longer over them than all the rest of a step on a GPU.
"""

from __future__ import annotations

import numpy as np

from objnav.navmesh.kernels.jit import entry_point
from objnav.tasks import Task


def without_alpha(rgba: np.ndarray) -> np.ndarray:
    height, width, _ = rgba.shape
    rgb = np.empty((height, width, 3), np.uint8)
    _copy_upright(np.ascontiguousarray(rgba[::-1]).reshape(height, -1), rgb.reshape(height, -1))
    return rgb


def in_range(raw: np.ndarray, task: Task) -> np.ndarray:
    """What `sensed_depth` gives in metres."""
    depth = np.empty(raw.shape, np.float32)
    _limit_upright(
        np.ascontiguousarray(raw[::-1]), np.float32(task.min_depth), np.float32(task.max_depth), depth
    )
    return depth


@entry_point
def _limit_upright(raw: np.ndarray, near: np.float32, far: np.float32, depth: np.ndarray) -> None:
    for row in range(len(depth)):
        source, target = raw[len(depth) - 1 - row], depth[row]
        for pixel in range(len(target)):
            metres = source[pixel]
            target[pixel] = np.float32(0) if metres <= near else far if metres > far else metres


@entry_point
def _copy_upright(rgba: np.ndarray, rgb: np.ndarray) -> None:
    for row in range(len(rgb)):
        source, target = rgba[len(rgb) - 1 - row], rgb[row]
        for pixel in range(len(target) // 3):
            target[3 * pixel] = source[4 * pixel]
            target[3 * pixel + 1] = source[4 * pixel + 1]
            target[3 * pixel + 2] = source[4 * pixel + 2]
