"""Runs the node calls of a request. Each numbered step runs at most once."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from starlette.exceptions import HTTPException

from objnav.core.errors import ConflictError, InputError, Range, unknown_name
from objnav.serving.http import inputs
from objnav.serving.server.agentcanvas.node import Node, Outputs, Values
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.images import encode_png

MAX_REPLY_PIXELS = 64_000_000  # of colour and depth together; one view at the highest resolution fits
_SEQUENCES = Range(1, 2**53, whole=True)


class Call(NamedTuple):
    node: Node
    inputs: Values
    config: Values
    views: int
    sequence: int | None
    placement: str | None

    @classmethod
    def parse(cls, nodeset: Nodeset, name: object, body: Values) -> Call:
        if not isinstance(name, str) or name not in nodeset.nodes:
            raise HTTPException(404, str(unknown_name("node", name, nodeset.nodes)))
        node, sequence, placement = nodeset.nodes[name], body.get("sequence"), body.get("placement")
        config = node.settled(inputs.mapping("config", body.get("config")))
        return cls(
            node,
            inputs.mapping("inputs", body.get("inputs")),
            config,
            node.views(config),
            None if sequence is None else inputs.number("sequence", sequence, _SEQUENCES),
            None if placement is None else inputs.text("placement", placement),
        )


def within_pixel_limit(simulator: Simulator, calls: Sequence[Call]) -> Iterator[Call]:
    """Yield each call, or raise `InputError` if the reply would have too many pixels.

    Pixels are counted again before each call, because a reset can enlarge the cameras.
    """
    rendered, views_left = 0, sum(call.views for call in calls)
    for call in calls:
        task = simulator.task
        per_view = task.rgb_width * task.rgb_height + task.depth_width * task.depth_height
        total = rendered + views_left * per_view
        if total > MAX_REPLY_PIXELS:
            raise InputError(
                f"This reply would hold {total:,} pixels of colour and depth, and the limit is "
                f"{MAX_REPLY_PIXELS:,}. Ask for fewer views in one request, or lower the cameras' "
                "resolution."
            )
        rendered += call.views * per_view
        views_left -= call.views
        yield call


class CallRunner:
    def __init__(self) -> None:
        self._last_step: tuple[str, Outputs] = ("", {})

    def run(self, simulator: Simulator, call: Call) -> Outputs:
        live = simulator.live
        if call.placement not in (None, live.token):
            raise ConflictError(
                "This call is for an episode that is no longer loaded: the server restarted, or another "
                "client loaded one. Select the episode again."
            )
        if call.sequence is None or not call.node.moves:
            return call.node.run(simulator, call.inputs, call.config)
        step = repr((call.node.name, [call.inputs.get(port.name) for port in call.node.inputs]))
        if call.sequence > live.sequence:
            self._last_step = (step, call.node.run(simulator, call.inputs, call.config))
            live.sequence = call.sequence
        elif call.sequence < live.sequence or step != self._last_step[0]:
            raise ConflictError(
                f"Sequence {call.sequence} was used for another step. The next is {live.sequence + 1}."
            )
        return self._last_step[1]


def with_png_images(node: Node, outputs: Outputs) -> Outputs:
    """Encode a node's outputs. In JSON, an IMAGE port is sent as a PNG."""
    images = [
        port.name for port in node.outputs if port.wire_type == "IMAGE" and outputs[port.name] is not None
    ]
    return {**outputs, **{name: encode_png(outputs[name]) for name in images}}
