"""The colours and patterns of floors, walls, windows and pictures."""

from __future__ import annotations

from functools import lru_cache
from random import Random

import numpy as np

from objnav.houses.files import png
from objnav.houses.mesh import Holes, Paint

WHITE = Paint((0.96, 0.96, 0.94))
FRAMES = (WHITE, WHITE, Paint((0.55, 0.38, 0.24)), Paint((0.36, 0.24, 0.16)))
BULB = Paint((1, 0.98, 0.9), glows=True)

_SIDE = 128  # pixels
_WALLS = (
    *((0.97, 0.96, 0.93), (0.95, 0.95, 0.95), (0.96, 0.92, 0.83), (0.91, 0.87, 0.8), (0.85, 0.85, 0.84)),
    *((0.8, 0.87, 0.91), (0.82, 0.88, 0.79), (0.96, 0.88, 0.72), (0.92, 0.82, 0.78)),
)
_WOODS = ((0.87, 0.7, 0.48), (0.72, 0.52, 0.33), (0.52, 0.35, 0.23), (0.78, 0.7, 0.6), (0.68, 0.42, 0.26))
_CARPETS = ((0.76, 0.71, 0.62), (0.62, 0.62, 0.63), (0.5, 0.56, 0.63), (0.68, 0.6, 0.52))
_TILES = ((0.94, 0.94, 0.92), (0.85, 0.8, 0.7), (0.66, 0.67, 0.68), (0.74, 0.84, 0.87))


def wood(chance: Random) -> Paint:
    return Paint(chance.choice(_WOODS), _pattern("planks", chance), 1.2)


def floor_paint(kind: str, boards: Paint, chance: Random) -> Paint:
    if kind == "bathroom" or (kind == "kitchen" and chance.random() < 0.7):
        return Paint(chance.choice(_TILES), _pattern("tiles", chance), chance.choice((0.6, 0.9)))
    if kind in ("bedroom", "study") and chance.random() < 0.45:
        return Paint(chance.choice(_CARPETS), _pattern("carpet", chance), 0.7)
    return boards


def wall_paint(kind: str, chance: Random) -> Paint:
    if kind == "bathroom" and chance.random() < 0.7:
        return Paint(chance.choice(_TILES), _pattern("tiles", chance), 0.5)
    return Paint(chance.choice(_WALLS), _pattern("plaster", chance), 1.5)


def outdoors(chance: Random) -> Paint:
    """Paint a bright sky over greenery, to be stretched over a window pane."""
    heights = np.arange(32)[:, None] + 9 * _noise(chance, 1, 8).repeat(4, axis=1) + 3 * _noise(chance, 32, 32)
    leaves = np.array([0.55, 0.68, 0.48]) + 0.2 * _noise(chance, 32, 32)[..., None]
    view = np.where(heights[..., None] > 25, leaves, (0.87, 0.93, 1.0))
    return Paint((1, 1, 1), png(_blurred(view, 2)), glows=True, holes=Holes.MOST)


def dark_print(chance: Random) -> Paint:
    """Paint a dim picture without a mount, which resembles a screen."""
    return Paint(
        (1, 1, 1), png(0.04 + 0.3 * _noise(chance, 4, 6)[..., None] * (0.5 + _noise(chance, 1, 3) / 2))
    )


def reflection(chance: Random) -> Paint:
    """Paint the smear that a scan shows in a mirror."""
    return Paint((0.9, 0.94, 0.96), png(np.stack([0.45 + 0.5 * _noise(chance, 3, 5)] * 3, axis=2)))


def artwork(chance: Random) -> Paint:
    """Paint patches of a few colours on a white mount, to be stretched over a picture."""
    palette = 0.15 + 0.8 * _noise(chance, 4, 3)
    rows, columns = (chance.choice((2, 3, 4, 6)) for _ in range(2))
    patches = palette[(4 * _noise(chance, rows, columns)).astype(int)]
    picture = patches.repeat(24 // rows, axis=0).repeat(24 // columns, axis=1)
    return Paint((1, 1, 1), png(_blurred(np.pad(picture, ((4, 4), (4, 4), (0, 0)), constant_values=0.95), 1)))


def _pattern(name: str, chance: Random) -> bytes:
    """Paint a repeating grey pattern. As in a scan, it is sharper in some rooms than in others."""
    return _blurred_pattern(name, chance.choice((1, 3, 7)))


@lru_cache(maxsize=None)
def _blurred_pattern(name: str, blur: int) -> bytes:
    chance, (row, column) = Random(name), np.indices((_SIDE, _SIDE))
    shades = 1 - {"carpet": 0.2, "plaster": 0.025}.get(name, 0.04) * _noise(chance, _SIDE, _SIDE)
    if name == "tiles":
        shades -= (
            0.4 * ((row % 64 < 1) | (column % 64 < 1)) + 0.04 * _noise(chance, 2, 2)[row // 64, column // 64]
        )
    if name == "planks":
        joints = (_SIDE * _noise(chance, 8, 1)).astype(int)[row // 16, 0]
        shades -= (
            0.16 * _noise(chance, 8, 1)[row // 16, 0] + 0.07 * _noise(chance, _SIDE, 4)[row, column // 32]
        )
        shades -= 0.3 * ((row % 16 == 0) | (column == joints))
    return png(_blurred(np.stack([shades] * 3, axis=2), blur))


def _blurred(pixels: np.ndarray, passes: int) -> np.ndarray:
    for axis in (0, 1) * passes:
        pixels = (np.roll(pixels, 1, axis) + 2 * pixels + np.roll(pixels, -1, axis)) / 4
    return pixels


def _noise(chance: Random, rows: int, columns: int) -> np.ndarray:
    return np.array([chance.random() for _ in range(rows * columns)]).reshape(rows, columns)
