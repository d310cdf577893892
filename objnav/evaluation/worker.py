"""The process that an agent lives in. `AgentProcess` starts it, and calls the methods of `Worker`."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np

from objnav.agents.driver import Notes
from objnav.agents.interface import Briefing
from objnav.client.client import Client
from objnav.errors import ConflictError, ObjnavError, ServerError
from objnav.evaluation.agent_process import OUT_OF_TIME_SIGNAL, Address, Outcome
from objnav.evaluation.agent_spec import AgentSpec, plain_json
from objnav.evaluation.redaction import Redactor
from objnav.evaluation.schema import AgentIdentity, Status
from objnav.tasks import Task
from objnav.wire.manifest import Function

_MAX_ERROR_CHARACTERS = 8000


class OutOfTime(BaseException):
    """Not an `Exception`, so that an agent's own handlers let it through."""


class Worker:
    def load(self, spec: AgentSpec) -> AgentIdentity:
        self._agent = spec.load()
        self._redactor = Redactor(spec.settings)
        return self._agent.identity

    def check(self, functions: list[Function], task: Task) -> None:
        self._agent.check(functions, task)

    def play(self, server: Address, episode: Briefing) -> Outcome:
        # An agent that draws from the global generators repeats too.
        random.seed(episode.seed)
        np.random.seed(episode.seed)
        notes = Notes()
        status: Status = "ok"
        error = None
        try:
            signal.signal(OUT_OF_TIME_SIGNAL, _raise_out_of_time)
            with Client(server.url, timeout=server.timeout, lease_key=server.lease_key) as client:
                self._agent.driver.play(client, episode, notes)
            signal.signal(OUT_OF_TIME_SIGNAL, signal.SIG_IGN)
        except (ServerError, ConflictError) as fault:
            status, error = "infrastructure_error", str(fault)
        except BaseException:
            status, error = "agent_error", _shortened(self._redactor.hide(traceback.format_exc()))
        kept = {"counters": notes.counters, "transcript": notes.transcript, "deviations": notes.deviations}
        return Outcome(status, error, sorted(notes.aids), **self._redactor.hide(plain_json(kept)))


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    _start_guard(connection)
    worker = Worker()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            method, arguments = connection.recv()
            answer: Any
            try:
                answer = getattr(worker, method)(*arguments)
            except ObjnavError as error:
                answer = error
            connection.send(answer)


def _start_guard(connection: Connection) -> None:
    """Kill this process group when the evaluator's end of stdin closes, as it does even after `kill -9`.

    The guard is a process because a thread would never run beside an agent that is stuck in native code.
    """
    if os.fork() == 0:
        connection.close()
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def _raise_out_of_time(*_: object) -> NoReturn:
    raise OutOfTime("the agent was here when its time ran out")


def _shortened(text: str) -> str:
    half = _MAX_ERROR_CHARACTERS // 2
    return text.strip() if len(text) <= 2 * half else f"{text[:half]}\n...\n{text[-half:]}".strip()


if __name__ == "__main__":
    main()
