"""A graph as one more kind of agent."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any, Sequence

from objnav.agents.driver import Notes
from objnav.agents.interface import Briefing
from objnav.client.client import Client
from objnav.graphs.builtin import BUILT_IN
from objnav.graphs.format import Graph, read_graph
from objnav.graphs.model import Model
from objnav.graphs.node import Outputs, Playthrough, Watcher
from objnav.graphs.program import compile_graph
from objnav.graphs.runner import Runner
from objnav.tasks import Task
from objnav.wire.manifest import Function
from objnav.wire.messages import Aid

PROBE = "probe"
OBJECTNAV_PROBE = Path(__file__).with_name("objnav_hm3d.json")
VLN_PROBE = Path(__file__).with_name("vlnce.json")


def load_graph_agent(spec: str, *, model: str | None) -> GraphDriver:
    """`spec` is `probe` or a graph file's path. `model` defaults to $OBJNAV_MODEL."""
    paths = [OBJECTNAV_PROBE, VLN_PROBE] if spec == PROBE else [Path(spec).expanduser()]
    graphs = [read_graph(path) for path in paths]
    kinds = (BUILT_IN.get(node.type) for node in graphs[0].nodes.values())
    calls_model = any(kind and kind.calls_model for kind in kinds)
    name = PROBE if spec == PROBE else graphs[0].name
    # Stored runs hold the hash of the probe's files, whose max_tokens a reasoning model spends on thought.
    return GraphDriver(name, graphs, Model(model, limit_tokens=spec != PROBE) if calls_model else None)


class GraphDriver:
    def __init__(self, name: str, graphs: Sequence[Graph], model: Model | None) -> None:
        """`graphs` is one graph, or one for ObjectNav and one for VLN-CE."""
        self._name, self._graphs, self._model = name, graphs, model

    def identity(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "sha256": hashlib.sha256(b"".join(graph.source for graph in self._graphs)).hexdigest(),
            "model": self._model and self._model.name,
        }

    def check(self, functions: Sequence[Function], task: Task) -> None:
        """Raise InputError, listing the faults, unless the graph can run on a server with this manifest."""
        compile_graph(self._graph_for(task), functions)

    def play(self, client: Client, episode: Briefing, notes: Notes) -> None:
        self.run(client, episode.task, notes)

    def run(self, client: Client, task: Task, notes: Notes, watcher: Watcher | None = None) -> Outputs:
        """Play the seated episode, and give what reached each graphOut."""
        graph = self._graph_for(task)
        program = compile_graph(graph, client.functions())
        rounds = graph.step_budget or task.max_steps
        if rounds < task.max_steps:
            notes.deviations["step_budget"] = rounds
        if program.uses_world_pose:
            notes.aids.add(Aid.WORLD_POSE.value)
        play = Playthrough(client, notes, self._model, watcher)
        Runner(program, play).run(rounds)
        return play.results

    def _graph_for(self, task: Task) -> Graph:
        return self._graphs[-1 if task.is_vln else 0]
