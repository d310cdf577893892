"""What an agent can sense before one decision. Nothing is rendered unless it is read."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Callable, Collection, Mapping

import numpy as np

from objnav.caveats import Aid
from objnav.client import Client
from objnav.client.results import Step, View
from objnav.errors import InputError
from objnav.geometry import Pose
from objnav.tasks import EGOCENTRIC, SENSORS, Action, Sensor

if TYPE_CHECKING:
    from objnav.agents.interface import Briefing


class Observation:
    """Each of the task's sensors is a property. These are the ones that every task has."""

    rgb: np.ndarray
    depth: np.ndarray  # in the agent's `depth_units`
    gps: tuple[float, float]
    compass: float
    intrinsics: Mapping[str, float]
    pose: Pose  # recorded as an aid, as are the next two
    semantic: np.ndarray
    instances: Mapping[int, str]

    def __init__(
        self, client: Client, episode: Briefing, last_step: Step | None, note_aid: Callable[[str], None]
    ) -> None:
        self.episode = episode
        self._client: Client | None = client
        self._sensors = dict(last_step.snapshot.sensors) if last_step and last_step.snapshot else {}
        self._requested: dict[str, Any] = {}
        self._note_aid = note_aid
        self._were_read: set[str] = set()
        self.step_count = last_step.step_count if last_step else 0
        self.collided = last_step.collided if last_step else False

    def panorama(self, n_views: int = 12) -> list[View]:
        """Views all around, at no step. Recorded as an aid."""
        views = self._live_client().panorama(n_views)
        self._note_aid(Aid.PANORAMA.value)
        return views

    def oracle_action(self) -> Action:
        """What the oracle would do now. Recorded as an aid."""
        action = self._live_client().oracle_action()
        self._note_aid(Aid.ORACLE.value)
        return action

    def _read(self, sensor: Sensor) -> Any:
        if sensor.node != EGOCENTRIC:
            if sensor.name not in self._requested:
                self._requested.update(self._live_client().sense(sensor.name))
            if sensor.aid:
                self._note_aid(sensor.aid.value)
            return self._requested[sensor.name]
        self._were_read.add(sensor.name)
        if sensor.aid:
            self._note_aid(sensor.aid.value)
        if not self._sensors or self._sensors.get(sensor.name, ()) is None:
            self._fetch([sensor.name])
        if sensor.name not in self._sensors:
            raise AttributeError(f"This task has no sensor {sensor.name}.")
        return self._sensors[sensor.name]

    def _fetch(self, names: Collection[str]) -> None:
        for name, value in self._live_client().observe(names).sensors.items():
            if self._sensors.get(name) is None:
                self._sensors[name] = value

    def _complete_view(self) -> None:
        """Whoever keeps an observation that has one camera's frame may come back for the other's."""
        rendering = [name for name in self._sensors if name in SENSORS and SENSORS[name].renders]
        missing = [name for name in rendering if self._sensors[name] is None]
        if 0 < len(missing) < len(rendering):
            self._fetch(missing)
        if self._were_read.intersection(rendering):
            self._were_read.update(rendering)

    def _expire(self) -> None:
        self._client = None

    def _live_client(self) -> Client:
        if self._client is None:
            raise InputError(
                "This observation is from an earlier step. Read what you need of it inside act()."
            )
        return self._client


for _name, _sensor in SENSORS.items():
    setattr(Observation, _name, property(partial(Observation._read, sensor=_sensor), doc=_sensor.description))
