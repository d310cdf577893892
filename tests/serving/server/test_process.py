import asyncio
import dataclasses
import os
import re
import signal
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
import requests
import uvicorn

from objnav import Action, Client, LocalServer
from objnav.serving.http.listening import listen, url_of
from objnav.serving.plan import ServerOptions, plan_server
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.server.app import Api, create_app
from objnav.serving.server.simulator import Simulator
from objnav.serving.server.simulator_thread import SimulatorThread
from tests.support import DEVICE, OBJECTNAV, run_objnav, skip_without_habitat


def test_liveness_answers_while_the_simulator_starts_or_works():
    may_start, may_finish, threads = threading.Event(), threading.Event(), set()

    def make_simulator():
        may_start.wait()
        threads.add(threading.get_ident())
        return Simulator(ServerOptions("sample"), "embedded")

    def long_job(_manager):
        threads.add(threading.get_ident())
        may_finish.wait()

    simulator, listener = SimulatorThread(make_simulator), listen("127.0.0.1", 0)
    server = uvicorn.Server(
        uvicorn.Config(create_app(Api(Nodeset(OBJECTNAV.definition), simulator)), log_level="error")
    )
    serving = threading.Thread(target=server.run, args=([listener],))
    working = threading.Thread(target=lambda: asyncio.run(simulator.run(long_job)))
    url = url_of(listener)
    serving.start()
    working.start()
    try:
        assert [requests.get(f"{url}/{route}").status_code for route in ("health", "ready")] == [200, 503]
        may_start.set()
        simulator.started.result()
        assert [requests.get(f"{url}/{route}").status_code for route in ("health", "ready")] == [200, 200]
    finally:
        may_start.set()
        may_finish.set()
        server.should_exit = True
        serving.join()
        working.join()
        simulator.close(30)
    assert len(threads) == 1


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_serve_listens_on_loopback_and_stops_cleanly(backend, ending, tmp_path):
    skip_without_habitat(backend)
    command = [sys.executable, "-m", "objnav", "serve", "--backend", backend, "--gpu", DEVICE, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            assert "built-in sample" in server.stderr.readline()
            assert any(line.startswith("No token is required") for line in server.stderr)
            announcement = server.stderr.readline()
            with Client(re.search(r"http://127\.0\.0\.1:\d+", announcement)[0]) as client:
                assert client.step(Action.FORWARD, observe=True).snapshot.rgb.any()
        finally:
            server.send_signal(ending)
        assert (server.wait(60), server.stderr.read()) == (0, "")


def test_a_crash_in_native_code_is_named_in_the_log(tmp_path):
    command = plan_server(ServerOptions("sample", backend="embedded", port=0)).command()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        assert any(line.startswith("Serving") for line in server.stderr)
        server.send_signal(signal.SIGSEGV)
        assert server.stderr.readline() == "Fatal Python error: Segmentation fault\n"


def test_a_port_in_use_is_one_message(shared_server):
    port = str(urlsplit(shared_server()).port)
    result = run_objnav("serve", "--dataset", "sample", "--backend", "embedded", "--port", port)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "--port" in result.stderr


@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_the_server_runs_on_python_3_8(dataset, monkeypatch):
    python = os.environ.get("OBJNAV_TEST_PYTHON38")
    if not python:
        pytest.skip("needs Python 3.8 with the server's packages: set $OBJNAV_TEST_PYTHON38")
    server_plan = dataclasses.replace(
        plan_server(ServerOptions(dataset, backend="embedded", port=0)), python=python
    )
    monkeypatch.setattr("objnav.serving.client.local.plan_server", lambda _: server_plan)
    with LocalServer() as server, Client(server.url) as client:
        assert client.provenance()["python"].startswith("3.8.")
        assert client.call("observe_panorama", config={"representation": "composite"})["composite"].any()
        while not (step := client.step(client.oracle_action())).done:
            pass
        assert step.metrics["success"] == 1
