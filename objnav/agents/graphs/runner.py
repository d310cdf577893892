"""Running a program for one episode."""

from __future__ import annotations

import contextlib
from typing import Iterable

from objnav.agents.graphs.format import Handle
from objnav.agents.graphs.loop import CARRIED, STOP
from objnav.agents.graphs.node import GraphNode, Outputs, Playthrough
from objnav.agents.graphs.program import Program
from objnav.core.errors import InputError


class Runner:
    def __init__(self, program: Program, play: Playthrough) -> None:
        self._program, self._play = program, play
        self._outputs: dict[str, Outputs] = {}  # the latest of each node

    def run(self, rounds: int) -> None:
        program = self._program
        self._run_all([*program.before, program.start])
        try:
            self._loop(rounds)
        except Exception:
            # The loop's failure is the one to report, and a failed agent must not move again.
            with contextlib.suppress(Exception):
                self._finish(node for node in program.after if not node.moves)
            raise
        self._finish(program.after)

    def _loop(self, rounds: int) -> None:
        start, end = self._program.start, self._program.end
        stops = self._program.sources.get(Handle(end.spec.id, STOP), ())
        while self._play.round_number < rounds and not self._play.is_over:
            self._play.round_number += 1
            self._run_all(self._program.body)
            if any(self._outputs[stop.node].get(stop.port) for stop in stops):
                return
            received = self._inputs(end)
            self._outputs[start.spec.id].update(
                {CARRIED + port.name: received[port.name] for port in end.carried if port.name in received}
            )

    def _finish(self, nodes: Iterable[GraphNode]) -> None:
        self._outputs[self._program.end.spec.id] = self._program.end.run({}, self._play)
        # A loop that ended in its first round may have left some values unmade.
        self._run_all(node for node in nodes if not self._missing(node, self._inputs(node)))

    def _run_all(self, nodes: Iterable[GraphNode]) -> None:
        for node in nodes:
            if self._play.watcher:
                self._play.watcher.before_node()
            inputs = self._inputs(node)
            missing = self._missing(node, inputs)
            if missing:
                raise InputError(
                    f"{node.spec.id}.{missing[0]} received no value. Check the node that feeds it."
                )
            self._outputs[node.spec.id] = node.run(inputs, self._play)

    def _inputs(self, node: GraphNode) -> Outputs:
        return {
            port.name: value
            for port in node.inputs
            for source in self._program.sources.get(Handle(node.spec.id, port.name), ())
            if (value := self._outputs.get(source.node, {}).get(source.port)) is not None
        }

    @staticmethod
    def _missing(node: GraphNode, inputs: Outputs) -> list[str]:
        return [port.name for port in node.inputs if not port.optional and port.name not in inputs]
