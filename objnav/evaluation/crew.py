"""The workers of a run, each behind a thread that only waits for it."""

from __future__ import annotations

import logging
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Callable, Sequence, TypeVar

from objnav.errors import ServerError
from objnav.evaluation.servers import require_agreement
from objnav.evaluation.station import Station
from objnav.wire.messages import Provenance

log = logging.getLogger(__name__)

_STRAGGLER_SECONDS = 2  # once one server is ready, the others get so long to be there at the start

T = TypeVar("T")


class Crew:
    """A station is `idle`, `connecting`, or in the hands of whoever took it from `idle`."""

    def __init__(self, stations: Sequence[Station]) -> None:
        self._threads = {station: ThreadPoolExecutor(1, "station") for station in stations}
        self._last_jobs: dict[Station, Future[Any]] = {}
        self._served: Provenance | None = None
        self.idle: list[Station] = []
        self.connecting: dict[Future[Provenance], Station] = {}

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        is_urgent = isinstance(error, KeyboardInterrupt)
        for station, job in self._last_jobs.items():
            if is_urgent or not job.done():
                station.interrupt(hurry=is_urgent)
        try:
            wait([thread.submit(station.close) for station, thread in self._threads.items()])
        except KeyboardInterrupt:
            for station in self._threads:
                station.interrupt(hurry=True)
            raise
        finally:
            for thread in self._threads.values():
                thread.shutdown()

    def submit(self, station: Station, job: Callable[..., T], *arguments: Any) -> Future[T]:
        future = self._last_jobs[station] = self._threads[station].submit(job, station, *arguments)
        return future

    def ask_one(self, question: Callable[[Station], T]) -> T:
        return self.submit(self.idle[0], question).result()

    def ask_all(self, question: Callable[[Station], T]) -> list[T]:
        return [job.result() for job in [self.submit(station, question) for station in self._threads]]

    def connect(self) -> Provenance:
        """Gives what the servers serve, once some are ready. The others stay `connecting`."""
        for station in self._threads:
            self.reconnect(station)
        absent: dict[Station, ServerError] = {}
        while self.connecting and not self._served:
            if any(not job.exception() for job in wait(self.connecting, return_when=FIRST_COMPLETED).done):
                wait(self.connecting, _STRAGGLER_SECONDS)
            for job, station in [item for item in self.connecting.items() if item[0].done()]:
                try:
                    self.admit(job)
                except ServerError as error:
                    absent[station] = error
        if not self._served:
            raise next(iter(absent.values()))
        for station, reason in absent.items():
            log.warning("%s The run starts without it.", reason)
            self.reconnect(station)
        if len(self.idle) < len(self._threads):
            log.info("Starting on %d of %d workers. The rest may join.", len(self.idle), len(self._threads))
        return self._served

    def reconnect(self, station: Station) -> None:
        self.connecting[self.submit(station, lambda station: station.connect())] = station

    def admit(self, job: Future[Provenance]) -> None:
        """Make idle the station that has connected. Raises `ServerError` if it could not."""
        station = self.connecting.pop(job)
        served = job.result()
        self._served = self._served or served
        require_agreement(self._served, served, "The servers do not serve the same thing")
        self.idle.append(station)
