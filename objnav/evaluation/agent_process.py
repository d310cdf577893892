"""An agent in a process of its own, which can be stopped whatever it is doing."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from objnav.agents.interface import Briefing
from objnav.errors import ObjnavError
from objnav.evaluation.schema import Status
from objnav.hosting import command_in

OUT_OF_TIME_SIGNAL = signal.SIGUSR1
_LAST_WORDS_SECONDS = 1
_EXIT_SECONDS = 5


class Address(NamedTuple):
    url: str
    lease_key: str
    timeout: float  # seconds to wait for any one answer


@dataclass
class Outcome:
    """How an episode went, as the agent's side saw it."""

    status: Status
    error: str | None
    aids: list[str] = field(default_factory=list)
    counters: dict[str, float | None] = field(default_factory=dict)
    transcript: list[dict[str, Any]] = field(default_factory=list)
    deviations: dict[str, Any] = field(default_factory=dict)


class AgentDiedError(ObjnavError):
    """The agent's process ended in the middle of a call."""


class AgentKilledError(AgentDiedError):
    """It was ended from outside, which is not the agent's own doing."""


class AgentProcess:
    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                command_in(sys.executable, "objnav.evaluation.worker", str(theirs.fileno())),
                stdin=subprocess.PIPE,  # see the worker's guard
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env={**os.environ, "PYTHONUNBUFFERED": "1"},
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: str, *arguments: Any, seconds: float = math.inf) -> Any:
        """Run a method of `Worker`. Raises `TimeoutError` after `seconds`."""
        with contextlib.suppress(ConnectionError):  # reading the answer tells how it died
            self._connection.send((method, arguments))
        return self._answer(seconds)

    def play(self, server: Address, episode: Briefing, seconds: float) -> Outcome:
        try:
            outcome: Outcome = self.call("play", server, episode, seconds=seconds)
        except AgentKilledError as error:
            return Outcome("infrastructure_error", str(error))
        except AgentDiedError as error:
            return Outcome("agent_error", str(error))
        except TimeoutError:
            outcome = self._last_words()
            outcome.status = "timeout"
            outcome.error = (
                f"{outcome.error or ''}\nThe episode used up its time budget of {seconds:g} s, which is not "
                "the step budget. Raise it with --seconds-per-step."
            ).strip()
        return outcome

    def kill(self) -> None:
        """End the agent and all that it started. Any thread may call this."""
        if self._process.stdin and not self._process.stdin.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.stdin.close()
        self._process.wait()

    def close(self) -> None:
        """Let the agent's exit handlers run first."""
        self._connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self.kill()

    def _last_words(self) -> Outcome:
        """Where the agent was and what it had noted, if it can still say. It is killed either way."""
        self._process.send_signal(OUT_OF_TIME_SIGNAL)
        try:
            outcome: Outcome = self._answer(_LAST_WORDS_SECONDS)
        except (TimeoutError, AgentDiedError):
            outcome = Outcome("timeout", None)
        self.kill()
        return outcome

    def _answer(self, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        try:
            # A child of the agent's can hold the connection open after the agent has died.
            while not self._connection.poll(min(0.5, max(0, deadline - time.monotonic()))) and self.is_alive:
                if time.monotonic() >= deadline:
                    raise TimeoutError
            if not self._connection.poll():
                raise EOFError
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._death() from None
        if isinstance(answer, ObjnavError):
            raise answer
        return answer

    def _death(self) -> AgentDiedError:
        self.close()
        code = self._process.returncode
        if -code in (signal.SIGKILL, signal.SIGTERM):
            return AgentKilledError("The agent's process was killed. If memory ran out, use fewer --workers.")
        how = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        return AgentDiedError(f"The agent's process {how}. Look above for what it printed.")
