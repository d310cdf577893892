"""The base class of graph nodes, and the episode state that they can use."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Dict, Mapping, Protocol

from objnav.agents.graphs.answer import Fault, ParsedAnswer
from objnav.agents.graphs.format import NodeSpec
from objnav.agents.graphs.model import Model, ModelError, Question
from objnav.agents.player import AgentLog
from objnav.core.errors import InputError
from objnav.serving.client import Client
from objnav.serving.wire.manifest import Port

Values = Mapping[str, Any]
Outputs = Dict[str, Any]

TRIES = 3  # for a usable reply
_LIMIT_GROWTH = 4  # of max_tokens, after a reply that was cut off


class Watcher(Protocol):
    """Follows a graph as it runs. It may block to pause the graph, or raise to end it."""

    def before_node(self) -> None: ...

    def on_text(self, round_number: int, label: str, piece: str) -> None:
        """Receive a piece of a model's reply as it arrives."""


@dataclass
class Playthrough:
    """All the state of one episode. Nodes hold no state, so nothing can leak into the next episode."""

    client: Client
    agent_log: AgentLog
    model: Model | None
    watcher: Watcher | None = None
    round_number: int = 0  # from 1 in the loop
    is_over: bool = False
    histories: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))  # by node
    results: Outputs = field(default_factory=dict)  # what reached each graphOut

    def ask(self, node: NodeSpec, question: Question) -> str:
        """Return the model's whole reply. An empty, refused or truncated reply never reaches the graph."""
        if self.model is None:
            raise InputError(f"{node.id} calls a model, and this graph was given none.")
        for _ in range(TRIES):
            answer = self._ask_once(self.model, node, question)
            if answer.fault is None:
                return answer.reply
            fault = answer.fault
            self.agent_log.counters["unusable_replies"] += 1
            if self.watcher:
                self.watcher.on_text(self.round_number, node.label, f"\n[This reply was {fault.value}.]\n")
            if fault is Fault.CUT_OFF and question.max_tokens:
                question = dataclasses.replace(question, max_tokens=question.max_tokens * _LIMIT_GROWTH)
        raise ModelError(
            f"{self.model.name} gave {node.id} no usable reply in {TRIES} tries. "
            f"The last was {fault.value}. {fault.remedy}"
        )

    def _ask_once(self, model: Model, node: NodeSpec, question: Question) -> ParsedAnswer:
        entry: dict[str, Any] = {
            "round": self.round_number,
            "step": self.agent_log.notebook.step,
            "node": node.id,
            "system": question.system,
            "prompt": question.prompt,
            "images": [
                {"width": image.shape[1], "height": image.shape[0], "sha256": _sha256(image.tobytes())}
                for image in question.images
            ],
            "reply": None,
        }
        self.agent_log.transcript.append(entry)  # first, so that a call that fails is on record too
        on_text = (
            functools.partial(self.watcher.on_text, self.round_number, node.label) if self.watcher else None
        )
        answer = model.ask(question, on_text)
        entry.update(dataclasses.asdict(answer))
        self.agent_log.counters.update(
            model_calls=1,
            prompt_tokens=answer.prompt_tokens or 0,
            completion_tokens=answer.completion_tokens or 0,
        )
        return answer


class GraphNode:
    """The base class of nodes, and the `note` node, which does nothing. Subclasses validate their config."""

    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    calls_model = False
    moves = False

    def __init__(self, spec: NodeSpec) -> None:
        self.spec = spec

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        """Run the node. `inputs` has every required port, and each optional port that has a value."""
        return {}


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
