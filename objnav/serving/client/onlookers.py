"""Detects the aids that an agent obtains through its own `Client`.

A server counts only the lease holder's reads as aids, so that people can watch a run in a browser. A client
in the agent's own process is not a spectator, so while a run is open it reports what it reads.
"""

from __future__ import annotations

import contextlib
import socket
from functools import lru_cache
from typing import Any, Callable, Iterator
from urllib.parse import urlsplit

from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks.registry import sensors_of_nodeset
from objnav.core.labels import Aid

AidListener = Callable[[EpisodeKey, str], None]

_AIDS_BY_ROUTE = {
    "/episode/map": [Aid.MAP],
    "/episode/navmesh": [Aid.MAP],
    "/episode/record": [Aid.EARLY_METRICS, Aid.WORLD_POSE],
}
_AIDS_BY_NODE = {
    "evaluate": [Aid.EARLY_METRICS],
    "observe_camera_pose": [Aid.WORLD_POSE],
    "observe_panorama": [Aid.PANORAMA],
}

_listeners: dict[tuple[str, int | None], AidListener] = {}  # by the server's address


@contextlib.contextmanager
def reporting_aids(url: str, listener: AidListener) -> Iterator[None]:
    """Inside this block, call `listener` for each aid that another client in this process gets from `url`."""
    _listeners[_address(url)] = listener
    try:
        yield
    finally:
        _listeners.pop(_address(url), None)


def listener_for(url: str) -> AidListener | None:
    return _listeners.get(_address(url)) if _listeners else None


def aids_of_request(path: str, body: Any) -> set[Aid]:
    """Return the aids that this request's answer gives. Requests that need the lease are refused anyway."""
    route = urlsplit(path).path.rstrip("/")
    if route == "/calls":
        nodes = [call["name"] for call in body["calls"]]
    elif route.startswith("/call/"):
        nodes = [route]
    else:
        return set(_AIDS_BY_ROUTE.get(route, ()))
    aids: set[Aid] = set()
    for node in nodes:
        nodeset, _, name = node.rpartition("/")[2].rpartition("__")
        sensors = sensors_of_nodeset(nodeset).values()
        aids.update(_AIDS_BY_NODE.get(name, ()))
        aids.update(sensor.aid for sensor in sensors if sensor.node == name and sensor.aid)
    return aids


@lru_cache(maxsize=None)
def _address(url: str) -> tuple[str, int | None]:
    """Return a key for the server, which is the same for `localhost` and `127.0.0.1`."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with contextlib.suppress(OSError, UnicodeError):
        host = socket.gethostbyname(host)
    return host, parts.port
