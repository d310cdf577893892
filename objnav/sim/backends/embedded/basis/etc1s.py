"""The compressed parts of an ETC1S file: its two codebooks, and each mip level's indices into them."""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.sim.backends.embedded.basis.huffman import (
    Code,
    Stream,
    read_bits,
    read_code,
    read_count,
    read_symbol,
)
from objnav.sim.navmesh.kernels.jit import allocating, allocating_kernel

# For where palettes come from, steps between palettes, patterns and runs of patterns; the recent list's size.
BlockCodes = Tuple[Code, Code, Code, Code, int]

_LEFT, _ABOVE, _ABOVE_LEFT, _STEP = range(4)  # where a block's palette comes from
_SAME_SOURCES = 256  # in place of four of those: a run of squares like the last
_LONG_RUN = 63  # in place of a run's length: it follows as a count
_SHORTEST_RUN = 3


@allocating
def read_palettes(stream: Stream, count: int) -> np.ndarray:
    """Decode the palettes.

    Each row has five bits of red, green and blue and three of contrast, stored as deltas.
    """
    dark, middling, bright, contrast = (
        read_code(stream),
        read_code(stream),
        read_code(stream),
        read_code(stream),
    )
    is_grey = read_bits(stream, 1)
    palettes = np.empty((count + 1, 4), np.int64)
    palettes[0, 0], palettes[0, 1], palettes[0, 2], palettes[0, 3] = 16, 16, 16, 0
    for row in range(1, count + 1):
        palettes[row, 3] = (palettes[row - 1, 3] + read_symbol(stream, contrast)) & 7
        for channel in range(3):
            last = palettes[row - 1, channel]
            if is_grey and channel:
                palettes[row, channel] = palettes[row, 0]
            else:
                code = dark if last <= 9 else middling if last <= 21 else bright
                palettes[row, channel] = (last + read_symbol(stream, code)) & 31
    return palettes[1:]


@allocating
def read_patterns(stream: Stream, count: int) -> np.ndarray:
    """Decode the patterns.

    Each has one byte for each row, stored raw or as a change from the previous pattern.
    """
    is_raw = read_bits(stream, 3) >> 2
    code = np.zeros(1, np.int32) if is_raw else read_code(stream)
    rows = np.empty(4 * count, np.uint8)
    for row in range(len(rows)):
        rows[row] = read_bits(stream, 8) if is_raw or row < 4 else rows[row - 4] ^ read_symbol(stream, code)
    return rows


@allocating
def read_block_codes(stream: Stream) -> BlockCodes:
    return (
        read_code(stream),
        read_code(stream),
        read_code(stream),
        read_code(stream),
        read_bits(stream, 13),
    )


@allocating
def read_blocks(stream: Stream, codes: BlockCodes, palettes: int, patterns: int, blocks: np.ndarray) -> None:
    """Fill `blocks`, with every index in range.

    One symbol says where the palettes of a square of four blocks come from. A pattern is given directly, or
    by its position in a list of recent patterns, or as part of a run of the first one in that list.
    """
    source_code, step_code, pattern_code, run_code, recent_size = codes
    rows, columns = blocks.shape
    sources, recent = np.zeros(columns // 2 + 1, np.int64), np.zeros(recent_size + 1, np.int64)
    square = squares_left = patterns_left = palette = 0
    newest = recent_size // 2
    for row in range(rows):
        for column in range(columns):
            if not (row | column) & 1:
                if squares_left:
                    squares_left -= 1
                else:
                    symbol = read_symbol(stream, source_code)
                    if symbol == _SAME_SOURCES:
                        squares_left = read_count(stream, 4) + _SHORTEST_RUN - 1
                    else:
                        square = symbol
                sources[column // 2] = square
            source = sources[column // 2] >> (4 * (row & 1) + 2 * (column & 1)) & 3
            if source == _STEP:
                palette += read_symbol(stream, step_code)
                palette -= palettes * (palette >= palettes)
            else:
                from_row, from_column = row - (source != _LEFT), column - (source != _ABOVE)
                palette = (
                    palettes if min(from_row, from_column) < 0 else blocks[from_row, from_column] & 0xFFFF
                )

            place = 0 if patterns_left else read_symbol(stream, pattern_code) - patterns
            if not patterns_left and place == recent_size:
                patterns_left, place = _run_length(stream, run_code), 0
            patterns_left -= patterns_left > 0
            if place >= recent_size or palette >= palettes:
                raise ValueError("has a block that refers to nothing")
            if place < 0:
                pattern = recent[newest] = place + patterns
                newest = newest + 1 if newest + 1 < recent_size else recent_size // 2
            else:
                pattern = recent[place]
                recent[place], recent[place // 2] = recent[place // 2], pattern
            blocks[row, column] = palette | pattern << 16


@allocating_kernel
def _run_length(stream: Stream, code: Code) -> int:
    length = read_symbol(stream, code)
    return _SHORTEST_RUN + (read_count(stream, 7) if length == _LONG_RUN else length)
