"""The pictures that go into the run's notes."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from PIL import Image, ImageDraw

from .candidates import Candidate
from .detection import Detection
from .floor_map import FloorMap
from .view import Pose

_UNSEEN, _FLOOR, _PROMISING = (203, 208, 214), (255, 255, 255), (255, 214, 112)
_FURNITURE, _WALL, _BUMP = (130, 138, 148), (45, 50, 58), (214, 69, 65)
_AGENT, _TARGET, _BELIEVED, _DOUBTED = (31, 108, 219), (150, 70, 200), (24, 160, 88), (232, 120, 30)
_DROP = (120, 200, 215)
_SHADES = 8  # with few colours the picture is stored without loss
_ZOOM = 2


def map_picture(
    floor: FloorMap, pose: Pose, candidates: Sequence[Candidate], target: np.ndarray | None
) -> np.ndarray:
    """Draw the map, with the starting heading pointing up."""
    layers = floor.layers
    promise = np.rint(layers.promise[..., None] * _SHADES) / _SHADES
    pixels = (_FLOOR + promise * np.subtract(_PROMISING, _FLOOR)).astype(np.uint8)
    pixels[~layers.seen] = _UNSEEN
    pixels[layers.obstacle] = _FURNITURE
    pixels[layers.obstacle & layers.wall] = _WALL
    pixels[layers.drop] = _DROP
    pixels[layers.bumped] = _BUMP
    pixels[layers.trodden] = _AGENT
    for candidate in candidates:
        pixels[floor.cells(candidate.clearest.places)] = _BELIEVED if candidate.is_confirmed else _DOUBTED
    if target is not None:
        pixels[floor.around(target, 0.15)] = _TARGET
    pixels[floor.around(pose.place, 0.18) | floor.around(pose.ahead(0.22), 0.09)] = _AGENT
    return pixels[::-1, ::-1].repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)


def detections_picture(rgb: np.ndarray, detections: Sequence[Detection]) -> np.ndarray:
    picture = Image.fromarray(rgb)
    pen = ImageDraw.Draw(picture)
    for (left, top, right, bottom), confidence, _ in detections:
        colour = _BELIEVED if confidence > 0.5 else _DOUBTED
        pen.rectangle((left, top, right, bottom), outline=colour, width=3)
        corner = max(left, 0) + 6, max(top, 0) + 4
        pen.text(corner, f"{confidence:.2f}", "white", font_size=18, stroke_width=2, stroke_fill=colour)
    return np.asarray(picture)
