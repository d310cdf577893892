"""The one thread that the simulator lives on."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, TypeVar

from objnav.nodeset.manager import Manager

T = TypeVar("T")


class SimulatorThread:
    """An OpenGL context belongs to its thread, so all work queues here, from creation to closing."""

    def __init__(self, make_manager: Callable[[], Manager]) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="simulator")
        self.started = self._thread.submit(make_manager)

    @property
    def is_ready(self) -> bool:
        return self.started.done() and self.started.exception() is None

    async def run(self, job: Callable[[Manager], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(lambda: job(self.started.result())))

    def close(self, timeout: float) -> None:
        """Raises `concurrent.futures.TimeoutError` if the simulator is stuck in a job."""
        self._thread.submit(self._close_manager).result(timeout)
        self._thread.shutdown()

    def _close_manager(self) -> None:
        if self.is_ready:
            self.started.result().close()
