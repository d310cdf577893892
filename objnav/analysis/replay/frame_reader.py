"""Renders an episode's frames in any order, as the viewer's slider requests them."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from objnav.analysis.diagnosis.examiner import Examiner
from objnav.analysis.replay.replayers import EmbeddedReplayer, ReplayStep, open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.benchmarks.tasks import Goal
from objnav.core.errors import DataError
from objnav.core.gpus import Gpu
from objnav.runs.record import EpisodeRecord
from objnav.sim.backends.interface import Frame


class FrameReader:
    """Renders one episode at a time. On habitat, going back is slower, because it replays from the start."""

    def __init__(self, data: RunData, backend: str, gpu: Gpu) -> None:
        self._walker = EmbeddedReplayer(data, gpu)
        self._examiner = Examiner(data)
        self._habitat = open_replayer(data, backend, gpu) if backend == "habitat" else None
        self._record: EpisodeRecord | None = None
        self._moments: list[ReplayStep] = []
        self._to_come: Iterator[ReplayStep] = iter(())
        self._habitats_step: int | None = None

    def close(self) -> None:
        if self._habitat:
            self._habitat.close()

    def goal(self, record: EpisodeRecord, index: int) -> Goal:
        """Return one of the episode's goals. The embedded backend renders the photograph of an image goal."""
        if index >= len(self._walker.data.split.find(record.key).goals):
            raise DataError(f"Episode {record.key} has no goal {index}. Run `objnav verify`.")
        self.moments(record)
        self._walker.require_scene(record)
        return self._walker.goal(index)

    def moments(self, record: EpisodeRecord) -> list[ReplayStep]:
        if record != self._record:
            self._record = self._habitats_step = None
            self._moments, self._record = list(self._walker.moments(record)), record
        return self._moments

    def goal_pixels(self, record: EpisodeRecord, goal_index: int, step: int) -> np.ndarray:
        """Return a mask of a goal's objects in the frame after a number of actions."""
        return self._examiner.goal_pixels(record, goal_index, self.moments(record)[step].pose)

    def frame(self, record: EpisodeRecord, step: int) -> Frame:
        """Return the frame after a number of actions. Depth is in metres."""
        moment = self.moments(record)[step]
        self._walker.require_scene(record)
        if self._habitat is None:
            return self._walker.view(moment.pose)
        reached, self._habitats_step = self._habitats_step, None  # so that a fault makes it start again
        if reached is None or reached > step:
            self._to_come, reached = self._habitat.moments(record), -1
        while reached < step:
            reached = next(self._to_come).step
        self._habitats_step = reached
        return self._habitat.view()
