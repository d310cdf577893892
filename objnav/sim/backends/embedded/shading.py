"""Colours each pixel from its visible triangle, without lighting, and filters textures as OpenGL does.

A colour is one integer with a 16-bit lane for each of red, blue and green, so one product blends all three.
"""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.core.geometry import Vec3
from objnav.sim.backends.embedded import textures as gl
from objnav.sim.backends.embedded.raster import edge, helper, kernel, project

_LANES = 0x00FF_00FF_00FF
_HALVES = 0x0080_0080_0080
_RUN = 32  # pixels that share one level of detail
_PLACE_BITS = 24  # a place within a texture is a fixed-point fraction

_Codebooks = Tuple[int, int, int, int]  # where Basis's palettes and patterns start, or 0; wrap s and t


@helper
def _blend(a: int, b: int, weight: int) -> int:
    """Blend two colours. `weight` is b's share, out of 256."""
    return (((a << 8) + (b - a) * weight + _HALVES) >> 8) & _LANES


@helper
def _texel(texels: np.ndarray, index: int) -> int:
    packed = texels[np.uint64(index)] & 0xFFFFFF
    return (packed | packed << 24) & _LANES


@helper
def _wrap(coordinate: float, mode: int) -> int:
    """Map any coordinate into the texture, because texels are read without a bounds check."""
    if mode == gl.REPEAT:
        coordinate -= np.floor(coordinate)
    elif mode == gl.MIRRORED_REPEAT:
        coordinate = abs(coordinate - 2 * np.floor(coordinate / 2 + 0.5))
    coordinate = coordinate if coordinate > 0 else 0.0
    return int((coordinate if coordinate < 1 else 1.0) * (1 << _PLACE_BITS))


@helper
def _basis_texel(texels: np.ndarray, codebooks: _Codebooks, first_block: int, x: int, y: int) -> int:
    """Read a texel. `first_block` is the first block of the texel's row."""
    block = texels[np.uint64(first_block + (x >> 2))]
    pattern = texels[np.uint64(codebooks[1] + (block >> 16))]
    shade = pattern >> (8 * (y & 3) + 2 * (x & 3)) & 3
    return _texel(texels, codebooks[0] + 4 * (block & 0xFFFF) + shade)


@helper
def _either_side(place: int, size: int, mode: int) -> tuple[int, int]:
    """Return the texels on either side of a coordinate from 0 to `size`, for a texture without a border."""
    before_first, after_last = (size - 1, 0) if mode == gl.REPEAT else (0, size - 1)
    return place - 1 if place else before_first, place if place < size else after_last


@helper
def _sample(
    texels: np.ndarray, level: tuple[int, int, int], codebooks: _Codebooks, s: int, t: int, nearest: bool
) -> int:
    start, width, height = level
    # In 256ths of a texel, from the centre of the border's first.
    x, y = (s * width >> (_PLACE_BITS - 8)) + 128, (t * height >> (_PLACE_BITS - 8)) + 128
    across, down = x & 255, y & 255
    if nearest:
        across, down = (across & 128) * 2, (down & 128) * 2
    if codebooks[0]:
        left, right = _either_side(x >> 8, width, codebooks[2])
        top, bottom = _either_side(y >> 8, height, codebooks[3])
        above, below = start + (top >> 2) * (width + 3 >> 2), start + (bottom >> 2) * (width + 3 >> 2)
        a, b = (
            _basis_texel(texels, codebooks, above, left, top),
            _basis_texel(texels, codebooks, above, right, top),
        )
        c = _basis_texel(texels, codebooks, below, left, bottom)
        d = _basis_texel(texels, codebooks, below, right, bottom)
    else:
        index = start + (y >> 8) * (width + 2) + (x >> 8)
        a, b = _texel(texels, index), _texel(texels, index + 1)
        c, d = _texel(texels, index + width + 2), _texel(texels, index + width + 3)
    return _blend(_blend(a, b, across), _blend(c, d, across), down)


