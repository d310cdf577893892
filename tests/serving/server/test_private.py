"""Another user of the host can find a server's port, but not its token."""

import json
import signal
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from objnav import Action, Client, LocalServer, evaluate
from objnav.core.errors import InputError, ServerError
from objnav.serving.wire.private_url import new_token
from objnav.serving.wire.shared_memory import OFFER_HEADER


def split_token(url):
    """The address that anyone on the host can find, and the token."""
    address, _, token = url.rpartition("/")
    assert urlsplit(address).port
    return address, token


@pytest.mark.parametrize(
    "route",
    [
        "GET /",
        "GET /episode",
        "GET /episode/navmesh",
        "GET /provenance",
        "POST /call/env_objnav__observe_egocentric",
        "POST /call/env_objnav__step_discrete",
        "POST /lease",
    ],
)
def test_a_request_without_the_token_reads_and_moves_nothing(client, route):
    method, path = route.split()
    address, token = split_token(client.url)
    for prefix in ("", f"/{new_token()}", f"/{token[:-1]}", "/health", "/é"):
        response = requests.request(method, address + prefix + path, json={"inputs": {"action": 1}})
        assert response.status_code == 401
        assert OFFER_HEADER not in response.headers  # which holds the key to the shared memory
        assert token not in response.text
    assert client.status()["step_count"] == 0


def test_the_health_checks_are_open_but_offer_no_shared_memory(client):
    address, _ = split_token(client.url)
    for route in ("health", "ready"):
        response = requests.get(f"{address}/{route}")
        assert (response.status_code, OFFER_HEADER in response.headers) == (200, False)


def test_a_client_needs_the_token_in_its_url_or_its_environment(client, monkeypatch):
    address, token = split_token(client.url)
    with Client(address) as stranger, pytest.raises(InputError, match="Use its whole URL"):
        stranger.step(Action.LEFT)
    monkeypatch.setenv("OBJNAV_TOKEN", token)
    with Client(address) as owner:
        assert owner.step(Action.LEFT).step_count == 1


@pytest.mark.slow
def test_each_server_has_its_own_token_and_shows_it_nowhere(shared_server):
    with LocalServer("sample", backend="embedded") as server, Client(server.url) as client:
        _, token = split_token(server.url)
        assert token != split_token(shared_server())[1]
        process = psutil.Process(server.process.pid)
        shown = [[each.cmdline(), each.environ()] for each in (process, *process.children())]
        with pytest.raises(InputError) as unknown_route:
            client.request("GET", "/nothing")
        shown += [str(unknown_route.value), server.log_tail(), client.provenance()]
    with pytest.raises(ServerError, match=r"No answer from http://127\.0\.0\.1") as no_answer:
        client.status()
    assert token not in json.dumps([*shown, str(no_answer.value)])


def test_the_evaluators_messages_leave_the_token_out(shared_server, tmp_path):
    with pytest.raises(InputError, match="runs the embedded backend") as refusal:
        evaluate("oracle", servers=[shared_server()], backend="habitat", out=tmp_path)
    assert split_token(shared_server())[1] not in str(refusal.value)


@pytest.mark.slow
def test_a_busy_server_answers_its_health_checks_under_the_token():
    with LocalServer("sample", backend="embedded") as server:
        url = server.url
        server.process.send_signal(signal.SIGSTOP)  # as when native code holds the interpreter
        try:
            statuses = [
                requests.get(f"{url}/{route}", timeout=60).status_code for route in ("health", "ready")
            ]
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert statuses == [200, 200]
