"""The workers of a run. Each has a thread that only waits for it."""

from __future__ import annotations

import logging
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, Callable, Sequence, TypeVar

from objnav.core.errors import ServerError
from objnav.running.evaluation.worker import Worker
from objnav.running.servers import require_agreement
from objnav.serving.wire.messages import Provenance

log = logging.getLogger(__name__)

_STRAGGLER_SECONDS = 2  # once one server is ready, the others get so long to be there at the start

T = TypeVar("T")


class _CallersThread(Executor):
    def submit(self, job: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(job(*arguments, **named))
        except Exception as error:
            future.set_exception(error)
        return future


class Pool:
    """The set of workers. Each is `idle`, `connecting`, or in use by whoever took it from `idle`."""

    def __init__(self, workers: Sequence[Worker], *, in_process: bool = False) -> None:
        self._threads = {
            worker: _CallersThread() if in_process else ThreadPoolExecutor(1, "worker") for worker in workers
        }
        self._last_jobs: dict[Worker, Future[Any]] = {}
        self._served: Provenance | None = None
        self.idle: list[Worker] = []
        self.connecting: dict[Future[Provenance], Worker] = {}

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        is_urgent = isinstance(error, KeyboardInterrupt)
        for worker, job in self._last_jobs.items():
            if is_urgent or not job.done():
                worker.interrupt(hurry=is_urgent)
        try:
            wait([thread.submit(worker.close) for worker, thread in self._threads.items()])
        except KeyboardInterrupt:
            for worker in self._threads:
                worker.interrupt(hurry=True)
            raise
        finally:
            for thread in self._threads.values():
                thread.shutdown()

    def submit(self, worker: Worker, job: Callable[..., T], *arguments: Any) -> Future[T]:
        future = self._last_jobs[worker] = self._threads[worker].submit(job, worker, *arguments)
        return future

    def ask_one(self, question: Callable[[Worker], T]) -> T:
        return self.submit(self.idle[0], question).result()

    def ask_all(self, question: Callable[[Worker], T]) -> list[T]:
        return [job.result() for job in [self.submit(worker, question) for worker in self._threads]]

    def connect(self) -> Provenance:
        """Wait until some servers are ready, and return their provenance. The others stay `connecting`."""
        for worker in self._threads:
            self.reconnect(worker)
        absent: dict[Worker, ServerError] = {}
        while self.connecting and not self._served:
            if any(not job.exception() for job in wait(self.connecting, return_when=FIRST_COMPLETED).done):
                wait(self.connecting, _STRAGGLER_SECONDS)
            for job, worker in [item for item in self.connecting.items() if item[0].done()]:
                try:
                    self.admit(job)
                except ServerError as error:
                    absent[worker] = error
        if not self._served:
            raise next(iter(absent.values()))
        for worker, reason in absent.items():
            log.warning("%s The run starts without it.", reason)
            self.reconnect(worker)
        if len(self.idle) < len(self._threads):
            log.info(
                "Starting on %d of %d workers. The others join when they are ready.",
                len(self.idle),
                len(self._threads),
            )
        return self._served

    def reconnect(self, worker: Worker) -> None:
        self.connecting[self.submit(worker, lambda worker: worker.connect())] = worker

    def admit(self, job: Future[Provenance]) -> None:
        """Mark a worker that has connected as idle. Raises `ServerError` if it failed to connect."""
        worker = self.connecting.pop(job)
        served = job.result()
        self._served = self._served or served
        require_agreement(self._served, served, "The servers do not serve the same thing")
        self.idle.append(worker)
