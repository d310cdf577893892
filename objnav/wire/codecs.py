"""The three encodings of a message that may hold arrays: JSON, msgpack, and objnav's own frames."""

from __future__ import annotations

import base64
import json
import math
import struct
from typing import Any, Callable, NamedTuple, Sequence, Union

import msgpack
import numpy as np

from objnav.errors import InputError

Buffer = Union[bytes, bytearray, memoryview]

_INLINE_ARRAY, _APPENDED_ARRAY = 1, 2  # msgpack extension types
_INLINE_HEADER = struct.Struct(">BI")  # the array's origin (numpy, torch or PIL), the length of its metadata
_DOCUMENT_LENGTH = struct.Struct(">I")
_ALIGNMENT = 16


class Codec(NamedTuple):
    media_type: str
    encode: Callable[[Any], Sequence[Buffer]]  # the message in pieces, to be sent in order
    load: Callable[[Buffer], Any]

    def decode(self, data: Buffer) -> Any:
        try:
            return self.load(data)
        except (
            ValueError,
            TypeError,
            KeyError,
            SyntaxError,
            OverflowError,
            RecursionError,
            struct.error,
        ) as error:
            reason = str(error) or type(error).__name__
            raise InputError(
                f"The body is not valid {self.media_type} ({reason:.200}). Check it and its Content-Type."
            ) from error


def _describe(array: np.ndarray) -> dict[str, Any]:
    dtype = array.dtype
    return {"dtype": dtype.name if dtype.isnative else dtype.str, "shape": list(array.shape)}


def _bytes_of(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _array(data: Buffer, description: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(data, np.dtype(description["dtype"])).reshape(description["shape"])


def _scalar(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"cannot encode a {type(value).__name__}")


def _encode_json(message: Any) -> list[Buffer]:
    def default(value: object) -> Any:
        if isinstance(value, np.ndarray):
            return {"__ndarray__": base64.b64encode(_bytes_of(value)).decode(), **_describe(value)}
        return _scalar(value)

    return [json.dumps(message, default=default, allow_nan=False, separators=(",", ":")).encode()]


def _load_json(data: Buffer) -> Any:
    def object_hook(value: dict[str, Any]) -> Any:
        return _array(base64.b64decode(value["__ndarray__"]), value) if "__ndarray__" in value else value

    return json.loads(bytes(data), object_hook=object_hook)


def _encode_msgpack(message: Any) -> list[Buffer]:
    def default(value: object) -> Any:
        if not isinstance(value, np.ndarray):
            return _scalar(value)
        metadata = msgpack.packb(_describe(value))
        header = _INLINE_HEADER.pack(0, len(metadata))
        return msgpack.ExtType(_INLINE_ARRAY, b"".join((header, metadata, _bytes_of(value))))

    return [msgpack.packb(message, default=default)]


def _load_msgpack(data: Buffer) -> Any:
    def ext_hook(code: int, payload: bytes) -> Any:
        if code != _INLINE_ARRAY:
            return msgpack.ExtType(code, payload)
        _, length = _INLINE_HEADER.unpack_from(payload)
        view = memoryview(payload)[_INLINE_HEADER.size :]
        return _array(view[length:], msgpack.unpackb(view[:length]))

    def pairs_hook(pairs: Any) -> dict[Any, Any]:
        return {tuple(key) if isinstance(key, list) else key: value for key, value in pairs}

    return msgpack.unpackb(data, ext_hook=ext_hook, object_pairs_hook=pairs_hook, strict_map_key=False)


def _padding(length: int) -> bytes:
    return bytes(-length % _ALIGNMENT)


def _encode_frames(message: Any) -> list[Buffer]:
    """A msgpack document followed by its arrays' bytes, which neither side then has to copy."""
    arrays: list[Buffer] = []
    offsets: dict[int, int] = {}

    def default(value: object) -> Any:
        if not isinstance(value, np.ndarray):
            return _scalar(value)
        if id(value) not in offsets:
            offsets[id(value)] = sum(map(len, arrays))
            arrays.extend(filter(len, (_bytes_of(value), _padding(value.nbytes))))
        return msgpack.ExtType(
            _APPENDED_ARRAY, msgpack.packb({**_describe(value), "offset": offsets[id(value)]})
        )

    document = msgpack.packb(message, default=default)
    head = _DOCUMENT_LENGTH.pack(len(document)) + document
    return [head + _padding(len(head)), *arrays]


def _load_frames(data: Buffer) -> Any:
    view = memoryview(data)
    end = _DOCUMENT_LENGTH.size + _DOCUMENT_LENGTH.unpack_from(view)[0]
    arrays = view[end + len(_padding(end)) :]

    def ext_hook(_code: int, payload: bytes) -> np.ndarray:
        description = msgpack.unpackb(payload)
        size = math.prod(map(int, description["shape"])) * np.dtype(description["dtype"]).itemsize
        return _array(arrays[description["offset"] :][:size], description)

    return msgpack.unpackb(view[_DOCUMENT_LENGTH.size : end], ext_hook=ext_hook, strict_map_key=False)


JSON = Codec("application/json", _encode_json, _load_json)
MSGPACK = Codec("application/msgpack", _encode_msgpack, _load_msgpack)
FRAMES = Codec("application/vnd.objnav.frames", _encode_frames, _load_frames)


def codec_for(media_type: str | None) -> Codec | None:
    name = (media_type or "").partition(";")[0].strip().lower().replace("x-msgpack", "msgpack")
    return next((codec for codec in (JSON, MSGPACK, FRAMES) if codec.media_type == name), None)
