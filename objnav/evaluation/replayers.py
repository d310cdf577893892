"""Replaying a record on either backend, to see what its actions really give."""

from __future__ import annotations

import contextlib
from typing import Protocol

import numpy as np

from objnav.backends.embedded.backend import EmbeddedBackend
from objnav.backends.navmeshes import find_navmesh
from objnav.client.client import Client
from objnav.client.local import LocalServer
from objnav.episodes import Episode
from objnav.errors import DataError
from objnav.evaluation.replay import RunData
from objnav.evaluation.replay_checks import Replayed
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.geometry import vec3
from objnav.hosting import ServerOptions
from objnav.nodeset.placement import Placement
from objnav.tasks import Task


class Replayer(Protocol):
    def absence(self, episode: Episode) -> str | None:
        """What this machine lacks to replay in the episode's scene. Raises `DataError` if it has another."""

    def replay(self, record: EpisodeLine, task: Task) -> Replayed:
        """Measured after every step as in the run, since habitat's distance depends on earlier queries."""

    def close(self) -> None: ...


class EmbeddedReplayer:
    def __init__(self, data: RunData) -> None:
        self._data = data
        self._backend = EmbeddedBackend(data.run.task)

    def absence(self, episode: Episode) -> str | None:
        if self._data.scene(episode):
            return None
        scene, config = self._data.split.locate_scene(episode), self._data.split.locate_config(episode)
        try:
            other = find_navmesh(scene, self._data.run.task, config) if scene else None
        except DataError:
            other = None
        if other:
            raise DataError(f"its navmesh here, {other.path}, is not the one in run.json")
        return "no navmesh here has the hash in run.json"

    def replay(self, record: EpisodeLine, task: Task) -> Replayed:
        setting = self._data.setting(record)
        if setting is None:
            raise DataError("its navmesh is not here")
        if task != self._backend.task:
            self._backend = EmbeddedBackend(task)
        placement = Placement(self._backend, *setting)
        placement.repeat(record["actions"], record["turns"])
        return Replayed(placement.record(), placement.path)

    def close(self) -> None:
        self._backend.close()


class HabitatReplayer:
    def __init__(self, data: RunData, gpu: int | str | None) -> None:
        self._data = data
        self._task = data.run.task
        self._held = contextlib.ExitStack()
        self._gpu = gpu
        self._client: Client | None = None

    def absence(self, episode: Episode) -> str | None:
        split = self._data.split
        return None if split.locate_scene(episode) else f"{split.expected_scene(episode)} is missing"

    def replay(self, record: EpisodeLine, task: Task) -> Replayed:
        client = self._client = self._client or self._start()
        if task != self._task:
            client.configure(overrides=task.deviations)
            self._task = task
        client.select(key_of(record))
        turns = dict(record["turns"])
        positions = [
            vec3(np.array(self._data.split.find(key_of(record)).start_position, np.float32).tolist())
        ]
        for index, action in enumerate(record["actions"]):
            # A free turn comes with the step forward that follows it.
            step = client.step_hightolow(turns[index], 0) if index in turns else client.step(action)
            positions.append(step.pose.position)
        again = client.record()
        if again["navmesh_sha256"] != record["navmesh_sha256"]:
            raise DataError("the navmesh that habitat has here is not the one in run.json")
        return Replayed(again, positions)

    def close(self) -> None:
        self._held.close()

    def _start(self) -> Client:
        options = ServerOptions(backend="habitat", gpu=self._gpu, overrides=self._task.deviations)
        server = LocalServer.from_options(options.with_source(self._data.split.source), warns=False)
        return self._held.enter_context(Client(self._held.enter_context(server).url))
