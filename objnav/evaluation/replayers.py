"""Replaying a record on either backend, to see what its actions really give."""

from __future__ import annotations

import contextlib
from typing import Iterator, Protocol

from objnav.backends.embedded.backend import EmbeddedBackend
from objnav.backends.navmeshes import find_navmesh
from objnav.client.client import Client
from objnav.client.local import LocalServer
from objnav.client.results import pose_from_wire
from objnav.episodes import Episode
from objnav.errors import DataError
from objnav.evaluation.record_checks import Replayed
from objnav.evaluation.replay import RunData, replay
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.tasks import Task
from objnav.tasks.measures import finite_distance


class Replayer(Protocol):
    def absence(self, episode: Episode) -> str | None:
        """What this machine lacks to replay in the episode's scene. Raises `DataError` if it has another."""

    def replays(self, record: EpisodeLine, task: Task) -> Iterator[Replayed]:
        """The quickest replay first. The last one measures exactly as the run did."""

    def close(self) -> None: ...


class EmbeddedReplayer:
    def __init__(self, data: RunData) -> None:
        self._data = data
        self._backend = EmbeddedBackend(data.run.task)

    def absence(self, episode: Episode) -> str | None:
        if self._data.scene(episode):
            return None
        scene = self._data.split.locate_scene(episode)
        try:
            other = find_navmesh(scene, self._data.run.task) if scene else None
        except DataError:
            other = None
        if other:
            raise DataError(f"its navmesh here, {other.path}, is not the one in run.json")
        return "no navmesh here has the hash in run.json"

    def replays(self, record: EpisodeLine, task: Task) -> Iterator[Replayed]:
        setting = self._data.setting(record)
        if setting is None:
            raise DataError("its navmesh is not here")
        if task != self._backend.task:
            self._backend = EmbeddedBackend(task)
        backend = self._backend
        # Habitat's distance depends a little on the queries before it. VLN-CE always makes them all.
        for every_step in (True,) if task.is_vln else (False, True):
            backend.measure_every_step = every_step
            steps = replay(backend, setting, record)
            next(steps)
            start_distance = finite_distance(backend.distance_to_goal())
            for _ in steps:
                pass
            yield Replayed(backend.pose(), backend.metrics(), start_distance)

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

    def replays(self, record: EpisodeLine, task: Task) -> Iterator[Replayed]:
        client = self._client = self._client or self._start()
        if task != self._task:
            client.configure(overrides=task.deviations)
            self._task = task
        client.select(key_of(record))
        turns = dict(record["turns"])
        for index, action in enumerate(record["actions"]):
            if index in turns:
                client.step_hightolow(turns[index], 0)  # the turn, then this one step forward
            else:
                client.step(action)
        again = client.record()
        if again["navmesh_sha256"] != record["navmesh_sha256"]:
            raise DataError("the navmesh that habitat has here is not the one in run.json")
        yield Replayed(pose_from_wire(again["final_pose"]), again["metrics"], again["start_distance"])

    def close(self) -> None:
        self._held.close()

    def _start(self) -> Client:
        source = self._data.split.source
        server = LocalServer(
            source.dataset,
            source.split,
            source.data_root,
            backend="habitat",
            gpu=self._gpu,
            overrides=self._task.deviations,
        )
        return self._held.enter_context(Client(self._held.enter_context(server).url))
