"""A client on the server's host steps it through a Unix socket and shared memory."""

import multiprocessing
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
import requests

from objnav import Action, Client, LocalServer
from objnav.core.errors import ConflictError, InputError, ServerError
from objnav.serving.client.shared_memory import SharedMemoryConnection
from objnav.serving.wire.shared_memory import OFFER_HEADER

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the shortcut is Linux's")


@pytest.fixture
def without_http(client, monkeypatch):
    client.step(Action.LEFT)
    monkeypatch.setattr(client._transport, "_exchange", None)
    return client


def offer_of(url):
    return requests.get(f"{url}/episode").headers[OFFER_HEADER]


def shared_frames(process):
    return Path(f"/proc/{process.pid}/maps").read_text().count("memfd:objnav-frames")


def test_it_gives_what_http_gives_and_kept_frames_stay(shared_server, backend, monkeypatch):
    def walk():
        with Client(shared_server(backend=backend)) as client:
            client.select(3)
            steps = [client.step(action, observe=True) for action in (1, 2, 2, 1, 4, 3, 0)]
            return steps, client.panorama(), bool(client._transport._shared_memory)

    (steps, views, was_taken) = walk()
    monkeypatch.setenv("OBJNAV_SOCKETS", "off")
    (plain_steps, plain_views, was_taken_again) = walk()
    assert (was_taken, was_taken_again) == (True, False)
    assert [step.info for step in steps] == [step.info for step in plain_steps]
    ours, plain = ([step.snapshot for step in each] for each in (steps, plain_steps))
    for one, other in zip([*ours, *views], [*plain, *plain_views]):
        assert np.array_equal(one.rgb, other.rgb) and np.array_equal(one.depth, other.depth)


def test_frames_that_are_dropped_make_room_for_the_next(without_http):
    without_http.observe()
    before = shared_frames(psutil.Process())
    for _ in range(9):
        without_http.step(Action.LEFT, observe=True)
    assert shared_frames(psutil.Process()) <= before


def test_a_panoramas_memory_is_given_back(without_http):
    before = shared_frames(psutil.Process())
    for _ in range(2):
        assert len(without_http.panorama(12)) == 12
    assert shared_frames(psutil.Process()) <= before
    assert without_http.observe().rgb.any()


def test_a_corner_of_a_frame_keeps_it(without_http):
    corner = without_http.observe().depth[200:, 300:].T
    corner[0, 0] = -1
    before = corner.copy()
    for _ in range(5):
        assert not np.array_equal(
            without_http.step(Action.LEFT, observe=True).snapshot.depth[200:, 300:].T, before
        )
    assert np.array_equal(corner, before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_keeps_a_frame_that_its_parent_drops(without_http):
    def check():
        moved.wait(60)
        sys.exit(not np.array_equal(kept[0], before))

    forking = multiprocessing.get_context("fork")
    kept, moved = [without_http.observe().rgb], forking.Event()
    before, child = kept[0].copy(), forking.Process(target=check)
    child.start()
    kept.clear()
    without_http.step(Action.LEFT, observe=True)
    moved.set()
    child.join()
    assert child.exitcode == 0


def test_frames_kept_from_many_clients_do_not_use_up_descriptors(client):
    def frame():
        with Client(client.url) as other:
            other.status()
            return other.observe().rgb

    before = psutil.Process().num_fds()
    kept = [frame() for _ in range(100)]
    assert all(np.array_equal(each, kept[0]) for each in kept)
    assert psutil.Process().num_fds() - before < 70


def test_errors_are_the_same(without_http):
    with pytest.raises(InputError, match="action must be one of"):
        without_http.step(9)
    with pytest.raises(InputError, match="Unknown node"):
        without_http.call("fly")
    assert without_http.step(Action.LEFT).step_count == 2


def test_it_honours_the_lease(without_http):
    with Client(without_http.url) as holder, holder.lease("a test"):
        with pytest.raises(ConflictError, match="leased to a test"):
            without_http.step(Action.LEFT)
        assert without_http.status()["step_count"] == 1


def test_a_lost_answer_is_fetched_over_http_and_moves_once(client, monkeypatch):
    def lose_the_answer(shared_memory, *request, exchange=SharedMemoryConnection.exchange):
        exchange(shared_memory, *request)
        raise ConnectionResetError

    client.step(Action.LEFT)
    monkeypatch.setattr(SharedMemoryConnection, "exchange", lose_the_answer)
    assert client.step(Action.FORWARD).step_count == 2
    assert client.record()["actions"] == [Action.LEFT, Action.FORWARD]


def test_a_large_request_goes_over_http(client):
    assert client.call("observe_egocentric", {"trigger": np.zeros(100_000)})["rgb"].any()


def test_it_needs_the_key_that_only_the_token_gets(monkeypatch):
    monkeypatch.setenv("OBJNAV_TOKEN", "open sesame")
    with LocalServer("sample", backend="embedded") as server:
        for route in ("episode", "health", "ready"):
            assert OFFER_HEADER not in requests.get(f"{server.url}/{route}").headers
        allowed = requests.get(f"{server.url}/episode", headers={"Authorization": "Bearer open sesame"})
        name, key = allowed.headers[OFFER_HEADER].split()
        stranger, friend = (SharedMemoryConnection.connect(f"{name} {each}", 30) for each in ("0" * 32, key))
        with pytest.raises(ConnectionResetError):
            stranger.exchange("GET", "/episode", None, b"")
        assert friend.exchange("GET", "/episode", None, b"")[0] == 200


@pytest.mark.parametrize("packet", [b"x", b"\0\0\0\1\xc0", b"\0\0\0\6\x95\1\2\3\4\5"])
def test_a_damaged_packet_ends_only_its_connection(client, packet):
    other = SharedMemoryConnection.connect(offer_of(client.url), 30)
    other.socket.send(packet)
    assert other.socket.recv(100) == b""
    assert client.step(Action.LEFT).step_count == 1


def test_a_server_can_offer_no_socket_but_objnavs(tmp_path, monkeypatch):
    monkeypatch.setenv("OBJNAV_SOCKETS", str(tmp_path))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as other:
        other.bind(str(tmp_path / "other"))
        other.listen()
        assert SharedMemoryConnection.connect(f"other {'0' * 32}", 1) is None


def test_a_server_that_hangs_or_dies_is_told_and_leaves_no_memory(monkeypatch):
    named, here = set(Path("/dev/shm").iterdir()), psutil.Process()
    with LocalServer("sample", backend="embedded") as server:
        with Client(server.url) as warming:
            warming.observe()
        before = shared_frames(here)
        waiting, stepping = Client(server.url, timeout=1), Client(server.url)
        for client in (waiting, stepping):
            client.select(0)
            client.observe()
        assert shared_frames(here) == before + 2
        server.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(waiting._transport._connection, "request", None)  # it must not wait twice
        with pytest.raises(ServerError, match="timed out"):
            waiting.status()
        server.process.kill()
        with pytest.raises(ServerError, match="No answer"):
            stepping.step(Action.LEFT)
    assert shared_frames(here) == before
    assert not [file for file in set(Path("/dev/shm").iterdir()) - named if "objnav" in file.name]


def test_a_socket_in_a_folder_is_removed_at_the_end(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    monkeypatch.setenv("OBJNAV_SOCKETS", str(folder))
    with LocalServer("sample", backend="embedded") as server:
        name = offer_of(server.url).split()[0]
        assert (folder / name).is_socket()
    assert list(folder.iterdir()) == []
