"""Maps and captions as Pillow pictures, in the colours of the page."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Sequence, Tuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from objnav.analysis.reports.maps.atlas import EpisodeMap
from objnav.analysis.reports.maps.colours import COLOURS, Colour
from objnav.analysis.reports.maps.floors import BACKGROUND, Layer

Size = Tuple[int, int]

WHITE, INK, QUIET, PATH, REFERENCE, WARNING = (
    COLOURS[name] for name in ("page", "ink", "quiet", "path", "reference", "warning")
)

_FINE = 2  # Pillow draws no smooth lines, so maps are drawn this much larger and reduced
_ARROW = np.array([(0, -12), (9, 9), (0, 4), (-9, 9)])  # pixels, facing -Z
_DASH = 6  # pixels


class FloorPanel:
    """One floor of an episode's map. The parts that do not move are drawn once."""

    def __init__(self, episode_map: EpisodeMap, floor: int, size: Size) -> None:
        self._map, self._floor = episode_map, floor
        view, fine = episode_map.view, np.array(size) * _FINE
        self._scale = 0.94 * min(fine / (view.width, view.depth))
        self._origin = view.corners.mean(axis=0) - fine / 2 / self._scale
        self._base = Image.new("RGB", (size[0] * _FINE, size[1] * _FINE), BACKGROUND)
        for layer in filter(None, (episode_map.plan(floor), episode_map.goal_region(floor))):
            self._lay(layer)
        draw = ImageDraw.Draw(self._base)
        for piece in self._pieces(episode_map.reference):
            _line(draw, piece, REFERENCE, 2)
        for piece in episode_map.shortest_pieces(floor):
            _dashed_line(draw, (piece - self._origin) * self._scale)
        for (target,) in self._pieces(episode_map.shortest[-1:]):
            _disc(draw, target, 3, INK)
        self._draw_scale(draw)

    def showing(self, path: np.ndarray, heading: float, colour: Colour) -> Image.Image:
        """Draw the map with the agent at the end of `path`."""
        picture = self._base.copy()
        draw = ImageDraw.Draw(picture)
        for piece in self._pieces(path):
            _line(draw, piece, PATH, 3)
        for (start,) in self._pieces(path[:1]):
            _disc(draw, start, 7.5, PATH)
            _disc(draw, start, 4.5, WHITE)
        sin, cos = math.sin(heading), math.cos(heading)
        for (end,) in self._pieces(path[-1:]):
            arrow = _ARROW @ np.array([(cos, -sin), (sin, cos)]) * _FINE
            for grown, fill in ((1.3, WHITE), (1.0, colour)):
                draw.polygon((end + grown * arrow).ravel().tolist(), fill)
        return picture.reduce(_FINE)

    def _pieces(self, line: np.ndarray) -> list[np.ndarray]:
        return [(piece - self._origin) * self._scale for piece in self._map.pieces(line, self._floor)]

    def _lay(self, layer: Layer) -> None:
        density = layer.picture.width / layer.box.width
        left, top = (self._origin - layer.box.corners[0]) * density
        step = density / self._scale
        laid = layer.picture.convert("RGBA").transform(
            self._base.size, Image.Transform.AFFINE, (step, 0, left, 0, step, top), Image.Resampling.BILINEAR
        )
        self._base.paste(laid, mask=laid)

    def _draw_scale(self, draw: ImageDraw.ImageDraw) -> None:
        metres = next((length for length in (50, 20, 10, 5, 2) if length * self._scale < 110 * _FINE), 1)
        left, level = 12 * _FINE, self._base.height - 12 * _FINE
        right = left + metres * self._scale
        draw.line((left, level, right, level), QUIET, 2 * _FINE)
        draw.text((right + 6 * _FINE, level), f"{metres} m", QUIET, font(12 * _FINE), anchor="lm")


@lru_cache(maxsize=16)
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def write(picture: Image.Image, at: Size, size: int, parts: Sequence[tuple[str, Colour]], right: int) -> None:
    """Draw one line of text in several colours, truncated at the column `right`."""
    draw, left = ImageDraw.Draw(picture), float(at[0])
    for text, colour in parts:
        length = int(4 * max(0, right - left) / size)
        while text and length and left + draw.textlength(_cut_to(text, length), font(size)) > right:
            length = min(length, len(text)) - 1
        shown = _cut_to(text, length)
        draw.text((left, at[1]), shown, colour, font(size))
        left += draw.textlength(shown, font(size)) + size


def _cut_to(text: str, length: int) -> str:
    return f"{text[:length]}..." if 0 < length < len(text) else text[:length]


def shaded_depth(depth: np.ndarray) -> Image.Image:
    """Colour a depth image from 0 to 1. Near is light, far is dark blue, and missing readings are black."""
    grey = Image.fromarray((depth * 255).astype(np.uint8))
    shaded = ImageOps.colorize(grey, black=(255, 244, 214), mid=(64, 160, 170), white=(28, 44, 104))
    shaded.paste((0, 0, 0), mask=Image.fromarray(depth == 0))
    return shaded


def _line(draw: ImageDraw.ImageDraw, points: np.ndarray, colour: Colour, width: int) -> None:
    draw.line(points.ravel().tolist(), colour, width * _FINE, joint="curve")


def _dashed_line(draw: ImageDraw.ImageDraw, points: np.ndarray) -> None:
    along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    marks = np.arange(0, along[-1], _DASH * _FINE)
    ends = np.stack([np.interp(marks, along, axis) for axis in points.T], axis=1)
    for start, end in zip(ends[::2].tolist(), ends[1::2].tolist()):
        draw.line((*start, *end), INK, 3)


def _disc(draw: ImageDraw.ImageDraw, centre: np.ndarray, radius: float, colour: Colour) -> None:
    draw.ellipse((*(centre - radius * _FINE), *(centre + radius * _FINE)), colour)
