"""A scene's textures with their mipmaps, packed into flat arrays for the rasteriser."""

from __future__ import annotations

import io
from typing import Mapping, NamedTuple, Sequence

import numpy as np
from PIL import Image

# glTF's sampler constants.
REPEAT, CLAMP_TO_EDGE, MIRRORED_REPEAT = 10497, 33071, 33648
NEAREST, LINEAR = 9728, 9729
NEAREST_MIPMAP_NEAREST, LINEAR_MIPMAP_NEAREST, NEAREST_MIPMAP_LINEAR, LINEAR_MIPMAP_LINEAR = range(9984, 9988)

MAX_TEXTURE_SIDE = 8192


class Texture(NamedTuple):
    levels: list[np.ndarray]  # full size first; texels are 0x..BBGGRR, inside a border one texel wide
    wrap_s: int
    wrap_t: int
    mag_filter: int
    min_filter: int


class Atlas(NamedTuple):
    texels: np.ndarray  # uint32: every level of every texture
    levels: np.ndarray  # a row a level: first texel, width, height
    samplers: np.ndarray  # a row a texture: first level, level count, wrap s, wrap t, mag and min filter


def decode_texture(encoded: bytes, sampler: Mapping[str, int]) -> Texture:
    """Raises ValueError for anything but a sound PNG or JPEG."""
    try:
        with Image.open(io.BytesIO(encoded), formats=("PNG", "JPEG")) as image:
            if max(image.size) > MAX_TEXTURE_SIDE:
                raise ValueError(f"a texture is over the limit of {MAX_TEXTURE_SIDE} pixels a side")
            return _mipmapped(image.convert("RGB"), sampler)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("a texture is not a sound PNG or JPEG image") from error


def white_texture() -> Texture:
    return _mipmapped(Image.new("RGB", (1, 1), "white"), {})


def pack_textures(textures: Sequence[Texture]) -> Atlas:
    texels, samplers = [], []
    levels: list[tuple[int, int, int]] = []
    start = 0
    for texture in textures:
        samplers.append((len(levels), len(texture.levels), *texture[1:]))
        for level in texture.levels:
            texels.append(level.ravel())
            levels.append((start, level.shape[1] - 2, level.shape[0] - 2))
            start += level.size
    return Atlas(np.concatenate(texels), np.array(levels, np.int64), np.array(samplers, np.int64))


def _mipmapped(image: Image.Image, sampler: Mapping[str, int]) -> Texture:
    wrap_s, wrap_t = int(sampler.get("wrapS", REPEAT)), int(sampler.get("wrapT", REPEAT))
    min_filter = int(sampler.get("minFilter", LINEAR_MIPMAP_LINEAR))
    levels = [_bordered(image, wrap_s, wrap_t)]
    while min_filter not in (NEAREST, LINEAR) and image.size != (1, 1):
        image = image.resize((max(image.width // 2, 1), max(image.height // 2, 1)), Image.Resampling.BOX)
        levels.append(_bordered(image, wrap_s, wrap_t))
    return Texture(levels, wrap_s, wrap_t, int(sampler.get("magFilter", LINEAR)), min_filter)


def _bordered(image: Image.Image, wrap_s: int, wrap_t: int) -> np.ndarray:
    """The border holds what lies beyond each edge, so that filtering never has to wrap an index."""
    texels = np.frombuffer(image.tobytes("raw", "RGBX"), "<u4").reshape(image.height, image.width)
    rows = texels.take(np.arange(-1, image.height + 1), axis=0, mode="wrap" if wrap_t == REPEAT else "clip")
    return rows.take(np.arange(-1, image.width + 1), axis=1, mode="wrap" if wrap_s == REPEAT else "clip")
