"""A scene's textures with their mipmaps, packed into flat arrays for the rasteriser."""

from __future__ import annotations

import io
from typing import Mapping, NamedTuple, Sequence

import numpy as np
from PIL import Image

from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, HabitatRelease
from objnav.sim.backends.embedded import basis
from objnav.sim.scenes.habitat_limits import image_format

# glTF's sampler constants.
REPEAT, CLAMP_TO_EDGE, MIRRORED_REPEAT = 10497, 33071, 33648
NEAREST, LINEAR = 9728, 9729
NEAREST_MIPMAP_NEAREST, LINEAR_MIPMAP_NEAREST, NEAREST_MIPMAP_LINEAR, LINEAR_MIPMAP_LINEAR = range(9984, 9988)

MAX_TEXTURE_SIDE = 8192

_PNG_COLOUR_TYPE_OFFSET = 25
_PNG_GREY_WITH_ALPHA = 4


class UnsupportedImageError(Exception):
    """Habitat decodes this kind of image, but objnav does not. The message names the kind."""


class Level(NamedTuple):
    texels: np.ndarray  # 0x..BBGGRR, inside a border one texel wide; or, with codebooks, Basis's blocks
    width: int
    height: int


class Texture(NamedTuple):
    levels: list[Level]  # full size first
    codebooks: tuple[np.ndarray, ...]  # Basis's palettes and patterns, or none
    sampler: tuple[int, int, int, int]  # wrap s, wrap t, mag and min filter

    @property
    def packed_size(self) -> int:
        """The number of 32-bit words that it takes in an atlas."""
        size = sum(level.texels.size for level in self.levels)
        return 2 * size + self.codebooks[0].size if self.codebooks else size


class TextureAtlas(NamedTuple):
    """Every texture of a scene.

    A Basis texture stays in blocks of 4 × 4 texels. Each block is two words: its pattern, with two bits for
    each texel, and the index of the four colours that those bits choose from.
    """

    texels: np.ndarray  # uint32: every level and palette of every texture
    level_starts: np.ndarray  # int32: each level's first texel. A level is half the size of the one before.
    samplers: np.ndarray  # for each texture, the fields of `sampling.Sampler`


def decode_texture(
    encoded: bytes, sampler: Mapping[str, int], habitat: HabitatRelease = HABITAT_024
) -> Texture:
    """Decode a PNG, JPEG or Basis file. Otherwise raises ValueError, whose text begins with a verb."""
    defaults = {"wrapS": REPEAT, "wrapT": REPEAT, "magFilter": LINEAR, "minFilter": LINEAR_MIPMAP_LINEAR}
    wrap_s, wrap_t, mag_filter, min_filter = (int(sampler.get(*default)) for default in defaults.items())
    _check_sampler(wrap_s, wrap_t, mag_filter, min_filter)
    settled, has_mipmaps = (wrap_s, wrap_t, mag_filter, min_filter), min_filter not in (NEAREST, LINEAR)
    if encoded.startswith(basis.SIGNATURE):
        file = basis.BasisFile(encoded)
        _check_size(file.sizes[0])
        sizes = file.sizes if has_mipmaps else file.sizes[:1]
        levels = [Level(file.blocks(level), *size) for level, size in enumerate(sizes)]
        return Texture(levels, (file.palettes(follow_srgb=habitat != HABITAT_017), file.patterns()), settled)
    kind = image_format(encoded)
    if kind in ("KTX2", "BMP"):
        raise UnsupportedImageError(f"{kind} textures")
    try:
        with Image.open(io.BytesIO(encoded), formats=("PNG", "JPEG")) as opened:
            _check_size(opened.size)
            image = _as_habitat_shows(opened, encoded)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("is not a valid PNG or JPEG image") from error
    levels = [_bordered(image, wrap_s, wrap_t)]
    while has_mipmaps and image.size != (1, 1):
        image = image.resize((max(image.width // 2, 1), max(image.height // 2, 1)), Image.Resampling.BOX)
        levels.append(_bordered(image, wrap_s, wrap_t))
    return Texture(levels, (), settled)


def white_texture() -> Texture:
    level = _bordered(Image.new("RGB", (1, 1), "white"), REPEAT, REPEAT)
    return Texture([level], (), (REPEAT, REPEAT, LINEAR, LINEAR))


def pack_textures(textures: Sequence[Texture]) -> TextureAtlas:
    texels = np.empty(sum(texture.packed_size for texture in textures), np.uint32)
    level_starts: list[int] = []
    samplers = []
    end = 0

    def place(part: np.ndarray) -> int:
        nonlocal end
        end += part.size
        texels[end - part.size : end] = part.ravel()
        return end - part.size

    for texture in textures:
        first, (_, width, height) = len(level_starts), texture.levels[0]
        samplers.append(
            (first, len(texture.levels), width, height, *texture.sampler, bool(texture.codebooks))
        )
        if not texture.codebooks:
            level_starts += [place(level.texels) for level in texture.levels]
            continue
        palettes, patterns = texture.codebooks
        first_palette = place(palettes)
        for blocks, _, _ in texture.levels:
            pairs = np.stack([patterns.take(blocks >> 16), first_palette + 4 * (blocks & 0xFFFF)], axis=-1)
            level_starts.append(place(pairs))
    return TextureAtlas(texels, np.array(level_starts, np.int32), np.array(samplers, np.int32))


def _as_habitat_shows(image: Image.Image, encoded: bytes) -> Image.Image:
    """Habitat uploads an image's channels as they are, so grey shows as red, and its alpha as green."""
    if image.mode == "CMYK":
        raise UnsupportedImageError("CMYK textures")
    black = Image.new("L", image.size)
    if image.format == "PNG" and encoded[_PNG_COLOUR_TYPE_OFFSET] == _PNG_GREY_WITH_ALPHA:
        return Image.merge("RGB", (*image.convert("LA").split(), black))
    if image.mode in ("RGB", "RGBA", "P"):
        return image.convert("RGB")
    if "transparency" in image.info:
        raise UnsupportedImageError("grey textures with a transparent shade")
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip and not scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return Image.merge("RGB", (image.convert("L"), black, black))


def _check_sampler(wrap_s: int, wrap_t: int, mag_filter: int, min_filter: int) -> None:
    filters = (NEAREST, LINEAR)
    has_valid_wraps = {wrap_s, wrap_t} <= {REPEAT, CLAMP_TO_EDGE, MIRRORED_REPEAT}
    is_mipmap_filter = NEAREST_MIPMAP_NEAREST <= min_filter <= LINEAR_MIPMAP_LINEAR
    if not (has_valid_wraps and mag_filter in filters and (min_filter in filters or is_mipmap_filter)):
        raise ValueError("has a sampler with a value that glTF does not define")


def _check_size(size: tuple[int, int]) -> None:
    if max(size) > MAX_TEXTURE_SIDE:
        raise ValueError(f"is over the limit of {MAX_TEXTURE_SIDE} pixels a side")


def _bordered(image: Image.Image, wrap_s: int, wrap_t: int) -> Level:
    """Add a border with the texels beyond each edge, so that filtering never has to wrap an index."""
    texels = np.frombuffer(image.tobytes("raw", "RGBX"), "<u4").reshape(image.height, image.width)
    rows = texels.take(np.arange(-1, image.height + 1), axis=0, mode="wrap" if wrap_t == REPEAT else "clip")
    columns = np.arange(-1, image.width + 1)
    return Level(rows.take(columns, axis=1, mode="wrap" if wrap_s == REPEAT else "clip"), *image.size)
