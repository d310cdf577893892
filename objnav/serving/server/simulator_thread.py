"""The single thread that runs the simulator."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import queue
import selectors
import socket
import threading
from concurrent.futures import Future
from typing import Callable, TypeVar

from objnav.serving.server.simulator import Simulator

log = logging.getLogger(__name__)

T = TypeVar("T")

_PAUSE_SECONDS = 0.002  # a client that is silent for so long is thinking


class SimulatorThread:
    """Runs all the simulator's work, because an OpenGL context belongs to one thread.

    The thread also serves the sockets that it is told to watch, and measures past steps when it is idle.
    """

    def __init__(self, make_simulator: Callable[[], Simulator]) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._selector = selectors.DefaultSelector()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._selector.register(self._bell, selectors.EVENT_READ, self._do_jobs)
        self._is_open = True
        self.started = self._submit(make_simulator)
        threading.Thread(target=self._work, name="simulator", daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return self.started.done() and self.started.exception() is None

    async def run(self, job: Callable[[Simulator], T]) -> T:
        return await asyncio.wrap_future(self._submit(lambda: job(self.started.result())))

    def watch(self, source: socket.socket, attend: Callable[[], None]) -> None:
        """Call `attend` on this thread whenever `source` has something to read."""
        self._submit(lambda: self._selector.register(source, selectors.EVENT_READ, attend))

    def unwatch(self, source: socket.socket) -> None:
        """Stop watching a source. Only that source's `attend` may call this."""
        self._selector.unregister(source)

    def close(self, timeout: float) -> None:
        """Close the simulator. Raises `concurrent.futures.TimeoutError` if it is stuck in a job."""
        self._submit(self._close_simulator).result(timeout)

    def _submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)

        self._jobs.put(run)
        with contextlib.suppress(BlockingIOError):  # it is ringing already
            self._ringer.send(b".")
        return future

    def _work(self) -> None:
        with self._selector, self._bell, self._ringer:
            is_idle = False
            while self._is_open:
                has_chores = self.is_ready and not self.started.result().live.is_measured
                events = self._selector.select((0 if is_idle else _PAUSE_SECONDS) if has_chores else None)
                for source, _ in events:
                    if self._is_open:
                        source.data()
                is_idle = not events
                if is_idle and has_chores:
                    self._measure()

    def _do_jobs(self) -> None:
        self._bell.recv(4096)
        for _ in range(self._jobs.qsize()):
            self._jobs.get()()

    def _measure(self) -> None:
        try:
            self.started.result().live.measure_next()
        except Exception:  # no request is there to fail, and a score without this measure would be wrong
            log.exception("The simulator could not measure a step, so the server exits.")
            os._exit(1)

    def _close_simulator(self) -> None:
        self._is_open = False
        if self.is_ready:
            self.started.result().close()
