"""`docker compose up` in a fresh clone, with no .env and no token."""

import contextlib
import json
import socket

import pytest
import requests

from objnav import Client
from objnav.version import __version__
from tests.containers.helpers import HOST_USER, MODE, git, owners, wait_for

pytestmark = pytest.mark.containers


@pytest.fixture(scope="module")
def stack(clone):
    with clone() as stack:
        stack.up()
        yield stack


def test_it_says_there_is_no_token_and_serves_the_sample(stack, origin):
    assert "No Matterport token is set" in stack.logs("staging")
    assert stack.containers().keys() == {"archives", "staging", "objnav", "ui"}
    with Client(stack.url("objnav")) as client:
        provenance = client.provenance()
    assert provenance["dataset"] == "sample"
    assert provenance["backend"] == ("embedded" if MODE == "embedded" else "habitat")
    assert (provenance["image"]["name"], provenance["image"]["version"]) == ("objnav", __version__)
    assert provenance["image"]["commit"] == git(origin, "rev-parse", "HEAD")
    assert provenance["image"]["uncommitted"] == "none"


def test_the_browser_page_is_served(stack):
    page = requests.get(stack.url("ui", 8080), timeout=30)
    assert page.ok
    assert "<html" in page.text


def test_ports_are_published_on_loopback_only(stack):
    ports = [container.ports.values() for container in stack.containers().values()]
    assert [binding["HostIp"] for port in ports for bound in port for binding in bound or ()] == [
        "127.0.0.1"
    ] * 2


def test_the_server_runs_as_the_host_user_and_cannot_write_to_the_data(stack):
    server = stack.containers()["objnav"]
    users = {
        int(uid)
        for _, uid, command in server.top(ps_args="-o pid,uid,args")["Processes"]
        if "objnav.serving.server" in command
    }
    assert users == {HOST_USER[0]}
    status, output = server.exec_run(["entrypoint", "touch", "/data/file"])
    assert status
    assert b"Read-only file system" in output


def test_the_evaluator_leaves_a_run_that_the_host_user_owns(stack):
    server = stack.containers()["objnav"]
    done = stack.compose("run", "--rm", "evaluator", OBJNAV_EVAL_ARGS="--agent oracle --limit 2 --out two")
    assert "Report: runs/two/report.html\n" in done.stdout
    assert (stack.folder / "runs/two/report.html").is_file()
    assert stack.containers()["objnav"].attrs["State"]["StartedAt"] == server.attrs["State"]["StartedAt"]
    summary = json.loads((stack.folder / "runs/two/summary.json").read_bytes())
    assert (summary["episodes"], summary["metrics"]["success"]) == (2, 1)
    assert any((stack.folder / "cache").iterdir())
    for name in ("data", "cache", "runs"):
        assert owners(stack.folder / name) == {HOST_USER}, name


def test_doctor_checks_what_the_server_is_started_with(stack):
    command = ("run", "--rm", "--no-deps", "objnav", "objnav", "doctor")
    done = stack.compose(*command, check=False, OBJNAV_SERVE_ARGS="--dataset hm3d_v2 --allow-host lab")
    assert done.returncode == 1
    assert "hm3d_v2 val is not staged" in done.stdout


def two_free_ports():
    """The first of them. They lie below those that the system hands out."""
    for port in range(28100, 28200):
        with contextlib.suppress(OSError):
            for each in (port, port + 1):
                socket.create_server(("127.0.0.1", each)).close()
            return port
    pytest.fail("no two ports are free")


def test_a_group_of_workers_runs_beside_the_stack(stack):
    port = two_free_ports()
    script = stack.folder / "scripts/images/workers"
    try:
        urls = stack.run(script, "up", 2, FIRST_PORT=str(port)).stdout.split()[1::2]
        assert urls == [f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port + 1}"]
        with Client(urls[0]) as first, Client(urls[1]) as second:
            first.select(3), second.select(14)
            assert (first.status()["episode_index"], second.status()["episode_index"]) == (3, 14)
    finally:
        stack.run(script, "down")
    assert not stack.engine.containers.list(all=True, filters={"name": f"{stack.name}-objnav-workers"})
    assert stack.containers()["objnav"].status == "running"


def test_a_killed_server_comes_back(stack):
    server = stack.containers()["objnav"]
    # From inside, since Docker takes `docker kill` for a request to stay down.
    server.exec_run(["sh", "-c", "kill -KILL $(cat /proc/1/task/1/children)"])

    def is_back():
        server.reload()
        return server.attrs["RestartCount"] == 1 and server.health == "healthy"

    wait_for(is_back)
    with Client(stack.url("objnav")) as client:
        client.select(0)
        assert client.step(1).step_count == 1


def test_servers_stop_cleanly(stack):
    """Last, since it leaves them stopped."""
    stack.compose("stop", "ui", "objnav")
    assert [stack.containers()[name].attrs["State"]["ExitCode"] for name in ("ui", "objnav")] == [0, 0]
