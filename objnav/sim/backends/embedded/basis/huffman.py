"""Reads bits, lowest first, and the Huffman codes that Basis stores.

Reads never go past the end of a stream.
"""

from __future__ import annotations

from typing import Tuple

import numpy as np

from objnav.sim.navmesh.kernels.jit import allocating_kernel, kernel

PADDING = 3  # zero bytes after a stream's own, which are all that is read past its end

Stream = Tuple[np.ndarray, np.ndarray]  # its bytes, and in an array of one how many bits have been read
Code = np.ndarray  # by the next bits: the symbol that they begin with, shifted over that symbol's length

_LENGTH_BITS = 5
_MAX_LENGTH = 16
# A code's lengths are themselves coded. These are that code's symbols, in the order in which it lists them.
_LENGTH_SYMBOLS = (17, 18, 19, 20, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15, 16)
_RUNS = ((3, 3), (11, 7), (3, 2), (7, 7))  # from symbol 17: the shortest run, and the bits that add to it
_FIRST_REPEAT = 19  # from here a run is of the last length, not of zeros


@kernel
def _peek(stream: Stream) -> int:
    """Return at least the next 17 bits, without consuming them."""
    content, cursor = stream
    at = min(cursor[0] >> 3, len(content) - PADDING)
    return (content[at] + 0x100 * content[at + 1] + 0x10000 * content[at + 2]) >> (cursor[0] & 7)


@kernel
def read_bits(stream: Stream, count: int) -> int:
    value = _peek(stream) & ((1 << count) - 1)
    stream[1][0] += count
    return value


@kernel
def read_symbol(stream: Stream, code: Code) -> int:
    entry: int = code[_peek(stream) & (len(code) - 1)]
    stream[1][0] += entry & ((1 << _LENGTH_BITS) - 1)
    return entry >> _LENGTH_BITS


@kernel
def read_count(stream: Stream, chunk_bits: int) -> int:
    """Read a number stored in chunks. Each chunk is followed by a bit that says whether another follows."""
    count = 0
    for shift in range(0, 32, chunk_bits):
        count |= read_bits(stream, chunk_bits) << shift
        if not read_bits(stream, 1):
            break
    return count


@allocating_kernel
def read_code(stream: Stream) -> Code:
    lengths = np.zeros(read_bits(stream, 14), np.int64)
    if not len(lengths):
        return _canonical(lengths)
    meta_lengths, listed = np.zeros(len(_LENGTH_SYMBOLS), np.int64), read_bits(stream, 5)
    if listed > len(meta_lengths):
        raise ValueError("has a damaged Huffman code")
    for place in range(listed):
        meta_lengths[_LENGTH_SYMBOLS[place]] = read_bits(stream, 3)
    meta_code, done = _canonical(meta_lengths), 0
    while done < len(lengths):
        length, run = read_symbol(stream, meta_code), 1
        if length > _MAX_LENGTH:
            shortest, extra_bits = _RUNS[length - _MAX_LENGTH - 1]
            run = shortest + read_bits(stream, extra_bits)
            length = lengths[done - 1] if length >= _FIRST_REPEAT else 0
        if done + run > len(lengths):
            raise ValueError("has a damaged Huffman code")
        for _ in range(run):
            lengths[done], done = length, done + 1
    return _canonical(lengths)


@allocating_kernel
def _canonical(lengths: np.ndarray) -> Code:
    """Build a decoding table. Code words are assigned in order of length, and then of symbol."""
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    code, word = np.zeros(1 << longest, np.int32), 0
    for length in range(1, longest + 1):
        word <<= 1
        for symbol in range(len(lengths)):
            if lengths[symbol] != length:
                continue
            if word >> length:
                raise ValueError("has a damaged Huffman code")
            backwards = 0
            for bit in range(length):
                backwards = backwards << 1 | word >> bit & 1
            for index in range(backwards, len(code), 1 << length):
                code[index] = symbol << _LENGTH_BITS | length
            word += 1
    return code
