"""Keeping every worker busy until each episode has its record."""

from __future__ import annotations

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Callable, Mapping, Sequence, TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from objnav.episodes import EpisodeKey
from objnav.errors import DataError, ObjnavError, ServerError
from objnav.evaluation.schedule import Schedule
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.evaluation.selection import episode_seed
from objnav.evaluation.station import Played, Station
from objnav.evaluation.writer import RunWriter

log = logging.getLogger(__name__)

EARLY_STOP_EPISODES = 5
_LOG_SECONDS = 60  # between lines of progress, where there is no terminal for a bar

T = TypeVar("T")


class Crew:
    """Each station has a thread, which only waits for it. Scheduling and writing stay on the caller's."""

    def __init__(self, stations: Sequence[Station]) -> None:
        self._threads = {station: ThreadPoolExecutor(1, "station") for station in stations}
        self._first = stations[0]

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for station, thread in self._threads.items():
            if error_type:
                station.interrupt()
            thread.submit(station.close)
        for thread in self._threads.values():
            thread.shutdown()

    def ask_one(self, question: Callable[[Station], T]) -> T:
        return self._threads[self._first].submit(question, self._first).result()

    def ask_all(self, question: Callable[[Station], T]) -> list[T]:
        futures = [thread.submit(question, station) for station, thread in self._threads.items()]
        return [future.result() for future in futures]

    def play(self, episodes: Mapping[EpisodeKey, dict[str, Any]], seed: int, writer: RunWriter) -> None:
        """Record `episodes`, given by their listings. Raises if any is left without a record."""
        schedule = Schedule(episodes)
        idle = list(self._threads)
        busy: dict[Future[Played], tuple[Station, EpisodeKey]] = {}
        setbacks: dict[str | None, ObjnavError] = {}  # by the scene that failed; None for a lost server
        with _Progress(writer, len(episodes)) as progress, logging_redirect_tqdm():
            while True:
                while idle and (key := schedule.take(idle[-1])):
                    station = idle.pop()
                    job = self._threads[station].submit(station.play, episodes[key], episode_seed(seed, key))
                    busy[job] = (station, key)
                if not busy:
                    break
                for job in wait(busy, return_when=FIRST_COMPLETED).done:
                    station, key = busy.pop(job)
                    try:
                        played = job.result()
                    except ServerError as error:
                        log.warning("A worker has lost its server for good. %s", error)
                        setbacks[None] = error
                        schedule.retire(station, key)
                        continue
                    except DataError as error:
                        if setbacks.setdefault(key.scene, error) is error:
                            log.warning("%s\nGoing on with the episodes that can be played.", error)
                    else:
                        writer.add(*played)
                        progress.add(played.line)
                    idle.append(station)
                progress.stop_if_hopeless()
        if not episodes.keys() <= writer.done:
            raise next(iter(setbacks.values()))


class _Progress:
    def __init__(self, writer: RunWriter, to_play: int) -> None:
        self._writer, self._to_play = writer, to_play
        done = len(writer.done)
        self._bar = tqdm(total=done + to_play, initial=done, unit="episode", disable=None, dynamic_ncols=True)
        self._logged_at = time.monotonic()
        self._played = 0
        self._opening_errors: list[EpisodeLine] = []

    def __enter__(self) -> _Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, line: EpisodeLine) -> None:
        if line["status"] != "ok":
            log.warning("%s: %s: %s", key_of(line), line["status"], (line["error"] or "").rpartition("\n")[2])
        if line["status"] not in ("ok", "timeout") and len(self._opening_errors) == self._played:
            self._opening_errors.append(line)
        self._played += 1
        if not self._bar.disable:
            summary = self._writer.tally.summary()
            scores = {name: summary["metrics"][name] for name in ("success", "spl")}
            self._bar.set_postfix({**scores, "errors": summary["errors"]}, refresh=False)
            self._bar.update()
        elif time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.info(
                "{episodes} of {expected} episodes, {errors} errors.".format(**self._writer.tally.summary())
            )

    def stop_if_hopeless(self) -> None:
        if EARLY_STOP_EPISODES <= len(self._opening_errors) == self._played < self._to_play:
            raise ObjnavError(
                f"The first {self._played} episodes all failed, so the run stopped early. The first said:\n"
                f"{self._opening_errors[0]['error']}\n"
                "Mend the cause, then add --retry-errors, or choose another --out if the agent has changed."
            )
