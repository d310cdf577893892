"""The nodes that a server runs, made from its manifest."""

from __future__ import annotations

from typing import Collection

from objnav.caveats import Aid
from objnav.errors import unknown_name
from objnav.graphs.format import NodeSpec
from objnav.graphs.node import Node, Outputs, Playthrough, Values
from objnav.tasks import SENSORS
from objnav.wire.manifest import Function, Port

TRIGGER = "trigger"


class EnvNode(Node):
    def __init__(self, spec: NodeSpec, function: Function, wired: Collection[str]) -> None:
        """`wired` are the outputs that an edge leaves."""
        super().__init__(spec)
        self.inputs, self.outputs = function.input_ports, function.output_ports
        self.verb = function.name.rpartition("__")[2]
        self.moves = function.moves
        self._config = {}
        if self.verb == "observe_egocentric" and not any(
            SENSORS[name].renders for name in SENSORS.keys() & wired
        ):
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
        """What an agent gains by this output, that the server cannot see it use."""
        if self.moves and port.name == "info":
            return Aid.WORLD_POSE
        return SENSORS[port.name].aid if port.name in SENSORS else None

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        sent = {name: value for name, value in inputs.items() if name != TRIGGER}
        outputs = play.client.call(self.spec.type, sent, self._config)
        if self.moves:
            play.is_over = outputs["terminated"] or outputs["truncated"]
            play.agent_log.notebook.step = outputs["info"]["step_count"]
        return outputs
