"""The nodes that a server runs, made from its manifest."""

from __future__ import annotations

from typing import Collection

from objnav.agents.graphs.format import NodeSpec
from objnav.agents.graphs.node import GraphNode, Outputs, Playthrough, Values
from objnav.benchmarks.tasks import EGOCENTRIC
from objnav.benchmarks.tasks.registry import sensors_of_nodeset
from objnav.core.errors import unknown_name
from objnav.core.labels import Aid
from objnav.serving.wire.manifest import Function, Port

TRIGGER = "trigger"


class EnvNode(GraphNode):
    def __init__(self, spec: NodeSpec, function: Function, wired: Collection[str]) -> None:
        """`wired` names the outputs that have an edge."""
        super().__init__(spec)
        self.inputs, self.outputs = function.input_ports, function.output_ports
        nodeset, _, self.verb = function.name.rpartition("__")
        self.moves = function.moves
        self._sensors = sensors_of_nodeset(nodeset)
        self._config = {}
        is_rendered = any(sensor.renders for name, sensor in self._sensors.items() if name in wired)
        if self.verb == EGOCENTRIC and not is_rendered:
            self._config["frames"] = "skip"
        for field in function.config_fields:
            value = spec.config.get(field.name)
            if value in (None, ""):
                continue
            choices = [option["value"] for option in field.options or ()]
            if choices and value not in choices:
                raise unknown_name(field.name, value, choices)
            self._config[field.name] = value

    def aid_in(self, port: Port) -> Aid | None:
        """Return the aid that this output gives the agent, if the server cannot detect its use."""
        if self.moves and port.name == "info":
            return Aid.WORLD_POSE
        return self._sensors[port.name].aid if port.name in self._sensors else None

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        sent = {name: value for name, value in inputs.items() if name != TRIGGER}
        outputs = play.client.call(self.spec.type, sent, self._config)
        if self.moves:
            play.is_over = outputs["terminated"] or outputs["truncated"]
            play.agent_log.notebook.step = outputs["info"]["step_count"]
        return outputs
