"""Reads a texture at eight places at once, and filters it as OpenGL does.

A colour is two integers, 0x00BB00RR and 0x000000GG, so that one product blends both red and blue.
"""

from __future__ import annotations

from typing import NamedTuple, Tuple

from objnav.sim.backends.embedded import textures as gl
from objnav.sim.backends.embedded.kernels import helper, maximum, minimum
from objnav.sim.backends.embedded.lanes import (
    Lanes,
    bits,
    float_bits,
    floor,
    gather,
    gather_pairs,
    to_floats,
    to_ints,
    where,
)
from objnav.sim.backends.embedded.textures import TextureAtlas

Colours = Tuple[Lanes, Lanes]

_BYTES = 0x00FF_00FF
_HALVES = 0x0080_0080
_BITS_OF_ONE = 127 << 23  # of the float32 1.0


class Sampler(NamedTuple):
    """A row of `TextureAtlas.samplers`."""

    first_level: int
    level_count: int
    width: int
    height: int
    wrap_s: int
    wrap_t: int
    mag_filter: int
    min_filter: int
    is_basis: int


@helper
def read_sampler(atlas: TextureAtlas, texture: int) -> Sampler:
    row = atlas.samplers[texture]
    return Sampler(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


@helper
def sample(atlas: TextureAtlas, sampler: Sampler, u: Lanes, v: Lanes, footprint: Lanes) -> Colours:
    """Filter a texture at any coordinates. `footprint` is the square of a pixel's size in texels."""
    s, t = _wrap(u, sampler.wrap_s), _wrap(v, sampler.wrap_t)
    # The mipmap level, in 256ths. A float's bits are nearly its logarithm, and Mesa uses the same shortcut.
    detail = (float_bits(maximum(footprint, 1)) - _BITS_OF_ONE) >> 16
    detail = minimum(detail, 256 * (sampler.level_count - 1))
    if sampler.min_filter in (gl.NEAREST_MIPMAP_NEAREST, gl.LINEAR_MIPMAP_NEAREST):
        detail = (detail + 128) & -256
    shrinks_unfiltered = sampler.min_filter in (
        gl.NEAREST,
        gl.NEAREST_MIPMAP_NEAREST,
        gl.NEAREST_MIPMAP_LINEAR,
    )
    is_nearest = where(footprint > 1, shrinks_unfiltered, sampler.mag_filter == gl.NEAREST) != 0
    colours = _sample_level(atlas, sampler, detail >> 8, s, t, is_nearest)
    if bits(detail & 255 != 0):
        coarser = _sample_level(atlas, sampler, (detail + 255) >> 8, s, t, is_nearest)
        colours = _blend(colours, coarser, detail & 255)
    return colours


@helper
def _wrap(coordinate: Lanes, mode: int) -> Lanes:
    """Map any coordinate to between 0 and 1, because texels are read without a bounds check."""
    if mode == gl.REPEAT:
        coordinate = coordinate - floor(coordinate)
    elif mode == gl.MIRRORED_REPEAT:
        coordinate = coordinate - 2 * floor(coordinate * 0.5 + 0.5)
        coordinate = maximum(coordinate, 0 - coordinate)
    return minimum(maximum(coordinate, 0), 1)


@helper
def _sample_level(
    atlas: TextureAtlas, sampler: Sampler, level: Lanes, s: Lanes, t: Lanes, is_nearest: Lanes
) -> Colours:
    start = gather(atlas.level_starts, level + sampler.first_level)
    width, height = maximum(sampler.width >> level, 1), maximum(sampler.height >> level, 1)
    x, across = _texel_and_share(s, width, is_nearest)
    y, down = _texel_and_share(t, height, is_nearest)
    if sampler.is_basis:
        left, right = _either_side(x, width, sampler.wrap_s)
        top, bottom = _either_side(y, height, sampler.wrap_t)
        row_size = 2 * ((width + 3) >> 2)
        above, below = start + (top >> 2) * row_size, start + (bottom >> 2) * row_size
        a, b = _basis_texel(atlas, above, left, top), _basis_texel(atlas, above, right, top)
        c, d = _basis_texel(atlas, below, left, bottom), _basis_texel(atlas, below, right, bottom)
    else:
        index = start + y * (width + 2) + x
        a, b = gather_pairs(atlas.texels, index)
        c, d = gather_pairs(atlas.texels, index + width + 2)
    return _blend(_blend(_unpack(a), _unpack(b), across), _blend(_unpack(c), _unpack(d), across), down)


@helper
def _texel_and_share(coordinate: Lanes, size: Lanes, is_nearest: Lanes) -> tuple[Lanes, Lanes]:
    """Return the texel before a coordinate, where 0 is the border, and the next texel's share of 256."""
    place = to_ints(coordinate * to_floats(size << 8)) + 128
    return place >> 8, where(is_nearest, (place & 128) << 1, place & 255)


@helper
def _either_side(place: Lanes, size: Lanes, mode: int) -> tuple[Lanes, Lanes]:
    """Return the texels on either side of a place from 0 to `size`, for a texture without a border."""
    if mode == gl.REPEAT:
        return where(place > 0, place, size) - 1, where(place < size, place, 0)
    return maximum(place - 1, 0), minimum(place, size - 1)


@helper
def _basis_texel(atlas: TextureAtlas, row_start: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """Read a texel. `row_start` is the index of the first block in the texel's row."""
    pattern, palette = gather_pairs(atlas.texels, row_start + 2 * (x >> 2))
    return gather(atlas.texels, palette + (pattern >> (8 * (y & 3) + 2 * (x & 3)) & 3))


@helper
def _unpack(texels: Lanes) -> Colours:
    return texels & _BYTES, (texels >> 8) & 0xFF


@helper
def _blend(a: Colours, b: Colours, share: Lanes) -> Colours:
    """Blend two colours. `share` is b's, out of 256."""
    return (
        (((a[0] << 8) + (b[0] - a[0]) * share + _HALVES) >> 8) & _BYTES,
        ((a[1] << 8) + (b[1] - a[1]) * share + 128) >> 8,
    )
