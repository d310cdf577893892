import contextlib
import http.server
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from objnav import Action, Client, LocalServer
from objnav.benchmarks.tasks import Goal
from objnav.core.errors import ConflictError, EpisodeOverError, InputError, ServerError
from objnav.running.evaluation.evaluator import evaluate
from objnav.serving.client import transport
from objnav.serving.wire.messages import ServerRecord


def test_two_scenes_each_have_an_episode_0(client):
    assert [client.select((scene, "0"))["episode_index"] for scene in ("flat", "scan")] == [0, 10]


def test_stepping_after_the_end_raises(client):
    client.step(Action.STOP)
    with pytest.raises(EpisodeOverError, match="reset"):
        client.step(Action.FORWARD)
    client.reset()
    assert client.step(Action.FORWARD).step_count == 1


def test_a_step_whose_answer_is_lost_is_retried_and_moves_once(client, monkeypatch):
    monkeypatch.setenv("OBJNAV_SOCKETS", "off")
    client.close()  # so that it connects again, by HTTP alone
    connection = client._transport._connection
    answer = connection.getresponse

    def lose_the_answer():
        monkeypatch.undo()
        answer().read()
        raise ConnectionResetError

    assert client.step(Action.LEFT).step_count == 1
    monkeypatch.setattr(connection, "getresponse", lose_the_answer)
    assert client.step(Action.FORWARD).step_count == 2
    assert client.record()["actions"] == [Action.LEFT, Action.FORWARD]


def test_a_step_never_lands_in_an_episode_that_another_client_seated(client):
    with Client(client.url) as other:
        other.select(4)
        with pytest.raises(ConflictError, match="no longer loaded"):
            client.step(Action.FORWARD)
        assert other.record()["actions"] == []


def test_observations_belong_to_the_caller(client):
    client.observe().rgb[:] = 0
    assert client.observe().rgb.any()


def test_no_server_is_one_clear_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match="objnav serve"):
            Client(f"127.0.0.1:{unused.getsockname()[1]}").episodes()


def test_another_kind_of_server_is_one_clear_error():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(ServerError, match="an objnav server"):
            Client(f"127.0.0.1:{server.server_port}").episodes()


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1", "http://", "127.0.0.1:port", "http://me:secret@127.0.0.1"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="must look like") as raised:
        Client(url)
    assert "secret" not in str(raised.value)


@pytest.mark.slow
def test_a_local_server_does_not_outlive_its_killed_parent():
    script = (
        "import objnav, time; server = objnav.LocalServer('sample', backend='embedded'); server.url;"
        "print(server.process.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([server], timeout=15)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_many_threads_may_ask_a_local_server_for_its_url():
    with LocalServer("sample", backend="embedded") as server, ThreadPoolExecutor(4) as threads:
        (url,) = set(threads.map(lambda _: server.url, range(4), timeout=120))
        assert Client(url).status()["episode_index"] == 0


def test_a_local_server_that_was_killed_says_so_each_time():
    with LocalServer("sample", backend="embedded") as server:
        server.process.kill()
        for _ in range(2):
            with pytest.raises(ServerError, match=r"was killed \(perhaps because memory ran out"):
                server.url  # noqa: B018


@contextlib.contextmanager
def proxy_before(url, faults):
    """Passes each request on, but answers with the statuses in `faults` until it has used them up."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = requests.request(self.command, url + self.path, data=body, headers=dict(self.headers))
            if faults:
                return self.send_error(faults.pop())
            self.send_response(answer.status_code)
            self.send_header("Content-Type", answer.headers["Content-Type"])
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_a_proxys_fault_repeats_the_request_and_not_the_step(client, monkeypatch):
    monkeypatch.setattr(transport, "_PROXY_DELAYS", (0, 0, 0))
    faults = []
    with proxy_before(client.url, faults) as url, Client(url) as proxied:
        proxied.step(Action.LEFT)
        faults += [502, 503, 504]
        assert proxied.step(Action.FORWARD).step_count == 2
        faults += [502] * 5
        with pytest.raises(ServerError, match=r"502 Bad Gateway.*running behind it"):
            proxied.status()
        assert faults == [502]


def test_measures_taken_in_pauses_or_at_the_end_are_the_same(shared_server, backend):
    records = []
    with Client(shared_server(backend=backend)) as client:
        for pause in (0, 0.01):
            client.select(12)
            while not client.step(client.oracle_action()).done:
                time.sleep(pause)
            records.append({**client.record(), "placement": None})
    assert records[0] == records[1]
    assert records[0]["metrics"]["success"] == 1


def test_a_server_of_another_protocol_is_refused(shared_server, monkeypatch, tmp_path):
    monkeypatch.setattr("objnav.serving.client.client.PROTOCOL", 99)
    for use in (lambda url: Client(url).step(1), lambda url: evaluate("random", servers=[url], out=tmp_path)):
        with pytest.raises(InputError, match=r"speaks protocol 3, and this objnav speaks 99. Use the same"):
            use(shared_server())


def test_the_record_has_the_fields_that_its_type_declares(client):
    assert client.record().keys() == ServerRecord.__annotations__.keys()


def test_the_goal_of_a_built_in_task(client, vln_client):
    listing = client.episodes()[0]
    assert client.goal() == Goal("category", listing["object_category"], category_id=listing["category_id"])
    route = vln_client.goal()
    assert (route.kind, route.text, route.image) == ("instruction", vln_client.status()["instruction"], None)
