"""From habitat's RGBA buffer to an agent's RGB frame."""

from __future__ import annotations

import numpy as np

from objnav.navmesh.kernels.jit import entry_point


def without_alpha(rgba: np.ndarray) -> np.ndarray:
    """`rgba` is as habitat gives it: a view, upside down, of a buffer whose rows run from the bottom."""
    height, width, _ = rgba.shape
    rgb = np.empty((height, width, 3), np.uint8)
    _copy_upright(np.ascontiguousarray(rgba[::-1]).reshape(height, -1), rgb.reshape(height, -1))
    return rgb


@entry_point
def _copy_upright(rgba: np.ndarray, rgb: np.ndarray) -> None:
    """numpy's strided copy would take longer than all the rest of a step on a GPU."""
    for row in range(len(rgb)):
        source, target = rgba[len(rgb) - 1 - row], rgb[row]
        for pixel in range(len(target) // 3):
            target[3 * pixel] = source[4 * pixel]
            target[3 * pixel + 1] = source[4 * pixel + 1]
            target[3 * pixel + 2] = source[4 * pixel + 2]
