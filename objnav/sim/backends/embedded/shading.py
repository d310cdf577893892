"""Colours each pixel from its visible triangle, without lighting.

Each row is shaded in two passes. The first interpolates within each triangle. The second samples each
stretch of pixels that share a texture, and keeps all its lanes busy even where the triangles are small.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from objnav.sim.backends.embedded.kernels import helper, kernel, maximum, minimum
from objnav.sim.backends.embedded.lanes import (
    LANES,
    Lanes,
    bits,
    lane_numbers,
    load,
    lowest_bit,
    store,
    to_floats,
    to_ints,
)
from objnav.sim.backends.embedded.projection import View, edge, project_corner
from objnav.sim.backends.embedded.raster import Band
from objnav.sim.backends.embedded.sampling import read_sampler, sample
from objnav.sim.backends.embedded.scene import UNTEXTURED, Triangles
from objnav.sim.backends.embedded.textures import TextureAtlas

_SLOTS = 1024
_BLACK = -1  # in the place of a texture, where there is no triangle

# A prepared triangle. `total`, `second` and `third` are functions of the pixel, as `edge` returns them:
# the sum of the corners' weights, and the weights of two corners. The other triples are a value at the first
# corner, and its change toward the second corner and toward the third.
_PREPARED = np.dtype(
    [(name, np.int32) for name in ("triangle", "texture")]
    + [(name, np.float32) for name in ("width", "height")]
    + [(name, np.float32, 3) for name in ("total", "second", "third", "u", "v", "red", "green", "blue")],
    align=True,
)
_VALUE_COUNT = 6
_U, _V, _FOOTPRINT, _RED, _GREEN, _BLUE = range(_VALUE_COUNT)  # the rows of `Scratch.values`


class Scratch(NamedTuple):
    """The working memory of one thread, for one frame."""

    prepared: np.ndarray  # recently seen triangles, each in the slot that its number gives
    values: np.ndarray  # for each pixel of the row
    colours: np.ndarray  # likewise, as 0x00BBGGRR


def new_scratch(width: int) -> Scratch:
    prepared = np.zeros(_SLOTS, _PREPARED)
    prepared["triangle"] = -1
    columns = width + LANES
    return Scratch(prepared, np.zeros((_VALUE_COUNT, columns), np.float32), np.zeros(columns, np.int32))


@kernel
def shade(
    triangles: Triangles, atlas: TextureAtlas, view: View, band: Band, scratch: Scratch, rgb: np.ndarray
) -> None:
    """Fill the band's rows of `rgb`, which is (height, 3 * width). A pixel without a triangle is black.

    `triangles` has its corners as (3, 3, N), and may have no tints.
    """
    is_tinted = len(triangles.tints) > 0
    for row in range(band.top, band.bottom):
        column, stretch_start, texture = 0, 0, UNTEXTURED
        while column < band.width:
            triangle = band.seen[row - band.top, np.uint64(column)]
            surface = scratch.prepared[triangle & (_SLOTS - 1)]
            if surface.triangle != triangle or triangle < 0:
                _prepare(surface, triangles, atlas, triangle, view)
            if surface.texture != texture:
                _paint(atlas, texture, is_tinted, scratch, stretch_start, column)
                stretch_start, texture = column, surface.texture
            # This fills all the lanes. The next triangle overwrites those that are its own.
            _interpolate(surface, is_tinted, row, column, scratch.values)
            others = bits(load(band.seen, (row - band.top, column)) != triangle)
            column += lowest_bit(others | 1 << LANES)
        _paint(atlas, texture, is_tinted, scratch, stretch_start, band.width)
        _copy_row(scratch.colours, rgb[row], band.width)


@helper
def _copy_row(colours: np.ndarray, channels: np.ndarray, width: int) -> None:
    for column in range(width):
        colour = colours[column]
        channels[3 * column], channels[3 * column + 1], channels[3 * column + 2] = (
            colour,
            colour >> 8,
            colour >> 16,
        )


@helper
def _prepare(
    surface: np.record, triangles: Triangles, atlas: TextureAtlas, triangle: int, view: View
) -> None:
    surface.triangle = triangle
    if triangle < 0:
        surface.texture = _BLACK
        return
    a = project_corner(view, triangles.corners, 0, triangle)
    b = project_corner(view, triangles.corners, 1, triangle)
    c = project_corner(view, triangles.corners, 2, triangle)
    first, second, third = edge(b, c), edge(c, a), edge(a, b)
    for term in range(3):
        surface.total[term] = first[term] + second[term] + third[term]
        surface.second[term], surface.third[term] = second[term], third[term]
    surface.texture = triangles.textures[triangle]
    sampler = read_sampler(atlas, surface.texture)
    surface.width, surface.height = sampler.width, sampler.height
    _set_changes(surface.u, triangles.uvs, triangle, 0, 1.0)
    _set_changes(surface.v, triangles.uvs, triangle, 1, 1.0)
    if len(triangles.tints):
        _set_changes(surface.red, triangles.tints, triangle, 0, 1 / 255)
        _set_changes(surface.green, triangles.tints, triangle, 1, 1 / 255)
        _set_changes(surface.blue, triangles.tints, triangle, 2, 1 / 255)


@helper
def _set_changes(
    changes: np.ndarray, values: np.ndarray, triangle: int, component: int, scale: float
) -> None:
    first = values[triangle, 0, component] * scale
    changes[0] = first
    changes[1] = values[triangle, 1, component] * scale - first
    changes[2] = values[triangle, 2, component] * scale - first


@helper
def _interpolate(surface: np.record, is_tinted: bool, row: int, column: int, values: np.ndarray) -> None:
    """Find the texture coordinates, the footprint and the tint of eight pixels."""
    x, y = to_floats(lane_numbers() + column), np.float32(row)
    scale = 1 / _at_pixels(surface.total, x, y)
    second, third = _at_pixels(surface.second, x, y) * scale, _at_pixels(surface.third, x, y) * scale
    if is_tinted:
        store(values, (_RED, column), _weigh(surface.red, second, third))
        store(values, (_GREEN, column), _weigh(surface.green, second, third))
        store(values, (_BLUE, column), _weigh(surface.blue, second, third))
    if surface.texture > UNTEXTURED:
        store(values, (_U, column), _weigh(surface.u, second, third))
        store(values, (_V, column), _weigh(surface.v, second, third))
        across, down = _texels_moved(surface, 0, second, third), _texels_moved(surface, 1, second, third)
        store(values, (_FOOTPRINT, column), maximum(across * scale * scale, down * scale * scale))


@helper
def _at_pixels(plane: np.ndarray, x: Lanes, y: float) -> Lanes:
    return x * plane[0] + (y * plane[1] + plane[2])


@helper
def _weigh(changes: np.ndarray, second: Lanes, third: Lanes) -> Lanes:
    return second * changes[1] + third * changes[2] + changes[0]


@helper
def _texels_moved(surface: np.record, axis: int, second: Lanes, third: Lanes) -> Lanes:
    """The squared distance in the texture to the next column or row, times the square of the total weight."""
    to_second = surface.second[axis] - second * surface.total[axis]
    to_third = surface.third[axis] - third * surface.total[axis]
    u = (to_second * surface.u[1] + to_third * surface.u[2]) * surface.width
    v = (to_second * surface.v[1] + to_third * surface.v[2]) * surface.height
    return u * u + v * v


@helper
def _paint(
    atlas: TextureAtlas, texture: int, is_tinted: bool, scratch: Scratch, first: int, end: int
) -> None:
    """Multiply a texture by the tints, for the pixels from `first` up to `end`."""
    sampler, values = read_sampler(atlas, max(texture, UNTEXTURED)), scratch.values
    for column in range(first, end, LANES):
        if texture <= UNTEXTURED:
            red = green = blue = lane_numbers() * 0 + (0 if texture == _BLACK else 255)
        else:
            u, v = load(values, (_U, column)), load(values, (_V, column))
            red_and_blue, green = sample(atlas, sampler, u, v, load(values, (_FOOTPRINT, column)))
            red, blue = red_and_blue & 0xFF, red_and_blue >> 16
        if is_tinted:
            red = _tinted(red, load(values, (_RED, column)))
            green = _tinted(green, load(values, (_GREEN, column)))
            blue = _tinted(blue, load(values, (_BLUE, column)))
        store(scratch.colours, column, red | green << 8 | blue << 16)


@helper
def _tinted(channel: Lanes, tint: Lanes) -> Lanes:
    return to_ints(to_floats(channel) * minimum(maximum(tint, 0), 1) + 0.5)
