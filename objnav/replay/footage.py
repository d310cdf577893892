"""An episode's frames in any order, as a slider asks for them."""

from __future__ import annotations

import contextlib
from typing import Iterator

from objnav.backends.interface import Frame
from objnav.hosting import Gpu
from objnav.record import Record
from objnav.replay.replayers import EmbeddedReplayer, Moment, open_replayer
from objnav.replay.run_data import RunData


class Footage(contextlib.ExitStack):
    """It holds one episode at a time. Habitat draws only where it has walked to, so going back is slower."""

    def __init__(self, data: RunData, backend: str, gpu: Gpu) -> None:
        super().__init__()
        self._walker = EmbeddedReplayer(data, gpu)
        self._habitat = (
            self.enter_context(open_replayer(data, backend, gpu)) if backend == "habitat" else None
        )
        self._record: Record | None = None
        self._moments: list[Moment] = []
        self._to_come: Iterator[Moment] = iter(())
        self._habitats_step: int | None = None

    def moments(self, record: Record) -> list[Moment]:
        if record != self._record:
            self._record = self._habitats_step = None
            self._moments, self._record = list(self._walker.moments(record)), record
        return self._moments

    def frame(self, record: Record, step: int) -> Frame:
        """After so many actions. Depth is in metres."""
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
