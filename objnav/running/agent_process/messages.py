"""What the evaluator and an agent's process send each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from objnav.agents.player import AgentLog
from objnav.benchmarks.episodes import EpisodeKey
from objnav.runs.record import EpisodeNotes, Status


class Address(NamedTuple):
    """How to connect to the server that has an episode loaded."""

    url: str
    lease_key: str
    timeout: float  # seconds to wait for any one answer


@dataclass
class AgentReport:
    """The outcome of an episode, as seen from the agent's process."""

    status: Status
    error: str | None
    agent_log: AgentLog = field(default_factory=AgentLog)
    digests: dict[str, str] | None = None  # of what it has loaded; None if the agent's side never reported
    notes: EpisodeNotes | None = None


class AidUsed(NamedTuple):
    """The one message that an agent's process sends without being asked."""

    key: EpisodeKey
    aid: str
