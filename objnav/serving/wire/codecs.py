"""The three encodings of a message that may hold arrays: JSON, msgpack, and objnav's own frames."""

from __future__ import annotations

import base64
import contextlib
import functools
import io
import json
import math
import struct
from typing import Any, Callable, NamedTuple, Sequence, Union

import msgpack
import numpy as np

from objnav.core.errors import InputError
from objnav.core.storage import json_values

Buffer = Union[bytes, bytearray, memoryview]

_INLINE_ARRAY, _APPENDED_ARRAY = 1, 2  # msgpack extension types
_INLINE_HEADER = struct.Struct(">BI")  # the array's origin (numpy, torch or PIL), the length of its metadata
_DOCUMENT_LENGTH = struct.Struct(">I")
_ALIGNMENT = 16
_MAX_DESCRIPTION_BYTES = 256  # of an array's dtype and shape

# The first bytes of msgpack's types.
_LISTS = {*range(0x90, 0xA0), 0xDC, 0xDD}
_MAPS = {*range(0x80, 0x90), 0xDE, 0xDF}
_EXTENSIONS = {*range(0xC7, 0xCA), *range(0xD4, 0xD9)}
_DAMAGE = (ValueError, TypeError, KeyError, SyntaxError, OverflowError, RecursionError, struct.error)
_VALUES_PER_ARRAY = 100  # about what one costs to decode


class Codec(NamedTuple):
    media_type: str
    encode: Callable[[Any], Sequence[Buffer]]  # the message in pieces, to be sent in order
    load: Callable[[Buffer], Any]
    holds_more_than: Callable[[bytes, int], bool]  # that many values; found without decoding them

    def decode(self, data: Buffer) -> Any:
        try:
            return self.load(data)
        except _DAMAGE as error:
            reason = str(error) or type(error).__name__
            raise InputError(
                f"The body is not valid {self.media_type} ({reason:.200}). Check it and its Content-Type."
            ) from error


@functools.lru_cache
def _name_of(dtype: np.dtype) -> str:
    return dtype.name if dtype.isnative else dtype.str  # which numpy recomputes each time


def _describe(array: np.ndarray) -> dict[str, Any]:
    return {"dtype": _name_of(array.dtype), "shape": list(array.shape)}


