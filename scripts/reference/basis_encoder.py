"""Packs given ETC1S blocks into a .basis file, using every device of the format. It compresses no images."""

from __future__ import annotations

import binascii
import heapq
import itertools
import struct
from collections import Counter
from typing import Iterable, Sequence, Tuple

import numpy as np

Field = Tuple[int, int]  # a value, and its width in bits
Level = Tuple[
    int, int, np.ndarray, np.ndarray
]  # width, height, and by block a palette's and a pattern's index

_RECENT = 64
_LENGTH_SYMBOLS = (17, 18, 19, 20, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15, 16)
_HEADER_BYTES, _SLICE_BYTES = 77, 23


class _Code:
    """A Huffman code. Note every symbol with `use` before reading `table` or any word."""

    def __init__(self, longest: int = 16) -> None:
        self._counts: Counter[int] = Counter()
        self._longest = longest
        self.words: dict[int, Field] = {}

    def use(self, symbol: int) -> tuple[_Code, int]:
        self._counts[symbol] += 1
        return self, symbol

    def lengths(self) -> list[int]:
        counts = self._counts or {0: 1}
        for flattening in itertools.count():
            lengths = [0] * (max(counts) + 1)
            heap = sorted(((count >> flattening) + 1, [symbol]) for symbol, count in counts.items())
            while len(heap) > 1:
                (first, these), (second, those) = heapq.heappop(heap), heapq.heappop(heap)
                for symbol in these + those:
                    lengths[symbol] += 1
                heapq.heappush(heap, (first + second, these + those))
            lengths[-1] = lengths[-1] or 1
            if max(lengths) <= self._longest:
                break
        word = last = 0
        for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths) if length):
            word, last = word << (length - last), length
            self.words[symbol] = (int(f"{word:0{length}b}"[::-1], 2), length)
            word += 1
        return lengths

    def table(self) -> list:
        lengths, meta, fields = self.lengths(), _Code(longest=7), []
        for length, run in itertools.groupby(lengths):
            fields.append(meta.use(length))
            left = len(list(run)) - 1
            for symbol, shortest, bits in ((20, 7, 7), (19, 3, 2)) if length else ((18, 11, 7), (17, 3, 3)):
                while left >= shortest:
                    extra = min(left - shortest, (1 << bits) - 1)
                    fields += [meta.use(symbol), (extra, bits)]
                    left -= shortest + extra
            fields += [meta.use(length) for _ in range(left)]
        meta_lengths = meta.lengths() + [0] * len(_LENGTH_SYMBOLS)
        listed = [(meta_lengths[symbol], 3) for symbol in _LENGTH_SYMBOLS]
        return [(len(lengths), 14), (len(listed), 5), *listed, *fields]


def encode_basis(
    palettes: np.ndarray, patterns: np.ndarray, levels: Sequence[Level], flags: int = 1
) -> bytes:
    """A palette is 5 bits of red, green and blue, and 3 of contrast. A pattern is 4 rows of 4 shades."""
    codes = [_Code() for _ in range(4)]
    slices = [_block_fields(*level[2:], len(palettes), len(patterns), codes) for level in levels]
    tables = [field for code in codes for field in code.table()] + [(_RECENT, 13)]
    parts = list(map(_packed, (_palette_fields(palettes), _pattern_fields(patterns), tables, *slices)))
    starts = list(itertools.accumulate([_HEADER_BYTES + _SLICE_BYTES * len(levels), *map(len, parts)]))
    body = b""
    for index, (width, height, chosen, _) in enumerate(levels):
        place = starts[3 + index], len(parts[3 + index])
        body += struct.pack("<3xBxHHHHII2x", index, width, height, *chosen.shape[::-1], *place)
    header = struct.pack(
        "<2sHH8x3s3sxH16x", b"sB", 0x13, _HEADER_BYTES, _three(len(levels)), _three(1), flags
    )
    for count, start, part in zip((len(palettes), len(patterns)), starts, parts):
        header += struct.pack("<HI3s", count, start, _three(len(part)))
    header += struct.pack("<III8x", starts[2], len(parts[2]), _HEADER_BYTES)
    return with_checksums(header + body + b"".join(parts))


def with_checksums(content: bytes) -> bytes:
    body = content[_HEADER_BYTES:]
    rest = struct.pack("<IH", len(body), _checksum(body)) + content[14:_HEADER_BYTES]
    return content[:6] + struct.pack("<H", _checksum(rest)) + rest + body


def random_texture(width: int, height: int, seed: int, choices: int = 4000, flags: int = 1) -> bytes:
    return encode_basis(*random_blocks(width, height, seed, choices), flags)


