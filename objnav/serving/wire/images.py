"""Images as base64 PNG text."""

from __future__ import annotations

import base64
import io
import zlib

import numpy as np
from PIL import Image


def encode_png(pixels: np.ndarray) -> str:
    """Encode uint8 RGB or grey, or uint16 grey. Each image is sent once, so speed matters more than size."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return base64.b64encode(file.getbuffer()).decode()
