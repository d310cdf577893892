"""Notices a sensor that reads where the goal is, or how far away it is."""

import functools
import threading
from typing import Any

from . import agent_watch, facts
from .journal import WATCHER

# The attributes that tell where the goal is.
_OF_A_GOAL = ("position", "view_points")
_OF_AN_EPISODE = ("reference_path", "shortest_paths", "_shortest_path_cache")

_observing = threading.local()  # has `sensor` while that sensor is making its observation


def attach(env: Any, watcher: Any) -> None:
    for name, sensor in env.task.sensor_suite.sensors.items():
        if not (name in facts.BENCHMARK_SENSORS and _is_stock(sensor)):
            agent_watch.wrap_once(type(sensor), _wrap_sensor)
            setattr(sensor, WATCHER, watcher)


def _is_stock(sensor: Any) -> bool:
    return type(sensor).__module__.startswith("habitat.")


def _wrap_sensor(kind: Any) -> None:
    get_observation = kind.get_observation

    @functools.wraps(get_observation)
    def watched(sensor: Any, *arguments: Any, **named: Any) -> Any:
        watcher = getattr(sensor, WATCHER, None)
        if watcher is None:
            return get_observation(sensor, *arguments, **named)
        watcher.tell(_watch_goal, watcher.env)
        outer, _observing.sensor = getattr(_observing, "sensor", None), sensor
        try:
            return get_observation(sensor, *arguments, **named)
        finally:
            _observing.sensor = outer

    kind.get_observation = watched


def _watch_goal(env: Any) -> None:
    episode = env.current_episode
    for name in _OF_AN_EPISODE:
        _watch_attribute(episode, name, "map")
    for goal in (getattr(episode, "goals", None) or [])[:1]:
        for name in _OF_A_GOAL:
            _watch_attribute(goal, name, "map")
    _watch_attribute(env.task.measurements.measures.get("distance_to_goal"), "_metric", "early_metrics")


def _watch_attribute(example: Any, name: str, aid: str) -> None:
    """Replace a plain attribute of a class by a property that acts the same, and also reports an aid."""
    if hasattr(type(example), name) or name not in getattr(example, "__dict__", ()):
        return

    def get(holder: Any) -> Any:
        if name not in vars(holder):
            raise AttributeError(name)
        value, sensor = vars(holder)[name], getattr(_observing, "sensor", None)
        if sensor is not None:
            getattr(sensor, WATCHER).sensor_reads.add((aid, sensor.uuid if _is_stock(sensor) else ""))
        return value

    def put(holder: Any, value: Any) -> None:
        vars(holder)[name] = value

    setattr(type(example), name, property(get, put))