@helper
def _dot(a: Vec3, b: Vec3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _at_corners(values: np.ndarray, triangle: int, component: int) -> Vec3:
    return (
        np.float64(values[triangle, 0, component]),
        np.float64(values[triangle, 1, component]),
        np.float64(values[triangle, 2, component]),
    )


@helper
def _detail(footprint: float, level_count: int, mag_filter: int, min_filter: int) -> tuple[int, bool]:
    """The mipmap level in 256ths, and whether to take nearest texels, from a pixel's size in texels²."""
    if not footprint > 1:
        return 0, mag_filter == gl.NEAREST
    level = np.log2(footprint) / 2
    detail = int(256 * level) if level < level_count - 1 else 256 * (level_count - 1)
    if min_filter < gl.NEAREST_MIPMAP_LINEAR:
        detail = (detail + 128) & -256
    return detail, min_filter % 2 == 0  # the NEAREST filters are the even ones


@kernel
def shade(
    corners: np.ndarray,
    uvs: np.ndarray,
    tints: np.ndarray,
    textures: np.ndarray,
    texels: np.ndarray,
    levels: np.ndarray,
    samplers: np.ndarray,
    view: np.ndarray,
    seen: np.ndarray,
    places: np.ndarray,
    rgb: np.ndarray,
) -> None:
    """Fill `rgb` wherever `seen` holds a triangle.

    `places` is scratch space, as int32 of shape (2, width).
    """
    height, width = seen.shape
    for row in range(height):
        end = 0
        while end < width:
            first, triangle = end, seen[row, end]
            while end < width and seen[row, np.uint64(end)] == triangle:
                end += 1
            if triangle < 0:
                continue
            a = project(view, corners, triangle, 0)
            b = project(view, corners, triangle, 1)
            c = project(view, corners, triangle, 2)
            bc, ca, ab = edge(b, c), edge(c, a), edge(a, b)
            # The corners' weights, before dividing by their sum.
            weights = (
                (bc[1] * row + bc[2], ca[1] * row + ca[2], ab[1] * row + ab[2]),
                (bc[0], ca[0], ab[0]),
                (bc[1], ca[1], ab[1]),
            )
            total = _along_row(weights, (1.0, 1.0, 1.0))
            u = _along_row(weights, _at_corners(uvs, triangle, 0))
            v = _along_row(weights, _at_corners(uvs, triangle, 1))
            texture = textures[triangle]
            # These have a loop of their own so that the compiler can vectorise it.
            wrap_s, wrap_t = samplers[texture, 2], samplers[texture, 3]
            for column in range(first, end):
                x = np.float64(np.int32(column))
                scale = 1 / (total[0] + total[1] * x)
                places[0, np.uint64(column)] = _wrap((u[0] + u[1] * x) * scale, wrap_s)
                places[1, np.uint64(column)] = _wrap((v[0] + v[1] * x) * scale, wrap_t)
            _paint(rgb, row, first, end, total, u, v, places, texels, levels, samplers, texture)
            for channel in range(3):
                tint = _at_corners(tints, triangle, channel)
                if tint[0] + tint[1] + tint[2] < 3 * 255:
                    at_start, per_column, _ = _along_row(weights, tint)
                    for column in range(first, end):
                        share = (at_start + per_column * column) / (total[0] + total[1] * column) / 255
                        rgb[row, column, channel] = int(rgb[row, column, channel] * share + 0.5)


@helper
def _along_row(weights: tuple[Vec3, Vec3, Vec3], values: Vec3) -> Vec3:
    """A weighted sum of the corners' values: at column 0, its change per column, and its change per row."""
    return _dot(weights[0], values), _dot(weights[1], values), _dot(weights[2], values)


@helper
def _paint(
    rgb: np.ndarray,
    row: int,
    first: int,
    end: int,
    total: Vec3,
    u: Vec3,
    v: Vec3,
    places: np.ndarray,
    texels: np.ndarray,
    levels: np.ndarray,
    samplers: np.ndarray,
    texture: int,
) -> None:
    """Samples a texture at `places`, for the pixels from `first` to `end` of a row."""
    base, level_count = samplers[texture, 0], samplers[texture, 1]
    codebooks = samplers[texture, 6], samplers[texture, 7], samplers[texture, 2], samplers[texture, 3]
    while first < end:
        stop = first + _RUN if first + _RUN < end else end
        middle = (first + stop - 1) / 2
        scale = 1 / (total[0] + total[1] * middle)
        mid_u, mid_v = (u[0] + u[1] * middle) * scale, (v[0] + v[1] * middle) * scale
        wide, high = levels[base, 1] * scale, levels[base, 2] * scale
        across = _square((u[1] - mid_u * total[1]) * wide, (v[1] - mid_v * total[1]) * high)
        down = _square((u[2] - mid_u * total[2]) * wide, (v[2] - mid_v * total[2]) * high)
        footprint = across if across > down else down
        detail, nearest = _detail(footprint, level_count, samplers[texture, 4], samplers[texture, 5])
        finer, coarser = _level(levels, base + (detail >> 8)), _level(levels, base + ((detail + 255) >> 8))
        for column in range(first, stop):
            pixel = np.uint64(column)
            s, t = places[0, pixel], places[1, pixel]
            colour = _sample(texels, finer, codebooks, s, t, nearest)
            if detail & 255:
                colour = _blend(colour, _sample(texels, coarser, codebooks, s, t, nearest), detail & 255)
            rgb[row, pixel, 0], rgb[row, pixel, 1], rgb[row, pixel, 2] = colour, colour >> 32, colour >> 16
        first = stop


@helper
def _square(x: float, y: float) -> float:
    return x * x + y * y


@helper
def _level(levels: np.ndarray, index: int) -> tuple[int, int, int]:
    return levels[index, 0], levels[index, 1], levels[index, 2]
