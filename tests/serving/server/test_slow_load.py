"""Habitat holds the interpreter while it loads a scene, so nothing else in the server runs."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from objnav import Client

# Loading an episode reads a byte from stdin, in native code that holds the interpreter.
SERVER = """
import ctypes
from objnav.serving.plan import ServerOptions, plan_server
from objnav.serving.server.simulator import Simulator
from objnav.serving.server.process import serve

def load_slowly(simulator, episode, load=Simulator.load_episode):
    print("loading", flush=True)
    ctypes.PyDLL(None).getchar()
    load(simulator, episode)

Simulator.load_episode = load_slowly
plan = plan_server(ServerOptions("sample", backend="embedded", port=0))
serve(plan, lambda url, _: print(url, flush=True))
"""


def test_a_slow_load_fails_no_health_check_and_loses_no_lease():
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            checks = {route: requests.get(url + route).json() for route in ("/health", "/ready")}
            with Client(url, lease_key="mine") as holder, ThreadPoolExecutor(2) as threads:
                holder.request("POST", "/lease", {"holder": "a test", "seconds": 1})
                loading = threads.submit(holder.select, 10)
                try:
                    assert server.stdout.readline() == "loading\n"
                    assert {route: requests.get(url + route, timeout=10).json() for route in checks} == checks
                    time.sleep(1)
                    intruding = threads.submit(requests.post, f"{url}/episode/oracle")
                    time.sleep(0.1)
                finally:
                    server.stdin.close()
                assert (loading.result()["scene"], intruding.result().status_code) == ("scan", 409)
        finally:
            server.kill()
