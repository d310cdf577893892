"""Runs an agent in its own process, so that it can be stopped at any time."""

from __future__ import annotations

import contextlib
import logging
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, Mapping, TypeVar, cast

from objnav.agents.briefing import Briefing
from objnav.core.errors import ObjnavError
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.messages import Address, AgentReport, AidUsed
from objnav.running.agent_process.reaper import SIGNAL_STATUS, STOP_SIGNAL
from objnav.running.agent_process.runner import HostCall
from objnav.serving.client.onlookers import AidListener
from objnav.serving.plan import command_in

log = logging.getLogger(__name__)

EXIT_SECONDS = 60
_HURRIED_EXIT_SECONDS = 3  # after Ctrl-C, SIGTERM or a timeout
_LAST_WORDS_SECONDS = 1
_POLL_SECONDS = 0.1

T = TypeVar("T")


class AgentDiedError(ObjnavError):
    """The agent's process ended in the middle of a call."""


class AgentKilledError(AgentDiedError):
    """The agent's process was killed from outside, so the agent is not at fault."""


class AgentProcess:
    """An `AgentRunner` that uses a separate process."""

    def __init__(
        self, cancelled: threading.Event, environment: Mapping[str, str], on_aid: AidListener
    ) -> None:
        """After `cancelled` is set, every call raises `CancelledError`."""
        self._cancelled, self._on_aid = cancelled, on_aid
        self._connection, theirs = multiprocessing.Pipe()
        self._hurried_at = math.inf
        with theirs:
            descriptor = str(theirs.fileno())
            worker = command_in(sys.executable, "objnav.running.agent_process.main", descriptor)
            self._process = subprocess.Popen(
                command_in(sys.executable, "objnav.running.agent_process.reaper", descriptor, *worker),
                bufsize=0,
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env={**os.environ, **environment, "PYTHONUNBUFFERED": "1"},
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: HostCall[T], seconds: float = math.inf) -> T:
        with contextlib.suppress(ConnectionError):  # reading the answer tells how it died
            self._connection.send(method)
        return cast(T, self._answer(seconds))

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        try:
            report = self.call(partial(AgentHost.play, server=server, episode=episode), seconds)
        except AgentKilledError as error:
            return AgentReport("infrastructure_error", str(error))
        except AgentDiedError as error:
            return AgentReport("agent_error", str(error))
        except TimeoutError:
            report = self._last_words()
            report.status = "timeout"
            report.error = (
                f"{report.error or ''}\nThe episode used up its time budget of {seconds:g} s. This is a "
                "limit on time, not on steps. Raise it with --seconds-per-step."
            ).strip()
        return report

    def hurry(self) -> None:
        self._hurried_at = min(self._hurried_at, time.monotonic())
        self._process.send_signal(STOP_SIGNAL)

    def close(self, seconds: float | None = None) -> None:
        """End the agent and every process that it started, after its exit handlers have run."""
        self._connection.close()
        started, allowed = time.monotonic(), EXIT_SECONDS if seconds is None else seconds
        while self.is_alive:
            if time.monotonic() > min(started + allowed, self._hurried_at + _HURRIED_EXIT_SECONDS):
                log.warning(
                    "The agent had not exited after %.0f s, so it was killed. "
                    "Its exit handlers may have left files unfinished.",
                    time.monotonic() - started,
                )
                break
            time.sleep(0.005)
        self._kill()

    def _kill(self) -> None:
        request = self._process.stdin
        if request and not request.closed:
            with request, contextlib.suppress(BrokenPipeError):
                request.write(b".")  # since a fork of this process may hold the pipe open
        self._process.wait()

    def _last_words(self) -> AgentReport:
        """Ask the agent for its stack and notes, if it can still answer. Then end it."""
        self._process.send_signal(STOP_SIGNAL)
        try:
            report: AgentReport = self._answer(_LAST_WORDS_SECONDS)
        except (TimeoutError, AgentDiedError):
            self._kill()
            return AgentReport("timeout", None)
        self.close(_HURRIED_EXIT_SECONDS)
        return report

    def _answer(self, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        message = self._receive(deadline)
        while isinstance(message, AidUsed):
            self._on_aid(message.key, message.aid)
            message = self._receive(deadline)
        if isinstance(message, ObjnavError):
            raise message
        return message

    def _receive(self, deadline: float) -> Any:
        try:
            while not self._connection.poll(_POLL_SECONDS) and self.is_alive:
                if self._cancelled.is_set():
                    self.hurry()
                    raise CancelledError
                if time.monotonic() >= deadline:
                    raise TimeoutError
            if not self._connection.poll():
                raise EOFError
            return self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._death() from None

    def _death(self) -> AgentDiedError:
        self.close()
        code = self._process.returncode
        number = -code if code < 0 else code - SIGNAL_STATUS
        if number in (signal.SIGKILL, signal.SIGTERM):
            return AgentKilledError("The agent's process was killed. If memory ran out, use fewer --workers.")
        how = f"crashed ({signal.strsignal(number)})" if 0 < number < 32 else f"exited with status {code}"
        return AgentDiedError(f"The agent's process {how}. Look above for what it printed.")
