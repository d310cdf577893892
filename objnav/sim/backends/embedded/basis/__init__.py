"""Reads Basis Universal's ETC1S textures, which HM3D's scenes have, and leaves them compressed.

A block of 4 × 4 texels is two indices: a palette of four shades of one colour, and a pattern that gives each
texel one of those. The format is Binomial's. A damaged file raises ValueError, whose text begins with a verb.
"""

from __future__ import annotations

import binascii
import struct
from typing import Any, Callable

import numpy as np

from objnav.sim.backends.embedded.basis import etc1s
from objnav.sim.backends.embedded.basis.huffman import PADDING

SIGNATURE = b"sB"

_VERSION = 0x13
_HEADER = struct.Struct("<2xHH2xIH3s3xBHB15xHI3sHI3sIII8x")
_SLICE = struct.Struct("<3sBBHHHHII2x")  # one mip level's colour, or its alpha
_USES_GLOBAL_CODEBOOK, _IS_SRGB = 8, 16  # the file's flags
_IS_ALPHA = 1  # a slice's flag
_VIDEO = 3
_MAX_SLICES = 32  # that are looked at: the first image's come first
_CONTRASTS = np.array([(2, 8), (5, 17), (9, 29), (13, 42), (18, 60), (24, 80), (33, 106), (47, 183)])
_SHADES = np.hstack([-_CONTRASTS[:, ::-1], _CONTRASTS])


class UnsupportedBasisError(Exception):
    """The Basis file is valid, but of a kind that objnav does not read. The message names the kind."""


class BasisFile:
    sizes: list[tuple[int, int]]  # the width and height of each mip level, largest first

    def __init__(self, content: bytes) -> None:
        self._content = content
        (version, header_size, size, checksum, slices, encoding, self._flags, kind, *parts, slice_table) = (
            _HEADER.unpack(self._part(0, _HEADER.size))
        )
        if version != _VERSION or header_size != _HEADER.size:
            raise ValueError(f"is Basis version {version:#x}, and only {_VERSION:#x} can be read")
        if binascii.crc_hqx(self._part(header_size, size), 0xFFFF) ^ 0xFFFF != checksum:
            raise ValueError("fails its checksum")
        if encoding:
            raise UnsupportedBasisError("UASTC textures")
        if self._flags & _USES_GLOBAL_CODEBOOK:
            raise UnsupportedBasisError("Basis textures with a global codebook")
        if kind == _VIDEO:
            raise UnsupportedBasisError("Basis video")
        self._palette_count, self._pattern_count = parts[0], parts[3]
        self._palettes, self._patterns = (self._part(parts[at], _number(parts[at + 1])) for at in (1, 4))
        if not (self._palette_count and self._pattern_count and self._patterns):
            raise ValueError("has an empty codebook")
        if self._patterns[0] & 3:  # as the first encoders could write it
            raise UnsupportedBasisError("Basis textures with a global codebook")
        self._read_slices(self._part(slice_table, min(_number(slices), _MAX_SLICES) * _SLICE.size))
        self._codes = _decoded(etc1s.read_block_codes, self._part(*parts[6:]))

    def blocks(self, level: int) -> np.ndarray:
        """Decode a level's blocks, as uint32 by row and column.

        The lower half of each is the palette's index, and the upper half is the pattern's.
        """
        width, height = self.sizes[level]
        blocks = np.empty(((height + 3) // 4, (width + 3) // 4), np.uint32)
        counts = self._palette_count, self._pattern_count
        _decoded(etc1s.read_blocks, self._levels[level], self._codes, *counts, blocks)
        return blocks

    def palettes(self, *, follow_srgb: bool = True) -> np.ndarray:
        """Return (N, 4) colours as 0x..BBGGRR.

        habitat-sim 0.2.4 renders an sRGB file as linear light, which is darker.
        """
        bases = _decoded(etc1s.read_palettes, self._palettes, self._palette_count)
        colours = (bases << 3 | bases >> 2)[:, None] + _SHADES[bases[:, 3], :, None]
        levels = np.arange(256) / 255
        if follow_srgb and self._flags & _IS_SRGB:
            levels = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        return np.rint(255 * levels).astype(np.uint8)[colours.clip(0, 255)].view("<u4")[..., 0]

    def patterns(self) -> np.ndarray:
        """Return the patterns as uint32, with two bits for each texel, starting at the lowest bit."""
        return _decoded(etc1s.read_patterns, self._patterns, self._pattern_count).view("<u4")

    def _read_slices(self, table: bytes) -> None:
        self.sizes, self._levels = [], []
        for image, level, flags, width, height, across, down, *place in _SLICE.iter_unpack(table):
            if _number(image) or flags & _IS_ALPHA:
                continue
            halved = tuple(max(side // 2, 1) for side in self.sizes[-1]) if self.sizes else (width, height)
            expected = (len(self.sizes), *halved, (width + 3) // 4, (height + 3) // 4)
            if (level, width, height, across, down) != expected or not width * height:
                raise ValueError("has a mip level of the wrong size")
            self.sizes.append((width, height))
            self._levels.append(self._part(*place))
        if not self.sizes:
            raise ValueError("holds no image")

    def _part(self, start: int, size: int) -> bytes:
        if start + size > len(self._content):
            raise ValueError("is cut short")
        return self._content[start : start + size]


def _number(three_bytes: bytes) -> int:
    return int.from_bytes(three_bytes, "little")


def _decoded(read: Callable[..., Any], part: bytes, *arguments: Any) -> Any:
    cursor = np.zeros(1, np.int64)
    found = read((np.frombuffer(part + bytes(PADDING), np.uint8), cursor), *arguments)
    if cursor[0] > 8 * len(part):
        raise ValueError("is cut short")
    return found
