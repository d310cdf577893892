"""A scene's floors as flat pictures, with +X to the right and +Z down."""

from __future__ import annotations

import base64
import io
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from objnav.analysis.reports.maps.colours import COLOURS

BACKGROUND, GOAL = COLOURS["ground"], COLOURS["success"]
# One ramp from dark to light, so that averaging its indices smooths an edge.
_SHADES = [
    (139, 148, 161),
    (156, 164, 175),
    (172, 179, 189),
    (188, 194, 203),
    (205, 210, 217),
    (221, 225, 231),
    BACKGROUND,
    (255, 255, 255),
]
_EDGE, _NOOK, _GROUND, _FLOOR = 0, 5, 6, 7

_PIXELS_PER_METRE = 48
_MAX_PIXELS = 1100  # on the longer side
_SUPERSAMPLING = 2
_MARGIN = 0.4  # metres
_STOREY = 1.5  # metres; levels nearer than this are one floor
_LEVEL_BAND = 0.25  # metres above and below a level that count as its area
_LEAST_FLOOR_AREA = 4.0  # square metres; less is a landing
_LEAST_ROOM_AREA = 6.0  # square metres; a smaller island is mostly the top or the inside of furniture


@dataclass(frozen=True)
class Box:
    """A rectangle on the ground, in metres."""

    x: float
    z: float
    width: float
    depth: float

    @classmethod
    def around(cls, points: np.ndarray, margin: float) -> Box:
        """`points` is (N, 2): x and z."""
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        return cls(*map(float, low), *map(float, high - low))

    @property
    def corners(self) -> np.ndarray:
        return np.array([(self.x, self.z), (self.x + self.width, self.z + self.depth)])


@dataclass(frozen=True, eq=False)
class Layer:
    """A picture, and its position on the ground."""

    picture: Image.Image
    box: Box

    @cached_property
    def base64_png(self) -> str:
        file = io.BytesIO()
        self.picture.save(file, "PNG")
        return base64.b64encode(file.getvalue()).decode()


class Floors:
    """The floors of one scene, from the lowest up. Each is drawn once, on first use."""

    def __init__(self, triangles: np.ndarray, islands: np.ndarray) -> None:
        """Take a navmesh's walkable triangles, and the island number of each."""
        self._triangles = triangles.astype(float)
        a, b, c = self._triangles.transpose(1, 0, 2)
        areas = np.abs(np.cross(b - a, c - a)[:, 1]) / 2
        island_areas = np.bincount(islands, areas)
        self._is_room = island_areas[islands] >= min(_LEAST_ROOM_AREA, island_areas.max())
        levels = _levels(self._triangles[self._is_room, :, 1].mean(axis=1), areas[self._is_room])
        self._ceilings = (levels[:-1] + levels[1:]) / 2
        self._plans: dict[int, Layer] = {}

    def at(self, heights: np.ndarray | float) -> np.ndarray:
        """The number of the floor that each height belongs to."""
        return np.asarray(np.searchsorted(self._ceilings, heights))

    def plan(self, floor: int) -> Layer:
        if floor not in self._plans:
            self._plans[floor] = self._draw(floor)
        return self._plans[floor]

    def _draw(self, floor: int) -> Layer:
        touched = self.at(self._triangles[:, :, 1])
        here = (touched.min(axis=1) <= floor) & (floor <= touched.max(axis=1))
        flat = self._triangles[:, :, ::2]
        box, scale, size = _canvas(flat[here].reshape(-1, 2), _MARGIN)
        large = (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING)
        pixels = (flat - (box.x, box.z)) * scale * _SUPERSAMPLING
        nooks, rooms = (_filled(pixels[here & kind], large) for kind in (~self._is_room, self._is_room))
        edges = rooms.filter(ImageFilter.BoxBlur(_SUPERSAMPLING)).point(lambda value: 255 * (value > 0))
        picture = Image.new("L", large, _GROUND)
        for shade, mask in ((_NOOK, nooks), (_EDGE, edges), (_FLOOR, rooms)):
            picture.paste(shade, mask=mask)
        picture = picture.reduce(_SUPERSAMPLING)
        picture.putpalette([channel for shade in _SHADES for channel in shade])
        return Layer(picture, box)


def region(points: np.ndarray, radius: float) -> Layer:
    """Draw the ground within `radius` of any of the (N, 2) points as a tint. The rest is transparent."""
    box, scale, size = _canvas(points, radius + 0.05)
    picture = Image.new("P", size)
    picture.putpalette([*GOAL, 0, *GOAL, 96], "RGBA")
    draw, reach = ImageDraw.Draw(picture), max(1.0, radius * scale)
    for x, z in np.unique(((points - (box.x, box.z)) * scale).round(), axis=0).tolist():
        draw.ellipse((x - reach, z - reach, x + reach, z + reach), fill=1)
    return Layer(picture, box)


def _canvas(points: np.ndarray, margin: float) -> tuple[Box, float, tuple[int, int]]:
    """Return a box of whole pixels around the points, its pixels per metre, and its size."""
    box = Box.around(points, margin)
    scale = min(_PIXELS_PER_METRE, _MAX_PIXELS / max(box.width, box.depth))
    width, depth = math.ceil(box.width * scale), math.ceil(box.depth * scale)
    return Box(box.x, box.z, width / scale, depth / scale), scale, (width, depth)


def _filled(triangles: np.ndarray, size: tuple[int, int]) -> Image.Image:
    mask = Image.new("L", size)
    draw = ImageDraw.Draw(mask)
    for corners in triangles.reshape(-1, 6).tolist():
        draw.polygon(corners, fill=255)
    return mask


def _levels(heights: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Find the floors' heights: those with the most walkable area, at least a storey apart."""
    order = np.argsort(heights)
    heights, below = heights[order], np.concatenate([[0], areas[order].cumsum()])
    low, high = (np.searchsorted(heights, heights + reach) for reach in (-_LEVEL_BAND, _LEVEL_BAND))
    nearby = below[high] - below[low]
    levels: list[float] = []
    while not levels or nearby.max() >= _LEAST_FLOOR_AREA:
        levels.append(heights[nearby.argmax()])
        nearby[np.abs(heights - levels[-1]) < _STOREY] = 0
    return np.sort(levels)