def _bytes_of(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _unpack_description(packed: Buffer) -> Any:
    if len(packed) > _MAX_DESCRIPTION_BYTES:
        raise ValueError("an array's description is too long")
    return msgpack.unpackb(packed)


def _array(data: Buffer, description: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(data, np.dtype(description["dtype"])).reshape(description["shape"])


def _as_numpy(value: Any) -> np.ndarray:
    """Convert an array or a tensor of any framework, without importing that framework."""
    if isinstance(value, np.ndarray):
        return value
    # The first two lead because they work on a GPU and with gradients, where `__array__` does not.
    for method in ("tolist", "item", "__array__", "__index__"):
        if hasattr(value, method):
            return np.asarray(getattr(value, method)())
    raise TypeError(f"cannot encode a {type(value).__name__}")


def _encode_json(message: Any) -> list[Buffer]:
    def default(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = _as_numpy(value)
        return {"__ndarray__": base64.b64encode(_bytes_of(array)).decode(), **_describe(array)}

    return [json.dumps(message, default=default, allow_nan=False, separators=(",", ":")).encode()]


def _load_json(data: Buffer) -> Any:
    def object_hook(value: dict[str, Any]) -> Any:
        return _array(base64.b64decode(value["__ndarray__"]), value) if "__ndarray__" in value else value

    return json.loads(bytes(data), object_hook=object_hook)


def _json_exceeds(data: bytes, limit: int) -> bool:
    return json_values(data) > limit


def _encode_msgpack(message: Any) -> list[Buffer]:
    def default(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = _as_numpy(value)
        metadata = msgpack.packb(_describe(array))
        header = _INLINE_HEADER.pack(0, len(metadata))
        return msgpack.ExtType(_INLINE_ARRAY, b"".join((header, metadata, _bytes_of(array))))

    return [msgpack.packb(message, default=default)]


def _load_msgpack(data: Buffer) -> Any:
    def ext_hook(code: int, payload: bytes) -> Any:
        if code != _INLINE_ARRAY:
            return msgpack.ExtType(code, payload)
        _, length = _INLINE_HEADER.unpack_from(payload)
        view = memoryview(payload)[_INLINE_HEADER.size :]
        return _array(view[length:], _unpack_description(view[:length]))

    def pairs_hook(pairs: Any) -> dict[Any, Any]:
        return {tuple(key) if isinstance(key, list) else key: value for key, value in pairs}

    return msgpack.unpackb(data, ext_hook=ext_hook, object_pairs_hook=pairs_hook, strict_map_key=False)


def _msgpack_exceeds(data: bytes, limit: int, start: int = 0) -> bool:
    """Whether the lists and maps exceed `limit` in total. Msgpack only limits each one separately."""
    if len(data) * _VALUES_PER_ARRAY <= limit:
        return False
    file = io.BytesIO(data)
    file.seek(start)
    reader = msgpack.Unpacker(file)
    counted = unread = 1
    with contextlib.suppress(IndexError, ValueError, msgpack.OutOfData):  # decoding will name the damage
        while unread and counted <= limit:
            kind, inside = data[start + reader.tell()], 0
            if kind in _LISTS:
                inside = reader.read_array_header()
            elif kind in _MAPS:
                inside = 2 * reader.read_map_header()
            else:
                reader.skip()
            counted += _VALUES_PER_ARRAY if kind in _EXTENSIONS else inside
            unread += inside - 1
    return counted > limit


def _padding(length: int) -> bytes:
    return bytes(-length % _ALIGNMENT)


def _encode_frames(message: Any) -> list[Buffer]:
    """A msgpack document followed by its arrays' bytes, which neither side then has to copy."""
    arrays: list[Buffer] = []
    offsets: dict[int, int] = {}

    def default(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = _as_numpy(value)
        if id(value) not in offsets:
            offsets[id(value)] = sum(map(len, arrays))
            arrays.extend(filter(len, (_bytes_of(array), _padding(array.nbytes))))
        return msgpack.ExtType(
            _APPENDED_ARRAY, msgpack.packb({**_describe(array), "offset": offsets[id(value)]})
        )

    document = msgpack.packb(message, default=default)
    head = _DOCUMENT_LENGTH.pack(len(document)) + document
    return [head + _padding(len(head)), *arrays]


def _load_frames(data: Buffer) -> Any:
    view = memoryview(data)
    end = _DOCUMENT_LENGTH.size + _DOCUMENT_LENGTH.unpack_from(view)[0]
    arrays = view[end + len(_padding(end)) :]

    def ext_hook(_code: int, payload: bytes) -> np.ndarray:
        description = _unpack_description(payload)
        size = math.prod(map(int, description["shape"])) * np.dtype(description["dtype"]).itemsize
        return _array(arrays[description["offset"] :][:size], description)

    return msgpack.unpackb(view[_DOCUMENT_LENGTH.size : end], ext_hook=ext_hook, strict_map_key=False)


def _frames_exceed(data: bytes, limit: int) -> bool:
    return _msgpack_exceeds(data, limit, _DOCUMENT_LENGTH.size)


JSON = Codec("application/json", _encode_json, _load_json, _json_exceeds)
MSGPACK = Codec("application/msgpack", _encode_msgpack, _load_msgpack, _msgpack_exceeds)
FRAMES = Codec("application/vnd.objnav.frames", _encode_frames, _load_frames, _frames_exceed)


def codec_for(media_type: str | None) -> Codec | None:
    name = (media_type or "").partition(";")[0].strip().lower().replace("x-msgpack", "msgpack")
    return next((codec for codec in (JSON, MSGPACK, FRAMES) if codec.media_type == name), None)
