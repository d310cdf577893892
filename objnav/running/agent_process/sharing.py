"""The evaluator's side of `--envs`: one agent, shared by the workers whose episodes it plays together."""

from __future__ import annotations

import contextlib
import logging
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

from objnav.agents.briefing import Briefing
from objnav.core.text import pluralize, printable
from objnav.running.agent_process.batch import FIRST_PATIENCE, BatchError, Round
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.running.agent_process.process import AgentDiedError, AgentKilledError
from objnav.running.agent_process.runner import AgentRunner, HostCall
from objnav.running.agent_process.supervisor import AgentSupervisor
from objnav.runs import AgentIdentity
from objnav.serving.client.onlookers import AidListener

log = logging.getLogger(__name__)

T = TypeVar("T")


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
        episodes = pluralize(self._size, "episode")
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
    """Shares one `AgentSupervisor` between the threads of `envs` workers. All its work runs on one thread."""

    def __init__(self, supervisor: AgentSupervisor, envs: int) -> None:
        self._supervisor, self._users, self._users_lock = supervisor, envs, threading.Lock()
        self._thread = ThreadPoolExecutor(1, "batch")
        self._arrivals: queue.SimpleQueue[_Entry] = queue.SimpleQueue()
        self._playing: dict[int, _Entry] = {}  # by env, as are their deadlines
        self._deadlines: dict[int, float] = {}
        self._expected, self._patience = envs, FIRST_PATIENCE
        self._runner: AgentRunner | None = None  # that the episodes in progress began in
        self._is_scheduled = False

    @property
    def is_alive(self) -> bool:
        return self._supervisor.is_alive

    def report_aids_to(self, listener: AidListener) -> None:
        self._supervisor.report_aids_to(listener)

    def identity(self) -> AgentIdentity:
        return self._thread.submit(self._supervisor.identity).result()

    def call(self, method: HostCall[T]) -> T:
        return self._thread.submit(self._supervisor.call, method).result()

    def play_in_batch(self, server: Address, episode: Briefing, seconds: float) -> AgentReport | FailedBatch:
        entry = _Entry(server, episode, seconds, Future())
        self._arrivals.put(entry)
        self._thread.submit(self._start_rounds)
        return entry.report.result()

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        """Play an episode alone, as without `--envs`, after the episodes in progress have ended."""

        def play_alone() -> AgentReport:
            while self._playing:
                self._advance([])
            self._supervisor.runner()
            return self._supervisor.play(server, episode, seconds)

        return self._thread.submit(play_alone).result()

    def interrupt(self, *, hurry: bool) -> None:
        self._supervisor.interrupt(hurry=hurry)

    def close(self) -> None:
        """The last worker to call this closes the agent."""
        with self._users_lock:
            self._users -= 1
            if self._users:
                return
        with self._thread:
            self._thread.submit(self._supervisor.close).result()

    def _start_rounds(self) -> None:
        if not self._is_scheduled:
            self._run_round()

    def _run_round(self) -> None:
        """Run one round at a time, so that other jobs can use the thread between rounds."""
        if self._playing or not self._arrivals.empty():
            self._advance(self._newcomers())
        self._is_scheduled = bool(self._playing) or not self._arrivals.empty()
        if self._is_scheduled:
            self._thread.submit(self._run_round)

    def _newcomers(self) -> list[_Entry]:
        """Wait briefly, so that a worker whose episode has just ended can submit its next one."""
        found: list[_Entry] = []
        deadline = time.monotonic() + self._patience
        with contextlib.suppress(queue.Empty):
            while True:
                is_expected = len(self._playing) + len(found) < self._expected
                found.append(self._arrivals.get(is_expected, max(0, deadline - time.monotonic())))
        return found

    def _advance(self, newcomers: list[_Entry]) -> None:
        if not self._playing:
            self._runner = None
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
        runner = self._runner = self._runner or self._supervisor.runner()
        if not runner.is_alive:
            raise AgentDiedError("The agent's process ended.")
        now = time.monotonic()
        self._deadlines.update({entry.episode.env: now + entry.seconds for entry in newcomers})
        seconds_left = min(self._deadlines[env] for env in self._playing) - now
        if seconds_left <= 0:
            raise TimeoutError
        arrivals = [(each.server, each.episode) for each in newcomers]
        return runner.call(partial(AgentHost.advance, newcomers=arrivals), seconds_left)

    def _abandon(self, error: Exception) -> None:
        failure = FailedBatch(len(self._playing), error)
        self._supervisor.close(hurry=isinstance(error, TimeoutError))
        while self._playing:
            self._playing.popitem()[1].report.set_result(failure)
