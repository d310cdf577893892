"""The process that an agent lives in. `AgentProcess` starts it, and calls the methods of `AgentHost`."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any, Iterator, Mapping, NoReturn, Sequence

import numpy as np

from objnav.agents.interface import Briefing
from objnav.agents.player import Notes
from objnav.errors import ConflictError, InputError, ObjnavError, ServerError
from objnav.evaluation.agent.process import Address, AgentReport
from objnav.evaluation.agent.spec import AgentSpec, plain_json
from objnav.evaluation.agent.supervisor import STOP_SIGNAL
from objnav.evaluation.servers import WatchfulClient
from objnav.record import Status
from objnav.runs import AgentIdentity, Redactor
from objnav.runs.digests import OwnModules
from objnav.tasks import Task
from objnav.wire.manifest import Function

_MAX_ERROR_CHARACTERS = 8000


class OutOfTime(BaseException):
    """Not an `Exception`, so that an agent's own handlers let it through."""


class AgentHost:
    def __init__(self) -> None:
        self._modules = OwnModules()
        self._namespaces: Sequence[Mapping[str, Any]] = ()

    def load(self, spec: AgentSpec) -> AgentIdentity:
        self._spec = spec
        try:
            with _stoppable():
                self._player, identity = spec.load()
        except InputError as error:
            raise InputError(self._redactor().hide(str(error))) from None
        self._namespaces = self._player.namespaces
        identity["digests"].update(self._modules.update())
        return identity

    def module_digests(self, names: list[str]) -> dict[str, str]:
        return self._modules.including(names)

    def check(self, functions: list[Function], task: Task) -> None:
        self._player.check(functions, task)

    def play(self, server: Address, episode: Briefing) -> AgentReport:
        # An agent that draws from the global generators repeats too.
        random.seed(episode.seed)
        np.random.seed(episode.seed)
        notes = Notes()
        status: Status = "ok"
        error = None
        try:
            client = WatchfulClient(server.url, timeout=server.timeout, lease_key=server.lease_key)
            with client, _stoppable():
                self._player.play(client, episode, notes)
        except (ServerError, ConflictError) as fault:
            status, error = "infrastructure_error", str(fault)
        except BaseException:
            status, error = "agent_error", traceback.format_exc()
        kept = {"counters": notes.counters, "transcript": notes.transcript, "deviations": notes.deviations}
        shown = plain_json(kept)
        if error or any(shown.values()):
            error, shown = self._redactor().hide([error, shown])
        return AgentReport(
            status, error and _shortened(error), Notes(notes.aids, **shown), self._modules.update()
        )

    def _redactor(self) -> Redactor:
        """Made when it is needed, since an agent may read its keys at any time."""
        self._modules.update()
        namespaces = (dict(space) for space in (*self._namespaces, *map(vars, self._modules.modules)))
        return Redactor(self._spec.settings, self._spec.credentials, *namespaces)


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    host = AgentHost()
    with contextlib.suppress(EOFError, ConnectionError, OutOfTime):
        while True:
            method, arguments = connection.recv()
            answer: Any
            try:
                answer = getattr(host, method)(*arguments)
            except ObjnavError as error:
                answer = error
            connection.send(answer)


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    signal.signal(STOP_SIGNAL, _raise_out_of_time)
    try:
        yield
    finally:
        signal.signal(STOP_SIGNAL, signal.SIG_IGN)


def _raise_out_of_time(*_: object) -> NoReturn:
    raise OutOfTime("the agent was here when its time ran out")


def _shortened(text: str) -> str:
    half = _MAX_ERROR_CHARACTERS // 2
    return text.strip() if len(text) <= 2 * half else f"{text[:half]}\n...\n{text[-half:]}".strip()


if __name__ == "__main__":
    main()
