"""The `iterIn` and `iterOut` nodes, which begin and end a graph's loop."""

from __future__ import annotations

from objnav.agents.graphs.format import NodeSpec
from objnav.agents.graphs.node import GraphNode, Outputs, Playthrough, Values
from objnav.serving.wire.manifest import Port

STOP, CARRIED, FIXED = "stop", "iterout_", "init_"


class LoopEnd(GraphNode):
    outputs = (Port("final_stop", "BOOL"),)

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self.carried = spec.ports("ports")
        self.inputs = (*self.carried, Port(STOP, "BOOL", optional=True))

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        return {"final_stop": True}


class LoopStart(GraphNode):
    """Each handle is both an input, read before the loop, and an output."""

    def __init__(self, spec: NodeSpec, end: LoopEnd) -> None:
        super().__init__(spec)
        self.inputs = self.outputs = (
            *spec.ports("initPorts", FIXED),
            *(Port(CARRIED + p.name, p.wire_type, optional=True) for p in end.carried),
        )

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        return dict(inputs)
