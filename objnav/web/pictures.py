"""Encodes frames for a browser."""

from __future__ import annotations

import base64
import io

import numpy as np
from PIL import Image

from objnav.analysis.reports.maps.drawing import shaded_depth


def frame_urls(rgb: np.ndarray, depth: np.ndarray) -> dict[str, str]:
    """Encode a frame. `depth` is from 0 to 1."""
    return {"rgb": jpeg_url(Image.fromarray(rgb)), "depth": jpeg_url(shaded_depth(depth))}


def jpeg_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getbuffer()).decode()}"
