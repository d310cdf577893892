"""The colours and patterns of floors, walls, windows and pictures."""

from __future__ import annotations

from functools import lru_cache
from random import Random

import numpy as np

from objnav.houses.files import png
from objnav.houses.mesh import Paint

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
    return Paint(chance.choice(_WOODS), _pattern("planks"), 1.2)


def floor_paint(kind: str, boards: Paint, chance: Random) -> Paint:
    if kind == "bathroom" or (kind == "kitchen" and chance.random() < 0.7):
        return Paint(chance.choice(_TILES), _pattern("tiles"), chance.choice((0.6, 0.9)))
    if kind in ("bedroom", "study") and chance.random() < 0.45:
        return Paint(chance.choice(_CARPETS), _pattern("carpet"), 0.7)
    return boards


def wall_paint(kind: str, chance: Random) -> Paint:
    if kind == "bathroom" and chance.random() < 0.7:
        return Paint(chance.choice(_TILES), _pattern("tiles"), 0.5)
    return Paint(chance.choice(_WALLS), _pattern("plaster"), 1.5)


def outdoors(chance: Random) -> Paint:
    """Paint a bright sky over greenery, to be stretched over a window pane."""
    heights = np.arange(32)[:, None] + 9 * _noise(chance, 1, 8).repeat(4, axis=1) + 3 * _noise(chance, 32, 32)
    leaves = np.array([0.55, 0.68, 0.48]) + 0.2 * _noise(chance, 32, 32)[..., None]
    return Paint((1, 1, 1), png(np.where(heights[..., None] > 25, leaves, (0.87, 0.93, 1.0))), glows=True)


def artwork(chance: Random) -> Paint:
    """Paint patches of a few colours on a white mount, to be stretched over a picture."""
    palette = 0.15 + 0.8 * _noise(chance, 4, 3)
    rows, columns = (chance.choice((2, 3, 4, 6)) for _ in range(2))
    patches = palette[(4 * _noise(chance, rows, columns)).astype(int)]
    picture = patches.repeat(24 // rows, axis=0).repeat(24 // columns, axis=1)
    return Paint((1, 1, 1), png(np.pad(picture, ((4, 4), (4, 4), (0, 0)), constant_values=0.95)))


@lru_cache(maxsize=None)
def _pattern(name: str) -> bytes:
    """Paint a repeating grey pattern."""
    chance, (row, column) = Random(name), np.indices((_SIDE, _SIDE))
    shades = 1 - {"carpet": 0.2, "plaster": 0.025}.get(name, 0.04) * _noise(chance, _SIDE, _SIDE)
    if name == "tiles":
        shades -= (
            0.2 * ((row % 64 < 1) | (column % 64 < 1)) + 0.04 * _noise(chance, 2, 2)[row // 64, column // 64]
        )
    if name == "planks":
        joints = (_SIDE * _noise(chance, 8, 1)).astype(int)[row // 16, 0]
        shades -= (
            0.16 * _noise(chance, 8, 1)[row // 16, 0] + 0.07 * _noise(chance, _SIDE, 4)[row, column // 32]
        )
        shades -= 0.18 * ((row % 16 == 0) | (column == joints))
    return png(np.stack([shades] * 3, axis=2))


def _noise(chance: Random, rows: int, columns: int) -> np.ndarray:
    return np.array([chance.random() for _ in range(rows * columns)]).reshape(rows, columns)
