"""Checking a graph against a server's manifest, and putting its nodes in order."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from objnav.agents.graphs.builtin import BUILT_IN
from objnav.agents.graphs.env import TRIGGER, EnvNode
from objnav.agents.graphs.format import Edge, Graph, Handle, NodeSpec
from objnav.agents.graphs.loop import STOP, LoopEnd, LoopStart
from objnav.agents.graphs.node import GraphNode
from objnav.core.errors import InputError, unknown_name
from objnav.serving.wire.manifest import Function, Port

_MAX_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Program:
    """A validated graph. The nodes of each part are sorted in the order of their edges."""

    before: Sequence[GraphNode]
    start: LoopStart
    body: Sequence[GraphNode]
    end: LoopEnd
    after: Sequence[GraphNode]
    sources: Mapping[Handle, Sequence[Handle]]  # what feeds each input
    aids: set[str]  # that can steer the agent


def compile_graph(graph: Graph, functions: Sequence[Function]) -> Program:
    """Validate and sort a graph. Raises one `InputError` that lists all its problems."""
    return _Compiler(graph, {function.name: function for function in functions}).compile()


class _Compiler:
    def __init__(self, graph: Graph, functions: Mapping[str, Function]) -> None:
        self._graph, self._functions = graph, functions
        self._problems: list[str] = []
        self._nodes: dict[str, GraphNode] = {}
        self._sources: dict[Handle, list[Handle]] = defaultdict(list)
        self._aids: set[str] = set()

    def compile(self) -> Program:
        start, end = self._make_nodes()
        for edge in self._graph.edges:
            with self._noting(f"Edge {edge.source} -> {edge.target}"):
                self._connect(edge, end)
        self._refuse_if_faulty()  # a broken node or edge would only show up again as missing inputs
        for node in self._nodes.values():
            for port in node.inputs:
                with self._noting(f"Input {node.spec.id}.{port.name}"):
                    self._check_input(node, port, start)
        before, body, after = self._parts(start, end)
        for node in (*body, *after):
            if isinstance(node, EnvNode) and node.verb == "reset":
                self._problems.append(
                    f"Node {node.spec.id}: a reset would wipe a finished episode. Put it before the loop."
                )
        self._refuse_if_faulty()
        return Program(before, start, body, end, after, dict(self._sources), self._aids)

    def _make_nodes(self) -> tuple[LoopStart, LoopEnd]:
        specs = self._graph.nodes.values()
        starts, ends = ([spec for spec in specs if spec.type == kind] for kind in ("iterIn", "iterOut"))
        for spec in specs:
            if spec.type not in ("iterIn", "iterOut"):
                with self._noting(f"Node {spec.id}"):
                    self._nodes[spec.id] = self._make_node(spec)
        with self._noting("The loop"):
            if len(starts) != 1 or len(ends) != 1:
                raise InputError(f"it needs one iterIn and one iterOut, not {len(starts)} and {len(ends)}.")
            for spec, other in ((starts[0], ends[0]), (ends[0], starts[0])):
                if spec.setting("pairedWith", str, other.id) != other.id:
                    raise InputError(f"pairedWith of {spec.id} must be {other.id!r}.")
            end = self._nodes[ends[0].id] = LoopEnd(ends[0])
            start = self._nodes[starts[0].id] = LoopStart(starts[0], end)
            return start, end
        raise self._refusal()

    def _make_node(self, spec: NodeSpec) -> GraphNode:
        if spec.type in BUILT_IN:
            return BUILT_IN[spec.type](spec)
        if spec.type in self._functions:
            wired = {edge.source.port for edge in self._graph.edges if edge.source.node == spec.id}
            return EnvNode(spec, self._functions[spec.type], wired)
        raise unknown_name("node type", spec.type, [*self._functions, *BUILT_IN, "iterIn", "iterOut"])

    def _connect(self, edge: Edge, end: LoopEnd) -> None:
        for handle in edge:
            if handle.node not in self._graph.nodes:
                raise unknown_name("node", handle.node, self._graph.nodes)
        source, target = self._nodes.get(edge.source.node), self._nodes.get(edge.target.node)
        if source is None or target is None:
            return  # already reported
        given = _port("output", edge.source, source.outputs)
        taken = _port("input", edge.target, target.inputs)
        if given.wire_type != taken.wire_type and "ANY" not in (given.wire_type, taken.wire_type):
            raise InputError(f"it gives {given.wire_type} to an input that takes {taken.wire_type}.")
        is_trigger = isinstance(target, EnvNode) and taken.name == TRIGGER
        if self._sources[edge.target] and not (is_trigger or edge.target == (end.spec.id, STOP)):
            raise InputError(f"{self._sources[edge.target][0]} feeds that input already. Remove one edge.")
        self._sources[edge.target].append(edge.source)
        # A trigger's value is dropped, and what enters a node without outputs cannot steer the agent.
        can_steer = target.outputs and not is_trigger
        if can_steer and isinstance(source, EnvNode) and (aid := source.aid_in(given)):
            self._aids.add(aid.value)

    def _check_input(self, node: GraphNode, port: Port, start: LoopStart) -> None:
        if port.optional:
            return
        sources = self._sources[Handle(node.spec.id, port.name)]
        if not sources:
            raise InputError("it is required, and no edge leads to it.")
        if sources[0].node == start.spec.id and not self._sources[sources[0]]:
            raise InputError(
                f"it is required, and {sources[0]} is absent in the first round. Give that port a value "
                "before the loop."
            )

    def _parts(
        self, start: LoopStart, end: LoopEnd
    ) -> tuple[list[GraphNode], list[GraphNode], list[GraphNode]]:
        import graphlib  # which Python 3.8 lacks, where class agents still run

        feeders: dict[str, list[str]] = {name: [] for name in self._graph.nodes}
        for edge in self._graph.edges:
            feeders[edge.target.node].append(edge.source.node)
        try:
            order = list(graphlib.TopologicalSorter(feeders).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(error.args[1])
            self._problems.append(f"Cycle {cycle}: only iterOut's ports may carry a value to the next round.")
            raise self._refusal() from None
        looped, late = {start.spec.id}, {end.spec.id}
        for name in order:
            for reached in (looped, late):
                if not reached.isdisjoint(feeders[name]):
                    reached.add(name)
        if end.spec.id not in looped:
            self._problems.append(f"The loop: no edges lead from {start.spec.id} to {end.spec.id}.")
        inner = [name for name in order if name not in (start.spec.id, end.spec.id)]
        return (
            [self._nodes[name] for name in inner if name not in looped and name not in late],
            [self._nodes[name] for name in inner if name in looped and name not in late],
            [self._nodes[name] for name in inner if name in late],
        )

    @contextlib.contextmanager
    def _noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._problems.append(f"{where}: {error}")
            if len(self._problems) == _MAX_PROBLEMS_SHOWN:
                raise self._refusal() from None

    def _refuse_if_faulty(self) -> None:
        if self._problems:
            raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError("\n  ".join([f"The graph {self._graph.name!r} cannot run:", *self._problems]))


def _port(kind: str, handle: Handle, ports: Sequence[Port]) -> Port:
    if not ports:
        raise InputError(f"{handle.node} has no {kind}s.")
    for port in ports:
        if port.name == handle.port:
            return port
    raise unknown_name(kind, handle.port, [port.name for port in ports])
