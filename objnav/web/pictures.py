"""Encodes frames for a browser."""

from __future__ import annotations

import base64
import io
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from objnav.analysis.reports.maps.colours import COLOURS
from objnav.analysis.reports.maps.drawing import shaded_depth


def frame_urls(rgb: np.ndarray, depth: np.ndarray) -> dict[str, str]:
    """Encode a frame. `depth` is from 0 to 1."""
    return {"rgb": jpeg_url(Image.fromarray(rgb)), "depth": jpeg_url(shaded_depth(depth))}


def outline_url(pixels: np.ndarray) -> str:
    """Draw a line around a mask, on a transparent picture. Its white edge shows on any colour."""
    picture, inside = Image.new("RGBA", pixels.shape[::-1]), Image.fromarray(pixels).convert("L")
    for colour, width in (("white", 7), (COLOURS["success"], 5)):
        picture.paste(
            colour, mask=inside.filter(ImageFilter.BoxBlur(width)).point(lambda value: 255 * (value > 0))
        )
    picture.paste((0, 0, 0, 0), mask=inside)
    return _data_url(picture, "png")


def jpeg_url(image: Image.Image) -> str:
    return _data_url(image, "jpeg", quality=90)


def _data_url(image: Image.Image, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getbuffer()).decode()}"
