"""From habitat's RGBA buffer to an agent's RGB frame."""

from __future__ import annotations

import numpy as np


def without_alpha(rgba: np.ndarray) -> np.ndarray:
    """Drop the alpha channel.

    Whole pixels are written three bytes apart, so that each covers the previous alpha. On a GPU, copying
    `rgba[..., :3]` takes longer than the rest of a step. A numba kernel would add the compiler to each
    server's memory.
    """
    height, width, _ = rgba.shape
    rgb = np.empty(height * width * 3 + 1, np.uint8)
    np.ndarray((height, width), np.uint32, rgb, strides=(width * 3, 3))[:] = rgba.view(np.uint32)[..., 0]
    return rgb[:-1].reshape(height, width, 3)
