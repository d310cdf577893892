"""Where an agent runs. The evaluator calls it in the same way, whether it has a process of its own or not."""

from __future__ import annotations

import logging
import math
from typing import Callable, Protocol, TypeVar

from objnav.agents.briefing import Briefing
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.messages import Address, AgentReport
from objnav.serving.client.onlookers import AidListener

log = logging.getLogger(__name__)

T = TypeVar("T")

# A method of `AgentHost`, or a `functools.partial` of one that has its arguments by keyword. Both can be
# pickled, and a type checker knows what they return.
HostCall = Callable[[AgentHost], T]


class AgentRunner(Protocol):
    @property
    def is_alive(self) -> bool: ...

    def call(self, method: HostCall[T], seconds: float = math.inf) -> T:
        """Raises `TimeoutError` after `seconds`."""

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        """The agent's errors, its death and a timeout all come back as reports."""

    def hurry(self) -> None:
        """Stop what the agent is doing, and leave `close` only a moment. Any thread may call this."""

    def close(self) -> None: ...


class AgentInProcess:
    """Runs the agent on the caller's thread, with no time limit, as a debugger needs."""

    def __init__(self, on_aid: AidListener) -> None:
        self._host = AgentHost(on_aid)
        self.is_alive = True

    def call(self, method: HostCall[T], seconds: float = math.inf) -> T:
        return method(self._host)

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        report = self._host.play(server, episode)
        if report.status == "agent_error":
            log.warning("%s", report.error)
        return report

    def hurry(self) -> None:
        """Ctrl-C has reached the agent by itself."""

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self._host.close()
