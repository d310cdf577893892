"""The evaluator's side of `--envs`: one agent, shared by the workers whose episodes it plays together."""

from __future__ import annotations

import contextlib
import logging
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from objnav.agents.interface import Briefing
from objnav.client.onlookers import AidListener
from objnav.evaluation.agent.batch import FIRST_PATIENCE, BatchError, Round
from objnav.evaluation.agent.keeper import Keeper, Seat
from objnav.evaluation.agent.process import Address, AgentDiedError, AgentKilledError, AgentReport
from objnav.runs import AgentIdentity
from objnav.text import counted, printable

log = logging.getLogger(__name__)


class FailedBatch:
    """A batch that failed as a whole. Each of its episodes is played again alone, to find the cause."""

    def __init__(self, size: int, error: Exception) -> None:
        self._size, self._error = size, error
        self._replays: list[bool] = []  # whether each failed
        self._changed = threading.Condition()
        self._has_warned = False

    def warn(self) -> None:
        with self._changed:
            if self._has_warned:
                return
            self._has_warned = True
        reason = printable(str(self._error) or "An episode used up its time budget.")
        episodes = counted(self._size, "episode")
        log.warning("A batch failed, so its %s will be played again, one by one.\n%s", episodes, reason)

    def note_replay(self, *, has_failed: bool) -> None:
        """Call this exactly once for each episode."""
        with self._changed:
            self._replays.append(has_failed)
            self._changed.notify_all()

    def gave_second_chance(self) -> bool:
        """Whether the agent failed in the batch, but in no episode alone. Waits until that is known."""
        if isinstance(self._error, AgentKilledError):
            return False
        with self._changed:
            self._changed.wait_for(lambda: any(self._replays) or len(self._replays) == self._size)
            return not any(self._replays)


class _Entry(NamedTuple):
    server: Address
    episode: Briefing
    seconds: float
    report: Future[AgentReport | FailedBatch]


class SharedAgent:
    """Offers a `Keeper`'s methods to the threads of `envs` workers. All its work is on one thread."""

    def __init__(self, keeper: Keeper, envs: int) -> None:
        self._keeper, self._users, self._users_lock = keeper, envs, threading.Lock()
        self._thread = ThreadPoolExecutor(1, "batch")
        self._arrivals: queue.SimpleQueue[_Entry] = queue.SimpleQueue()
        self._playing: dict[int, _Entry] = {}  # by env, as are their deadlines
        self._deadlines: dict[int, float] = {}
        self._expected, self._patience = envs, FIRST_PATIENCE
        self._seat: Seat | None = None  # that the episodes in progress began in
        self._is_turning = False

    @property
    def is_alive(self) -> bool:
        return self._keeper.is_alive

    def report_aids_to(self, listener: AidListener) -> None:
        self._keeper.report_aids_to(listener)

    def identity(self) -> AgentIdentity:
        return self._thread.submit(self._keeper.identity).result()

    def call(self, method: str, *arguments: Any) -> Any:
        return self._thread.submit(self._keeper.call, method, *arguments).result()

    def play_in_batch(self, server: Address, episode: Briefing, seconds: float) -> AgentReport | FailedBatch:
        entry = _Entry(server, episode, seconds, Future())
        self._arrivals.put(entry)
        self._thread.submit(self._start_turning)
        return entry.report.result()

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        """Alone, as without `--envs`, once the episodes in progress have ended."""

        def play_alone() -> AgentReport:
            while self._playing:
                self._advance([])
            self._keeper.seat()
            return self._keeper.play(server, episode, seconds)

        return self._thread.submit(play_alone).result()

    def interrupt(self, *, hurry: bool) -> None:
        self._keeper.interrupt(hurry=hurry)

    def close(self) -> None:
        """The last worker to call this closes the agent."""
        with self._users_lock:
            self._users -= 1
            if self._users:
                return
        with self._thread:
            self._thread.submit(self._keeper.close).result()

    def _start_turning(self) -> None:
        if not self._is_turning:
            self._turn()

    def _turn(self) -> None:
        """One round at a time, so that other jobs get the thread between two."""
        if self._playing or not self._arrivals.empty():
            self._advance(self._newcomers())
        self._is_turning = bool(self._playing) or not self._arrivals.empty()
        if self._is_turning:
            self._thread.submit(self._turn)

    def _newcomers(self) -> list[_Entry]:
        """A worker whose episode has just ended is given a moment to bring its next."""
        found: list[_Entry] = []
        deadline = time.monotonic() + self._patience
        with contextlib.suppress(queue.Empty):
            while True:
                is_expected = len(self._playing) + len(found) < self._expected
                found.append(self._arrivals.get(is_expected, max(0, deadline - time.monotonic())))
        return found

    def _advance(self, newcomers: list[_Entry]) -> None:
        if not self._playing:
            self._seat = None
        self._playing.update({entry.episode.env: entry for entry in newcomers})
        self._expected = len(self._playing)
        try:
            done = self._round(newcomers)
        except (BatchError, AgentDiedError, TimeoutError) as error:
            self._abandon(error)
        except BaseException as error:
            while self._playing:
                self._playing.popitem()[1].report.set_exception(error)
        else:
            self._patience = done.patience
            for env, report in done.reports.items():
                self._playing.pop(env).report.set_result(report)

    def _round(self, newcomers: list[_Entry]) -> Round:
        seat = self._seat = self._seat or self._keeper.seat()
        if not seat.is_alive:
            raise AgentDiedError("The agent's process ended.")
        now = time.monotonic()
        self._deadlines.update({entry.episode.env: now + entry.seconds for entry in newcomers})
        if (left := min(map(self._deadlines.__getitem__, self._playing)) - now) <= 0:
            raise TimeoutError
        done: Round = seat.call("advance", [(each.server, each.episode) for each in newcomers], seconds=left)
        return done

    def _abandon(self, error: Exception) -> None:
        failure = FailedBatch(len(self._playing), error)
        self._keeper.close(hurry=isinstance(error, TimeoutError))
        while self._playing:
            self._playing.popitem()[1].report.set_result(failure)
