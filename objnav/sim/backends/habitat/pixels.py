"""From habitat's RGBA buffer to an agent's RGB frame."""

from __future__ import annotations

import numpy as np


def without_alpha(rgba: np.ndarray) -> np.ndarray:
    """Pixels are written whole, three bytes apart, so that each covers the alpha of the one before.

    A copy of `rgba[..., :3]` takes longer than all the rest of a step on a GPU, and a kernel would
    add numba's compiler to each server's memory.
    """
    height, width, _ = rgba.shape
    rgb = np.empty(height * width * 3 + 1, np.uint8)
    np.ndarray((height, width), np.uint32, rgb, strides=(width * 3, 3))[:] = rgba.view(np.uint32)[..., 0]
    return rgb[:-1].reshape(height, width, 3)
