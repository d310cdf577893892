"""Fetches an observation's values from the server when they are first read, and records any aids."""

from __future__ import annotations

from typing import Any, Callable, Collection

from objnav.benchmarks.tasks import EGOCENTRIC, Goal
from objnav.core.errors import InputError
from objnav.core.labels import Aid
from objnav.serving.client import Client, Step, View


class Readings:
    """The sensor values of one step."""

    def __init__(
        self, client: Client, note_aid: Callable[[str], None], step: Step | None, goals: dict[int, Goal]
    ) -> None:
        """`step` is None at the start of an episode. `goals` caches the goals for the whole episode."""
        self._client, self._note_aid, self._goals = client, note_aid, goals
        self._goal_index = step.goal_index if step else 0
        self._values = dict(step.snapshot.sensors) if step and step.snapshot else {}
        self._is_current = True
        self.names_read: set[str] = set()  # of the sensors that can come with the next step

    def has_sensor(self, name: str) -> bool:
        return name in self._client.sensors

    def read(self, name: str) -> Any:
        sensor = self._client.sensors[name]
        if sensor.node != EGOCENTRIC:
            if name not in self._values:
                self._values.update(self._current_client().sense(name))
        else:
            self.names_read.add(name)
            is_missing = name not in self._values or (sensor.renders and self._values[name] is None)
            if is_missing:
                self.fetch([name])
        if sensor.aid:
            self._note_aid(sensor.aid.value)
        return self._values[name]

    def fetch(self, names: Collection[str]) -> None:
        for name, value in self._current_client().observe(names).sensors.items():
            if self._values.get(name) is None:
                self._values[name] = value

    def goal(self) -> Goal:
        if self._goal_index not in self._goals:
            self._goals[self._goal_index] = self._current_client().goal()
        return self._goals[self._goal_index]

    def panorama(self, n_views: int) -> list[View]:
        views = self._current_client().panorama(n_views)
        self._note_aid(Aid.PANORAMA.value)
        return views

    def oracle_action(self) -> int:
        action = self._current_client().oracle_action()
        self._note_aid(Aid.ORACLE.value)
        return action

    def expire(self) -> None:
        """Mark the values as stale. The agent has moved, so missing values can no longer be fetched."""
        self._is_current = False

    def _current_client(self) -> Client:
        if not self._is_current:
            raise InputError(
                "This observation is from an earlier step. Read the values that you need inside act()."
            )
        return self._client