def random_blocks(
    width: int, height: int, seed: int, choices: int
) -> tuple[np.ndarray, np.ndarray, list[Level]]:
    """Every mip level, each of noise with flat stretches."""
    chance, levels = np.random.default_rng(seed), []
    for level in range(max(width, height).bit_length()):
        size = max(width >> level, 1), max(height >> level, 1)
        chosen = chance.integers(choices, size=(2, (size[1] + 3) // 4, (size[0] + 3) // 4))
        for plane in chosen:
            top, left = (chance.integers(side) for side in plane.shape)
            plane[top : top + 1 + len(plane) // 3, left * chance.integers(2) :] = plane[top, left]
        levels.append((*size, *chosen))
    return (
        chance.integers((32, 32, 32, 8), size=(choices, 4)),
        chance.integers(4, size=(choices, 4, 4)),
        levels,
    )


def _palette_fields(palettes: np.ndarray) -> list:
    codes, fields, last = [_Code() for _ in range(4)], [], [16, 16, 16, 0]
    is_grey = bool((palettes[:, :3] == palettes[:, :1]).all())
    for palette in palettes.tolist():
        fields.append(codes[3].use((palette[3] - last[3]) & 7))
        for now, before in zip(palette[: 1 if is_grey else 3], last):
            fields.append(codes[(before > 9) + (before > 21)].use((now - before) & 31))
        last = palette
    return [*(field for code in codes for field in code.table()), (is_grey, 1), *fields]


def _pattern_fields(patterns: np.ndarray) -> list:
    rows, code = (patterns << np.arange(0, 8, 2)).sum(axis=2).ravel().tolist(), _Code()
    if len(patterns) < 4:
        return [(0b100, 3), *((row, 8) for row in rows)]
    changes = [code.use(row ^ before) for before, row in zip(rows, rows[4:])]
    return [(0, 3), *code.table(), *((row, 8) for row in rows[:4]), *changes]


def _block_fields(
    chosen: np.ndarray, shapes: np.ndarray, palettes: int, patterns: int, codes: list[_Code]
) -> list:
    source_code, step_code, pattern_code, run_code = codes
    padded = np.pad(chosen, ((1, 0), (1, 0)), constant_values=-1)
    sources = np.select(
        [chosen == padded[1:, :-1], chosen == padded[:-1, 1:], chosen == padded[:-1, :-1]], range(3), 3
    )
    even = np.pad(sources, [(0, side % 2) for side in sources.shape])
    squares = sum(even[y::2, x::2] << (4 * y + 2 * x) for y in (0, 1) for x in (0, 1)).ravel().tolist()
    square_fields = []
    for square, run in itertools.groupby(squares):
        repeats = len(list(run)) - 1
        square_fields.append([source_code.use(square)])
        if repeats >= 3:
            square_fields += [[source_code.use(256), *_count(repeats - 3, 4)], *[[]] * (repeats - 1)]
        else:
            square_fields += [[source_code.use(square)] for _ in range(repeats)]

    fields, waiting, last, in_order = [], iter(square_fields), 0, shapes.ravel().tolist()
    recent, newest, run_end = [0] * _RECENT, _RECENT // 2, 0
    blocks = zip(np.ndindex(chosen.shape), chosen.ravel().tolist(), sources.ravel().tolist(), in_order)
    for index, ((row, column), palette, source, pattern) in enumerate(blocks):
        fields += [] if (row | column) & 1 else next(waiting)
        fields += [step_code.use((palette - last) % palettes)] if source == 3 else []
        last = palette
        if index < run_end:
            continue
        if in_order[index : index + 3] == recent[:1] * 3:
            run_end = next(
                (end for end in range(index, len(in_order)) if in_order[end] != pattern), len(in_order)
            )
            extra = run_end - index - 3
            fields += [pattern_code.use(patterns + _RECENT), run_code.use(min(extra, 63))]
            fields += _count(extra, 7) if extra >= 63 else []
        elif pattern in recent:
            place = recent.index(pattern)
            fields.append(pattern_code.use(patterns + place))
            recent[place], recent[place // 2] = recent[place // 2], pattern
        else:
            fields.append(pattern_code.use(pattern))
            recent[newest], newest = pattern, newest + 1 if newest + 1 < _RECENT else _RECENT // 2
    return fields


def _count(count: int, chunk_bits: int) -> list[Field]:
    rest = count >> chunk_bits
    return [
        (count & (1 << chunk_bits) - 1, chunk_bits),
        (rest > 0, 1),
        *(_count(rest, chunk_bits) if rest else []),
    ]


def _packed(fields: Iterable) -> bytes:
    plain = [first.words[second] if isinstance(first, _Code) else (first, second) for first, second in fields]
    values, widths = np.array(plain, np.int32).T[:, :, None]
    places = np.arange(16, dtype=np.int32)
    return np.packbits((values >> places & 1)[places < widths], bitorder="little").tobytes()


def _three(number: int) -> bytes:
    return number.to_bytes(3, "little")


def _checksum(content: bytes) -> int:
    return binascii.crc_hqx(content, 0xFFFF) ^ 0xFFFF
