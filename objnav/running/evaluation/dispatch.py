"""Keeping every worker busy until each episode has its record."""

from __future__ import annotations

import contextlib
import logging
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Collection, Mapping

from tqdm.contrib.logging import logging_redirect_tqdm

from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.core.errors import DataError, ObjnavError, ServerError
from objnav.running.attempt import PlayedEpisode
from objnav.running.evaluation.pool import Pool
from objnav.running.evaluation.progress import Progress
from objnav.running.evaluation.schedule import Schedule
from objnav.running.evaluation.streaks import Streaks
from objnav.running.evaluation.worker import Worker
from objnav.runs import episode_seed
from objnav.runs.writer import RunWriter
from objnav.sim.scenes.navmeshes import keep_served

log = logging.getLogger(__name__)


class Dispatcher:
    """Gives episodes to workers. Scheduling and writing stay on the caller's thread."""

    def __init__(
        self,
        pool: Pool,
        writer: RunWriter,
        episodes: Mapping[EpisodeKey, Listing],
        *,
        seed: int,
        retries: int,
        never_in_streak: Collection[EpisodeKey],
    ) -> None:
        """`episodes` are given by their listings. An error in `never_in_streak` is recorded at once."""
        self._pool, self._writer, self._episodes = pool, writer, episodes
        self._seed, self._retries, self._never_in_streak = seed, retries, never_in_streak
        self._schedule = Schedule(episodes)
        self._streaks: Streaks[PlayedEpisode] = Streaks()
        self._playing: dict[Future[PlayedEpisode | None], tuple[Worker, EpisodeKey]] = {}
        self._unready: list[Worker] = []  # each needs a new agent, or its server back
        self._failed_attempts: Counter[EpisodeKey] = Counter()
        self._setbacks: dict[str | None, ObjnavError] = {}  # by the scene that failed; None for a lost server
        self._progress = Progress(writer, len(episodes))

    def run(self) -> None:
        """Play all the episodes. Raises an error if any is left without a record."""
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
        """Return the futures to wait for.

        A reconnecting worker is included only while an episode needs a worker.
        """
        pool = self._pool
        if self._streaks.current():
            return list(self._playing)
        while pool.idle and (key := self._schedule.take(pool.idle[-1])):
            worker = pool.idle.pop()
            self._playing[pool.submit(worker, self._play, key)] = (worker, key)
        if not self._schedule:
            return list(self._playing)
        while self._unready:
            pool.reconnect(self._unready.pop())
        return [*self._playing, *pool.connecting]

    def _play(self, worker: Worker, key: EpisodeKey) -> PlayedEpisode | None:
        """Play one episode on the worker's thread.

        Returns None if the worker died while idle, which uses no attempt.
        """
        if not worker.is_ready():
            return None
        worker.report_aids_to(self._writer.note_aid)
        self._writer.begin_attempt(key)
        is_last_try = self._failed_attempts[key] >= self._retries
        return worker.play(self._episodes[key], episode_seed(self._seed, key), is_last_try)

    def _admit(self, job: Future[Any]) -> None:
        worker = self._pool.connecting[job]
        try:
            self._pool.admit(job)
        except ServerError as error:
            log.warning("A worker has permanently lost its server. %s", error)
            self._setbacks[None] = error
            self._schedule.retire(worker)

    def _collect(self, job: Future[PlayedEpisode | None]) -> None:
        worker, key = self._playing.pop(job)
        try:
            played = job.result()
        except DataError as error:
            self._writer.end_attempt(key, "infrastructure_error")
            if self._setbacks.setdefault(key.scene, error) is error:
                log.warning("%s\nContinuing with the episodes that can be played.", error)
            self._pool.idle.append(worker)
            return
        if played and played.batch_status:
            self._writer.end_attempt(key, played.batch_status)
            self._writer.begin_attempt(key)
        if played and played.record.status == "ok":
            self._record(*self._streaks.add_success(worker), played)
            self._pool.idle.append(worker)
            return
        self._unready.append(worker)
        if not played:
            self._schedule.put_back(key)
            return
        line, said = played.record, (played.record.error or "").rpartition("\n")[2]
        self._writer.end_attempt(key, line.status, line.aids)  # its record may come later, or never
        if line.status == "infrastructure_error" and self._failed_attempts[key] < self._retries:
            self._failed_attempts[key] += 1
            log.warning("%s, attempt %d: %s", key, self._failed_attempts[key], said)
            self._schedule.put_back(key)
            return
        log.warning("%s: %s: %s", key, line.status, said)
        if key in self._never_in_streak:
            self._record(played)
        else:
            self._streaks.add_error(worker, played)

    def _record(self, *results: PlayedEpisode) -> None:
        for played in results:
            if played.navmesh:
                keep_served(played.navmesh)
            self._writer.add(
                played.record,
                played.host,
                transcript=played.transcript,
                digests=played.digests,
                notes=played.notes,
            )
            self._progress.advance()


def _stopped_by(streak: list[PlayedEpisode]) -> ObjnavError:
    return ObjnavError(
        f"{len(streak)} episodes in a row failed, so the run stopped without recording them. The first "
        f"error was:\n{streak[0].record.error}\nFix the cause, then repeat the command to play them again. "
        "If the errors are the agent's own, add --keep-errors to score them 0."
    )
