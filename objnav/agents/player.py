"""The interface for anything that can play an episode. `agent_process.spec.PLAYERS` lists the kinds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, ClassVar, Mapping, NamedTuple, Sequence

from objnav.agents.briefing import Briefing
from objnav.agents.interface import BatchAgent
from objnav.agents.notes import Notebook
from objnav.benchmarks.tasks import Task
from objnav.serving.client import Client
from objnav.serving.wire.manifest import Function


@dataclass
class AgentLog:
    """What only the agent's process knows about an episode.

    It is filled during play, so it survives an error.
    """

    aids: set[str] = field(default_factory=set)  # `Aid` values; the server cannot see them all
    counters: Counter[str] = field(default_factory=Counter)  # such as tokens, and replies not understood
    transcript: list[dict[str, Any]] = field(default_factory=list)  # one entry of plain JSON per model call
    deviations: dict[str, Any] = field(default_factory=dict)  # what the agent made non-standard
    notebook: Notebook = field(default_factory=Notebook)  # which also knows the step
    late_error: str | None = None  # after the episode's end, so that it changes nothing
    on_aid: Callable[[str], None] | None = None  # is told of each aid at once, so that it survives a kill

    def note_aid(self, aid: str) -> None:
        if aid not in self.aids and self.on_aid:
            self.on_aid(aid)
        self.aids.add(aid)


class AgentRequest(NamedTuple):
    """The values of --agent, --agent-arg and --model."""

    agent: Any  # a text, a class or an instance
    settings: Mapping[str, Any]
    model: str | None
    limits_graph_rounds: bool = False  # see `runs.migrations.Legacy`


class Player(ABC):
    forms: ClassVar[tuple[str, ...]]  # the ways in which --agent names one
    # These three identify it in a run, which goes on only with a player that has the same.
    name: str
    kind: str
    details: dict[str, Any]
    namespaces: Sequence[Mapping[str, Any]] = ()  # its variables, in which a secret may be kept
    source: Path | None = None  # the file that defines it
    defaults: Mapping[str, Any] = {}  # the settings that it has without being given them
    batch_agent: BatchAgent | None = None  # if it can play several episodes at once

    @staticmethod
    @abstractmethod
    def resolve(request: AgentRequest) -> object:
        """Return the agent's name in a form that works from any folder, or None if it is of another kind.

        This runs in the evaluator, so it must not import the user's code.
        """

    @classmethod
    @abstractmethod
    def load(cls, request: AgentRequest) -> Player:
        """Load the agent that `resolve` returned. This runs in the agent's own process."""

    def check(self, functions: Sequence[Function], task: Task) -> None:  # noqa: B027
        """Raise `InputError` if the agent cannot play on a server with this manifest."""

    @abstractmethod
    def play(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        """Play the episode that `client` has just selected. The caller reads the metrics afterwards."""

    def model_revisions(self) -> Mapping[str, str]:
        """Return the revision of each pretrained model that is loaded so far, by name."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Release the agent's resources. No more episodes follow."""
