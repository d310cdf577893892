"""Keeping every worker busy until each episode has its record."""

from __future__ import annotations

import contextlib
import logging
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Collection, Mapping

from tqdm.contrib.logging import logging_redirect_tqdm

from objnav.episodes import EpisodeKey
from objnav.errors import DataError, ObjnavError, ServerError
from objnav.evaluation.crew import Crew
from objnav.evaluation.played import Played
from objnav.evaluation.progress import Progress
from objnav.evaluation.schedule import Schedule
from objnav.evaluation.selection import episode_seed
from objnav.evaluation.station import Station
from objnav.evaluation.streaks import Streaks
from objnav.evaluation.writer import RunWriter

log = logging.getLogger(__name__)


class Dispatcher:
    """Scheduling and writing stay on the caller's thread."""

    def __init__(
        self,
        crew: Crew,
        writer: RunWriter,
        episodes: Mapping[EpisodeKey, dict[str, Any]],
        *,
        seed: int,
        retries: int,
        excused: Collection[EpisodeKey],
    ) -> None:
        """`episodes` are given by their listings. An error in one that is `excused` is part of no streak."""
        self._crew, self._writer, self._episodes = crew, writer, episodes
        self._seed, self._retries, self._excused = seed, retries, excused
        self._schedule = Schedule(episodes)
        self._streaks: Streaks[Played] = Streaks()
        self._playing: dict[Future[Played | None], tuple[Station, EpisodeKey]] = {}
        self._unready: list[Station] = []  # each needs a new agent, or its server back
        self._failed_attempts: Counter[EpisodeKey] = Counter()
        self._setbacks: dict[str | None, ObjnavError] = {}  # by the scene that failed; None for a lost server
        self._progress = Progress(writer, len(episodes))

    def run(self) -> None:
        """Raises if any episode is left without a record."""
        with contextlib.closing(self._progress), logging_redirect_tqdm():
            while jobs := self._hand_out():
                for job in wait(jobs, return_when=FIRST_COMPLETED).done:
                    if job in self._playing:
                        self._collect(job)
                    else:
                        self._admit(job)
            if streak := self._streaks.final():
                raise _stopped_by(streak)
            if not self._schedule:
                self._record(*self._streaks.held)
        if not self._episodes.keys() <= self._writer.done:
            raise next(iter(self._setbacks.values()))

    def _hand_out(self) -> list[Future[Any]]:
        """Gives what there is to wait for. That is a worker's return only while an episode needs one."""
        crew = self._crew
        if self._streaks.current():
            return list(self._playing)
        while crew.idle and (key := self._schedule.take(crew.idle[-1])):
            station = crew.idle.pop()
            attempt = (self._episodes[key], episode_seed(self._seed, key), self._failed_attempts[key] + 1)
            self._playing[crew.submit(station, _play, *attempt)] = (station, key)
        if not self._schedule:
            return list(self._playing)
        while self._unready:
            crew.reconnect(self._unready.pop())
        return [*self._playing, *crew.connecting]

    def _admit(self, job: Future[Any]) -> None:
        station = self._crew.connecting[job]
        try:
            self._crew.admit(job)
        except ServerError as error:
            log.warning("A worker has lost its server for good. %s", error)
            self._setbacks[None] = error
            self._schedule.retire(station)

    def _collect(self, job: Future[Played | None]) -> None:
        station, key = self._playing.pop(job)
        try:
            played = job.result()
        except DataError as error:
            if self._setbacks.setdefault(key.scene, error) is error:
                log.warning("%s\nGoing on with the episodes that can be played.", error)
            self._crew.idle.append(station)
            return
        if played and played.line["status"] == "ok":
            self._record(*self._streaks.add_success(station), played)
            self._crew.idle.append(station)
            return
        self._unready.append(station)
        if not played:
            self._schedule.put_back(key)
            return
        line, said = played.line, (played.line["error"] or "").rpartition("\n")[2]
        if line["status"] == "infrastructure_error" and line["attempts"] <= self._retries:
            log.warning("%s, attempt %d: %s", key, line["attempts"], said)
            self._failed_attempts[key] += 1
            self._schedule.put_back(key)
            return
        log.warning("%s: %s: %s", key, line["status"], said)
        if key in self._excused:
            self._record(played)
        else:
            self._streaks.add_error(station, played)

    def _record(self, *results: Played) -> None:
        for played in results:
            self._writer.add(played)
            self._progress.advance()


def _play(station: Station, listing: dict[str, Any], seed: int, attempt: int) -> Played | None:
    """None if the worker died while it was idle, which costs the episode no attempt."""
    return station.play(listing, seed, attempt) if station.is_ready() else None


def _stopped_by(streak: list[Played]) -> ObjnavError:
    return ObjnavError(
        f"{len(streak)} episodes in a row failed, so the run stopped without recording them. "
        f"The first said:\n{streak[0].line['error']}\n"
        "Mend the cause, and the same command plays them again. If the errors are the agent's own, add "
        "--keep-errors to score them 0."
    )
