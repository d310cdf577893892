"""Keeping an agent loaded, and making it anew when it has died or failed."""

from __future__ import annotations

import contextlib
import copy
import threading
from concurrent.futures import CancelledError
from typing import Any, Callable, Mapping, TypeVar, Union, cast

from objnav.agents.interface import Briefing
from objnav.client.onlookers import AidListener
from objnav.episodes import EpisodeKey
from objnav.errors import InputError, ObjnavError
from objnav.evaluation.agent.host import AgentInProcess
from objnav.evaluation.agent.process import Address, AgentKilledError, AgentProcess, AgentReport
from objnav.evaluation.agent.spec import AgentSpec
from objnav.runs import AgentIdentity
from objnav.runs.identity.digests import agent_differences, require_same_agent

_LOAD_SECONDS = 3600  # a large model loads slowly

T = TypeVar("T")
Seat = Union[AgentProcess, AgentInProcess]


class Keeper:
    """Call all but `interrupt` from one thread."""

    def __init__(
        self, spec: AgentSpec, number: int, retries: int, environment: Mapping[str, str] | None = None
    ) -> None:
        self._spec, self._number, self._retries = spec, number, retries
        self._environment = environment or {}
        self._seat: Seat | None = None
        self._identity: AgentIdentity | None = None  # as its first process gave it
        self._interrupted = threading.Event()
        self._aid_listener: AidListener | None = None

    @property
    def is_alive(self) -> bool:
        return bool(self._seat and self._seat.is_alive)

    def seat(self) -> Seat:
        return self._seat if self._seat and self._seat.is_alive else self._despite_kills(self._new_seat)

    def report_aids_to(self, listener: AidListener) -> None:
        self._aid_listener = listener

    def identity(self) -> AgentIdentity:
        self.seat()
        return cast(AgentIdentity, copy.deepcopy(self._identity))  # the writer adds to it, on another thread

    def call(self, method: str, *arguments: Any) -> Any:
        """Run a method of `AgentHost`."""
        return self._despite_kills(lambda: self.seat().call(method, *arguments))

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        report = cast(Seat, self._seat).play(server, episode, seconds)
        if report.status == "agent_error":
            self.close()  # whatever broke it must not reach the next episode
        return report

    def interrupt(self, *, hurry: bool) -> None:
        self._interrupted.set()
        if hurry and (seat := self._seat):
            seat.hurry()

    def close(self, *, hurry: bool = False) -> None:
        if self._seat:
            if hurry:
                self._seat.hurry()
            self._seat.close()

    def _new_seat(self) -> Seat:
        self.close()
        if self._interrupted.is_set():
            raise CancelledError
        if self._spec.is_in_process:
            self._seat = AgentInProcess(self._note_aid)
        else:
            self._seat = AgentProcess(self._interrupted, self._environment, self._note_aid)
        try:
            identity = self._seat.call("load", self._spec, self._number, seconds=_LOAD_SECONDS)
        except TimeoutError:
            self._seat.hurry()
            raise InputError(f"The agent did not load in {_LOAD_SECONDS} s. Check its __init__.") from None
        except InputError as error:
            if not self._identity:
                raise
            raise ObjnavError(
                f"{error}\nIt had loaded before, and was being made anew after an error."
            ) from None
        self._identity = self._identity or identity
        require_same_agent(agent_differences(self._identity, identity))
        return self._seat

    def _note_aid(self, key: EpisodeKey, aid: str) -> None:
        if self._aid_listener:
            self._aid_listener(key, aid)

    def _despite_kills(self, job: Callable[[], T]) -> T:
        for _ in range(self._retries):
            with contextlib.suppress(AgentKilledError):
                return job()
        return job()
