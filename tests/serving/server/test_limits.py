import socket
import struct
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

from objnav import Client, LocalServer
from objnav.core.errors import InputError
from objnav.serving.wire.codecs import FRAMES, JSON, MSGPACK

SIZE = 60 << 20
CAMERAS = ("rgb_width", "rgb_height", "depth_width", "depth_height")


@pytest.fixture(scope="module")
def server():
    with LocalServer("sample_vln", backend="embedded") as server:
        yield server


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) << 10


def msgpack_list(item, count):
    return b"\xdd" + struct.pack(">I", count) + item * count


def framed(document):
    return struct.pack(">I", len(document)) + document


EMPTY_ARRAY = MSGPACK.encode(np.zeros(0))[0]
BODIES = {
    "JSON lists": (JSON, lambda: b"[" + b"[]," * (SIZE // 3) + b"[]]"),
    "JSON numbers": (JSON, lambda: b"[" + b"0," * (SIZE // 2) + b"0]"),
    "msgpack maps": (MSGPACK, lambda: msgpack_list(b"\x80", SIZE)),
    "short lists of short lists": (MSGPACK, lambda: msgpack_list(msgpack_list(b"\x90", 8000), SIZE // 8005)),
    "arrays": (MSGPACK, lambda: msgpack_list(EMPTY_ARRAY, SIZE // 100)),
    "frames": (FRAMES, lambda: framed(msgpack_list(b"\x90", SIZE))),
}


@pytest.mark.parametrize("name", BODIES)
def test_a_large_request_of_tiny_values_is_refused_undecoded(server, name):
    codec, body = BODIES[name]
    url, before = f"{server.url}/call/env_habitat__reset", peak_memory(server)
    response = requests.post(url, body(), headers={"Content-Type": codec.media_type})
    assert (response.status_code, "1,000,000 values" in response.text) == (413, True)
    assert peak_memory(server) - before < 3 * SIZE


@pytest.mark.parametrize("codec", [JSON, MSGPACK, FRAMES], ids=lambda codec: codec.media_type)
def test_a_panorama_still_fits_in_a_trigger(server, codec):
    views = [{"rgb": np.full((480, 640, 3), 0x90, np.uint8)} for _ in range(24)]
    body, url = (
        b"".join(codec.encode({"inputs": {"trigger": views}})),
        f"{server.url}/call/env_habitat__reset",
    )
    assert requests.post(url, body, headers={"Content-Type": codec.media_type}).ok


def test_an_empty_array_of_vast_shape_is_no_target(server):
    with Client(server.url) as client, pytest.raises(InputError, match="target must be"):
        client.step_pose(np.zeros((10**10, 0)))


def test_a_reply_of_too_many_pixels_is_refused_before_anything_moves(server):
    step = {"name": "env_habitat__step_discrete", "inputs": {"action": 1}}
    look = {"name": "env_habitat__observe_egocentric"}
    with Client(server.url) as client:
        client.configure(overrides=dict.fromkeys(CAMERAS, 4096))
        with pytest.raises(InputError, match=r"134,217,728 pixels .* the limit is 64,000,000"):
            client.panorama(4)
        assert requests.post(f"{server.url}/call/env_habitat__observe_panorama").status_code == 422
        with pytest.raises(InputError, match="67,108,864 pixels"):
            client.request("POST", "/calls", {"calls": [step, look, look]})
        record = client.record()
        assert (record["actions"], record["aids"]) == ([], [])
        client.configure(overrides={})


def test_a_reset_cannot_enlarge_the_cameras_past_the_limit(server):
    enlarge = {"name": "env_habitat__reset", "config": {"rgb_resolution": 4096}}
    with Client(server.url) as client:
        with pytest.raises(InputError, match="pixels"):
            client.request("POST", "/calls", {"calls": [enlarge, {"name": "env_habitat__observe_panorama"}]})
        client.configure(overrides={})


def test_a_client_that_hangs_up_leaves_one_line(server):
    address, before = urlsplit(server.url), server.log_tail()
    head = f"POST {address.path}/calls HTTP/1.1\r\nHost: localhost\r\nContent-Length: {{}}\r\n\r\n"
    whole = b"".join(JSON.encode({"calls": [{"name": "env_habitat__observe_panorama"}]}))
    for length, body in ((len(whole), whole), (100, b"{")):  # before the reply, and before the body ends
        with socket.create_connection((address.hostname, address.port)) as connection:
            connection.sendall(head.format(length).encode() + body)
            time.sleep(0.1)
    requests.get(f"{server.url}/episode")  # queues behind the panorama
    assert server.log_tail() == f"{before}\nA client hung up in the middle of its request to '/calls'."
