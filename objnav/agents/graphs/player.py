"""The `Player` for graph agents."""

from __future__ import annotations

import dataclasses
import hashlib
import logging
import re
from pathlib import Path
from typing import Sequence

import msgspec

from objnav.agents.briefing import Briefing
from objnav.agents.graphs.builtin import BUILT_IN
from objnav.agents.graphs.format import Graph, read_graph
from objnav.agents.graphs.model import Model
from objnav.agents.graphs.node import Outputs, Playthrough, Watcher
from objnav.agents.graphs.program import compile_graph
from objnav.agents.graphs.runner import Runner
from objnav.agents.player import AgentLog, AgentRequest, Player
from objnav.benchmarks.tasks import Task
from objnav.core.errors import InputError
from objnav.serving.client import Client
from objnav.serving.wire.manifest import Function

log = logging.getLogger(__name__)

PROBE = "probe"
OBJECTNAV_PROBE = Path(__file__).with_name("objnav_hm3d.json")
VLN_PROBE = Path(__file__).with_name("vlnce.json")


class GraphPlayer(Player):
    forms = (PROBE, "FILE.json")
    kind = "graph"

    def __init__(self, spec: str, model: str | None = None, *, is_capped: bool = False) -> None:
        """`spec` is `probe` or the path of a graph file. `model` defaults to $OBJNAV_MODEL.

        If `is_capped` is true, the loop ends at the file's `step_budget`.
        """
        self._is_capped = is_capped
        paths = [OBJECTNAV_PROBE, VLN_PROBE] if spec == PROBE else [Path(spec)]
        self._graphs, self.source = [read_graph(path) for path in paths], paths[0]
        kinds = (BUILT_IN.get(node.type) for node in self._graphs[0].nodes.values())
        calls_model = any(kind and kind.calls_model for kind in kinds)
        # The probe's files cannot change, but a reasoning model spends their max_tokens on thought.
        self._model = Model(model, limit_tokens=spec != PROBE) if calls_model else None
        self.name = PROBE if spec == PROBE else self._graphs[0].name
        sha256 = hashlib.sha256(b"".join(graph.source for graph in self._graphs)).hexdigest()
        self.details = {"sha256": sha256, "model": self._model and self._model.name}

    @staticmethod
    def resolve(request: AgentRequest) -> str | None:
        agent = request.agent
        if not isinstance(agent, str) or not (agent == PROBE or agent.lower().endswith(".json")):
            return None
        if request.settings:
            raise InputError("--agent-arg is for class agents. Put a graph's settings in its file.")
        return agent if agent == PROBE else str(Path(agent).expanduser().absolute())

    @classmethod
    def load(cls, request: AgentRequest) -> Player:
        return cls(str(request.agent), request.model, is_capped=request.limits_graph_rounds)

    def check(self, functions: Sequence[Function], task: Task) -> None:
        graph = self._graph_for(task)
        compile_graph(graph, functions)
        if self.name != PROBE and (graph.step_budget or task.max_steps) < self._rounds(graph, task):
            log.warning(
                "As in AgentCanvas, the task's budget of %d steps overrides the graph's step_budget. For "
                "shorter episodes, add --max-steps.",
                task.max_steps,
            )

    def play(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        self.run(client, episode.task, agent_log)

    def run(self, client: Client, task: Task, agent_log: AgentLog, watcher: Watcher | None = None) -> Outputs:
        """Play the loaded episode, and return the value that reached each graphOut."""
        graph = self._graph_for(task)
        program = compile_graph(graph, client.functions())
        rounds = self._rounds(graph, task)
        if rounds < task.max_steps:
            agent_log.deviations["step_budget"] = rounds
        agent_log.aids |= program.aids
        play = Playthrough(client, agent_log, self._model, watcher)
        Runner(program, play).run(rounds)
        return play.results

    def _rounds(self, graph: Graph, task: Task) -> int:
        own = graph.step_budget or task.max_steps
        return own if self._is_capped else max(own, task.max_steps)

    def _graph_for(self, task: Task) -> Graph:
        """Return the graph to run.

        The probe has one graph for each kind of goal, and adapts it to the nodeset.
        """
        if len(self._graphs) == 1:
            return self._graphs[0]
        nodeset = task.definition.nodes
        fitting = [
            graph
            for graph in self._graphs
            if any(edge.source.port == nodeset.goal_port for edge in graph.edges)
        ]
        if not fitting:
            raise InputError(
                f"The probe has no graph for {task.definition.title}. Give --agent a graph file."
            )
        graph = fitting[0]
        nodes = {
            name: msgspec.structs.replace(node, type=re.sub("^env_[a-z]+__", f"{nodeset.name}__", node.type))
            for name, node in graph.nodes.items()
        }
        return dataclasses.replace(graph, nodes=nodes)
