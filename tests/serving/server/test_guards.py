import http.client
import time
from urllib.parse import urlsplit

import pytest
import requests

from objnav import Action, Client, LocalServer
from objnav.core.errors import ConflictError, InputError
from objnav.serving.http.guards import MAX_BODY_BYTES

STEP = "/call/env_objnav__step_discrete"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
    ],
)
def test_other_websites_are_refused(client, headers):
    response = requests.post(client.url + STEP, json={"inputs": {"action": 1}}, headers=headers)
    assert (response.status_code, client.status()["step_count"]) == (403, 0)


@pytest.mark.parametrize("host", ["localhost:8000", "objnav:8000", "[::1]:8000", "host.docker.internal"])
def test_local_names_are_served(client, host):
    assert requests.get(f"{client.url}/manifest", headers={"Host": host, "Origin": f"http://{host}"}).ok


def test_a_body_declared_too_large_is_refused_unread(client):
    address = urlsplit(client.url)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("POST", address.path + STEP, headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_streamed_body_is_cut_off_at_the_limit(client):
    chunks = (b" " * (1 << 20) for _ in range((MAX_BODY_BYTES >> 20) + 1))
    assert requests.post(client.url + STEP, chunks).status_code == 413


def test_the_token_guards_all_but_the_probes(monkeypatch):
    monkeypatch.setenv("OBJNAV_TOKEN", "open-sesame")
    with LocalServer("sample", backend="embedded") as server:
        statuses = {
            route: requests.get(f"{server.url}/{route}").status_code
            for route in ("health", "ready", "manifest")
        }
        assert "A token is required" in server.log_tail()
        assert statuses == {"health": 200, "ready": 200, "manifest": 401}
        with Client(server.url) as client, Client(server.url, token="guess") as stranger:
            assert "open-sesame" not in str(client.provenance()) + server.log_tail() + str(
                server.process.args
            )
            with pytest.raises(InputError, match="OBJNAV_TOKEN"):
                stranger.select(0)


def test_a_lease_lets_others_watch_but_not_interfere(client):
    with Client(client.url) as other:
        with client.lease("a test run"):
            client.step(Action.LEFT)
            for change in (other.reset, other.oracle_action, lambda: other.select(1), lambda: other.step(1)):
                with pytest.raises(ConflictError, match="leased to a test run"):
                    change()
            with pytest.raises(ConflictError), other.lease("a second run"):
                pass
            assert other.observe().pose == client.observe().pose
            assert other.metrics()["success"] == 0
            assert client.record()["aids"] == []
        assert other.select(1)["episode_index"] == 1


def test_a_dead_holders_lease_can_be_retaken_by_its_key_and_then_lapses(client):
    def take(key, seconds):
        terms = {"holder": "a run", "seconds": seconds}
        return requests.post(f"{client.url}/lease", json=terms, headers={"X-Objnav-Lease": key}).status_code

    assert [take("first", 60), take("second", 60), take("first", 0.1)] == [200, 409, 200]
    time.sleep(0.2)
    assert client.request("GET", "/lease")["held"] is False
