"""Keeping an agent loaded, and restarting it when it has died or failed."""

from __future__ import annotations

import contextlib
import copy
import threading
from concurrent.futures import CancelledError
from functools import partial
from typing import Callable, Mapping, TypeVar, cast

from objnav.agents.briefing import Briefing
from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import InputError, ObjnavError
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.running.agent_process.process import AgentKilledError, AgentProcess
from objnav.running.agent_process.runner import AgentInProcess, AgentRunner, HostCall
from objnav.running.agent_process.spec import AgentSpec
from objnav.runs import AgentIdentity
from objnav.runs.identity.digests import agent_differences, require_same_agent
from objnav.serving.client.onlookers import AidListener

_LOAD_SECONDS = 3600  # a large model loads slowly

T = TypeVar("T")


class AgentSupervisor:
    """Keeps one agent loaded. Call every method except `interrupt` from the same thread."""

    def __init__(
        self, spec: AgentSpec, number: int, retries: int, environment: Mapping[str, str] | None = None
    ) -> None:
        self._spec, self._number, self._retries = spec, number, retries
        self._environment = environment or {}
        self._runner: AgentRunner | None = None
        self._identity: AgentIdentity | None = None  # as its first process gave it
        self._interrupted = threading.Event()
        self._aid_listener: AidListener | None = None

    @property
    def is_alive(self) -> bool:
        return bool(self._runner and self._runner.is_alive)

    def runner(self) -> AgentRunner:
        return (
            self._runner
            if self._runner and self._runner.is_alive
            else self._retry_after_kills(self._start_runner)
        )

    def report_aids_to(self, listener: AidListener) -> None:
        self._aid_listener = listener

    def identity(self) -> AgentIdentity:
        self.runner()
        return cast(AgentIdentity, copy.deepcopy(self._identity))  # the writer adds to it, on another thread

    def call(self, method: HostCall[T]) -> T:
        return self._retry_after_kills(lambda: self.runner().call(method))

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        report = cast(AgentRunner, self._runner).play(server, episode, seconds)
        if report.status == "agent_error":
            self.close()  # whatever broke it must not reach the next episode
        return report

    def interrupt(self, *, hurry: bool) -> None:
        self._interrupted.set()
        runner = self._runner  # which another thread may replace
        if hurry and runner:
            runner.hurry()

    def close(self, *, hurry: bool = False) -> None:
        if self._runner:
            if hurry:
                self._runner.hurry()
            self._runner.close()

    def _start_runner(self) -> AgentRunner:
        self.close()
        if self._interrupted.is_set():
            raise CancelledError
        if self._spec.is_in_process:
            self._runner = AgentInProcess(self._note_aid)
        else:
            self._runner = AgentProcess(self._interrupted, self._environment, self._note_aid)
        try:
            identity = self._runner.call(
                partial(AgentHost.load, spec=self._spec, worker=self._number), _LOAD_SECONDS
            )
        except TimeoutError:
            self._runner.hurry()
            raise InputError(f"The agent did not load in {_LOAD_SECONDS} s. Check its __init__.") from None
        except InputError as error:
            if not self._identity:
                raise
            raise ObjnavError(
                f"{error}\nIt had loaded before, and was being restarted after an error."
            ) from None
        self._identity = self._identity or identity
        require_same_agent(agent_differences(self._identity, identity))
        return self._runner

    def _note_aid(self, key: EpisodeKey, aid: str) -> None:
        if self._aid_listener:
            self._aid_listener(key, aid)

    def _retry_after_kills(self, job: Callable[[], T]) -> T:
        for _ in range(self._retries):
            with contextlib.suppress(AgentKilledError):
                return job()
        return job()
