"""The command and its routes, without a browser."""

import socket
from urllib.parse import urlsplit

import pytest
import requests

from objnav import Action
from tests.support import run_objnav


@pytest.fixture
def url(start_ui, client):
    return start_ui("--server", client.url, "--allow-host", "lab.example.org")


def test_it_is_healthy_while_its_server_is_down(start_ui):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = start_ui("--server", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert requests.get(f"{url}/health").json()["status"] == "ok"
        assert "No answer from" in requests.get(f"{url}/api/state").json()["detail"]


def test_bad_commands_are_refused_in_words_and_move_nothing(url, client):
    for command, body, words in [
        ("step", {"action": 9}, "action must be one of"),
        ("select", {"index": 999}, "999"),
        ("load", {"split": "vall"}, "Did you mean 'val'"),
        ("play", {"agent": "mine.json"}, "Unknown agent"),
    ]:
        response = requests.post(f"{url}/api/{command}", json=body)
        assert (response.status_code, words in response.json()["detail"]) == (422, True)
    assert (client.status()["episode_index"], client.status()["step_count"]) == (0, 0)


def test_a_second_tab_cannot_drive_during_a_run_or_after_the_end(url):
    def post(command, **body):
        return requests.post(f"{url}/api/{command}", json=body).json()

    post("play", agent="oracle")
    post("pause")
    assert "Press Stop first" in post("step", action=Action.LEFT)["detail"]
    assert (post("stop"), post("reset"), post("step", action=Action.STOP)) == ({}, {}, {})
    assert "Press Reset" in post("step", action=Action.LEFT)["detail"]


def test_other_websites_and_unlisted_names_are_refused(url, client):
    def status(**headers):
        return requests.post(f"{url}/api/step", json={"action": Action.LEFT}, headers=headers).status_code

    assert (status(Origin="https://example.org"), status(Host="example.org")) == (403, 403)
    assert status(Host="lab.example.org") == 200
    assert client.status()["step_count"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--server", "http://127.0.0.1:1", "--dataset", "sample"], "Drop the data and simulator options"),
        (["--server", "ftp://127.0.0.1"], "must look like"),
        (["--dataset", "sampel"], "Did you mean 'sample'"),
    ],
)
def test_a_mistake_exits_2_with_one_message(arguments, words):
    result = run_objnav("ui", "--port", "0", *arguments)
    assert result.returncode == 2
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_the_page_needs_the_token_in_its_link(url, client):
    address = url.rpartition("/")[0]
    for path in ("/", "/main.js", "/api/state", "/api/run", "/api/images"):
        assert requests.get(address + path).status_code == 401
        assert requests.get(url + path).status_code == 200
    assert requests.post(f"{address}/api/step", json={"action": Action.LEFT}).status_code == 401
    assert client.status()["step_count"] == 0
    page = requests.get(url, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert (page.status_code, page.url) == (200, f"{url}/")


def test_a_page_started_as_compose_does_keeps_its_plain_address(start_ui, client):
    link = urlsplit(start_ui("--server", client.url, "--host", "0.0.0.0"))
    assert link.path == ""
    assert requests.get(f"http://127.0.0.1:{link.port}/api/state").status_code == 200
