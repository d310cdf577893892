"""The interface through which the evaluator calls an agent, whether in this process or in another."""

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
        """Call a method of the agent's host. Raises `TimeoutError` after `seconds`."""

    def play(self, server: Address, episode: Briefing, seconds: float) -> AgentReport:
        """Play an episode. The agent's errors, its crash and a timeout are all returned as reports."""

    def hurry(self) -> None:
        """Stop what the agent is doing, and shorten the time that `close` allows.

        Any thread may call this.
        """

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
        """Do nothing, because Ctrl-C reaches an agent in this process directly."""

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self._host.close()
