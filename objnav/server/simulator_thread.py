"""The one thread that the simulator lives on."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, TypeVar

from objnav.simulation.simulator import Simulator

T = TypeVar("T")


class SimulatorThread:
    """An OpenGL context belongs to its thread, so all work queues here, from creation to closing."""

    def __init__(self, make_simulator: Callable[[], Simulator]) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="simulator")
        self.started = self._thread.submit(make_simulator)

    @property
    def is_ready(self) -> bool:
        return self.started.done() and self.started.exception() is None

    async def run(self, job: Callable[[Simulator], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(lambda: job(self.started.result())))

    def close(self, timeout: float) -> None:
        """Raises `concurrent.futures.TimeoutError` if the simulator is stuck in a job."""
        self._thread.submit(self._close_simulator).result(timeout)
        self._thread.shutdown()

    def _close_simulator(self) -> None:
        if self.is_ready:
            self.started.result().close()
