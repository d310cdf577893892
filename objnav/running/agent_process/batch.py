"""The agent's side of `--envs`: episodes advance together, with one model call in each round."""

from __future__ import annotations

import contextlib
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Callable, NamedTuple, Optional, Sequence

from objnav.agents.briefing import Briefing
from objnav.agents.class_player import tell_result
from objnav.agents.driver import EpisodeDriver
from objnav.agents.interface import BatchAgent, answers_of
from objnav.agents.player import AgentLog
from objnav.core.errors import ObjnavError
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.running.servers import AbortableClient
from objnav.serving.client import Step
from objnav.serving.client.onlookers import reporting_aids

_PATIENCE = 0.5  # how long a round waits for slow simulators, as a share of the model's last call
FIRST_PATIENCE = 1.0  # seconds, before there has been one
_POLL_SECONDS = 0.1

Reporter = Callable[[AgentLog, Optional[BaseException]], AgentReport]


class BatchError(ObjnavError):
    """`act_batch` raised an exception, which any episode in the batch may have caused."""


class Round(NamedTuple):
    reports: dict[int, AgentReport]  # of the episodes that ended, by env
    patience: float  # seconds for which a fuller batch is worth waiting


class _Env:
    """An episode in progress. Its simulator is stepped on a separate thread."""

    def __init__(
        self, server: Address, episode: Briefing, agent_log: AgentLog, depth_units: str | None
    ) -> None:
        self.episode, self.agent_log = episode, agent_log
        self._listening = contextlib.ExitStack()
        self._listening.enter_context(reporting_aids(server.url, lambda _key, aid: agent_log.note_aid(aid)))
        self._client = AbortableClient(
            server.url, timeout=server.timeout, lease_key=server.lease_key, depth_units=depth_units
        )
        self._thread = ThreadPoolExecutor(1, "env")
        self.driver = EpisodeDriver(self._client, episode, self.agent_log)
        self.step: Future[Step | None] = self._thread.submit(self.driver.look)

    def execute(self, decision: Any) -> None:
        self.step = self._thread.submit(self.driver.execute, decision)

    def close(self) -> None:
        self._listening.close()
        self._client.abort()
        self._thread.shutdown()
        self._client.close()


class Batch:
    """Plays several episodes together. The agent's methods are called only on the caller's thread."""

    def __init__(
        self, agent: BatchAgent, new_log: Callable[[Briefing], AgentLog], reporter: Reporter
    ) -> None:
        self._agent, self._new_log, self._reporter = agent, new_log, reporter
        self._envs: list[_Env] = []
        self._reports: dict[int, AgentReport] = {}
        self._patience = FIRST_PATIENCE

    def advance(self, newcomers: Sequence[tuple[Address, Briefing]]) -> Round:
        """Start the new episodes, and take a step in all that are ready.

        Exceptions from `act_batch` propagate.
        """
        self._await([self._begin(server, episode) for server, episode in newcomers])
        if ready := self._collect():
            self._decide(ready)
            self._await(ready)
        else:
            wait([env.step for env in self._envs], _POLL_SECONDS, FIRST_COMPLETED)
        self._collect()
        reports, self._reports = self._reports, {}
        return Round(reports, self._patience)

    def close(self) -> None:
        while self._envs:
            self._envs.pop().close()

    def _begin(self, server: Address, episode: Briefing) -> _Env:
        env = _Env(server, episode, self._new_log(episode), getattr(self._agent, "depth_units", None))
        self._envs.append(env)
        try:
            self._agent.reset(episode)
        except Exception as error:
            self._end(env, error)
        return env

    def _await(self, envs: list[_Env]) -> None:
        """Wait briefly for slow simulators. A simulator that takes longer joins a later batch."""
        wait([env.step for env in envs], self._patience)

    def _collect(self) -> list[_Env]:
        """End the episodes that are over, and return those that are waiting for a decision."""
        ready = []
        for env in [env for env in self._envs if env.step.done()]:
            error = env.step.exception()
            step = None if error else env.step.result()
            if error:
                self._end(env, error)
            elif step and step.done:
                tell_result(self._agent, env.episode, step, env.agent_log)
                self._end(env, None)
            else:
                ready.append(env)
        return sorted(ready, key=lambda env: env.episode.env)

    def _decide(self, ready: list[_Env]) -> None:
        started = time.monotonic()
        answers = answers_of(self._agent, [env.driver.observation for env in ready])
        self._patience = _PATIENCE * (time.monotonic() - started)
        for env, answer in zip(ready, answers):
            if isinstance(answer, Exception):
                self._end(env, answer)
            else:
                env.execute(answer)

    def _end(self, env: _Env, error: BaseException | None) -> None:
        self._envs.remove(env)
        env.close()
        self._reports[env.episode.env] = self._reporter(env.agent_log, error)
