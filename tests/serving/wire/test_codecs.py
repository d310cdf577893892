import base64
import json
import struct

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from objnav.core.errors import InputError
from objnav.serving.wire.codecs import FRAMES, JSON, MSGPACK, codec_for
from objnav.serving.wire.images import encode_png
from tests.support import decode_png

every_codec = pytest.mark.parametrize("codec", [JSON, MSGPACK, FRAMES], ids=lambda codec: codec.media_type)

ARRAYS = arrays.arrays(
    st.sampled_from(["u1", "<u2", ">i4", "<f4", "<f8", "?"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
)
MESSAGES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53), 2**53)
    | st.text(max_size=5)
    | ARRAYS
    | ARRAYS.map(np.transpose),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


def comparable(value):
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes())
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    return [comparable(item) for item in value] if isinstance(value, list) else value


@every_codec
@given(MESSAGES)
def test_round_trip(codec, message):
    assert comparable(codec.decode(b"".join(codec.encode(message)))) == comparable(message)


@every_codec
@given(st.integers(0, 200), st.binary(max_size=3), st.booleans())
def test_damage_is_read_or_refused_cleanly(codec, offset, junk, cut):
    sound = b"".join(codec.encode({"a": [1, "b"], "depth": np.ones((2, 3), np.float32)}))
    offset %= len(sound)
    try:
        codec.decode(sound[:offset] + junk + (b"" if cut else sound[offset + len(junk) :]))
    except InputError as error:
        assert codec.media_type in str(error)


@pytest.mark.parametrize("tag", [0, 1, 2])
def test_the_msgpack_layout_of_an_array(tag):
    pixels = np.arange(6, dtype=np.uint8).reshape(2, 3)
    metadata = msgpack.packb({"dtype": "uint8", "shape": [2, 3]})
    payload = struct.pack(">I", len(metadata)) + metadata + bytes(range(6))
    assert MSGPACK.encode(pixels) == [msgpack.packb(msgpack.ExtType(1, b"\0" + payload))]
    assert np.array_equal(MSGPACK.decode(msgpack.packb(msgpack.ExtType(1, bytes([tag]) + payload))), pixels)


def test_the_json_layout_of_an_array():
    expected = {
        "__ndarray__": base64.b64encode(struct.pack("<f", 1.5)).decode(),
        "dtype": "float32",
        "shape": [1],
    }
    assert json.loads(JSON.encode(np.float32([1.5]))[0]) == expected


def test_arrays_of_objects_are_refused():
    with pytest.raises(InputError):
        JSON.decode(json.dumps({"__ndarray__": "AAAAAAAAAAA=", "dtype": "object", "shape": [1]}).encode())


def test_frames_send_a_repeated_array_once():
    pixels = np.zeros(10_000, np.uint8)
    assert sum(map(len, FRAMES.encode([pixels, pixels]))) < 11_000


def count_values(value):
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(count_values, value.values()))
    if isinstance(value, list):
        return 1 + sum(map(count_values, value))
    return 101 if isinstance(value, np.ndarray) else 1


@pytest.mark.parametrize("codec", [MSGPACK, FRAMES], ids=lambda codec: codec.media_type)
@given(MESSAGES)
def test_values_are_counted_without_decoding(codec, message):
    data, count = b"".join(codec.encode(message)), count_values(message)
    assert [codec.holds_more_than(data, limit) for limit in (count - 1, count)] == [True, False]


@every_codec
@given(st.binary(max_size=40))
def test_counting_survives_any_bytes(codec, data):
    assert codec.holds_more_than(data, 1000) in (True, False)


def test_tiny_values_cannot_hide_in_the_description_of_an_array():
    metadata = msgpack.packb({"dtype": "uint8", "shape": [0], "more": [[]] * 1000})
    inline = msgpack.packb(msgpack.ExtType(1, struct.pack(">BI", 0, len(metadata)) + metadata))
    appended = msgpack.packb(msgpack.ExtType(2, metadata))
    for codec, data in ((MSGPACK, inline), (FRAMES, struct.pack(">I", len(appended)) + appended)):
        with pytest.raises(InputError, match="description is too long"):
            codec.decode(data)


def test_media_types_may_carry_parameters():
    assert [codec_for(name) for name in ("Application/JSON; charset=utf-8", "text/html", None)] == [
        JSON,
        None,
        None,
    ]


@pytest.mark.parametrize(("shape", "dtype"), [((5, 4, 3), np.uint8), ((5, 4), np.uint8), ((5, 4), np.uint16)])
def test_png_round_trip(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    assert np.array_equal(decode_png(encode_png(pixels)), pixels)
