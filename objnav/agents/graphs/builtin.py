"""The nodes that run in the agent's process: model calls, text handling and sinks."""

from __future__ import annotations

import itertools
import json
import math
import re
from typing import Any, Sequence

import numpy as np

from objnav.agents.graphs.format import NodeSpec
from objnav.agents.graphs.model import Question
from objnav.agents.graphs.node import GraphNode, Outputs, Playthrough, Values
from objnav.core.errors import InputError, Range, unknown_name
from objnav.core.geometry import heading_of
from objnav.serving.wire.manifest import Port

_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}")
_WHOLE_WORDS = r"(?<![^\W_])(?<!\w-){}(?![^\W_])(?!-\w)"  # STOP is in neither unstoppable nor non-stop
_SINK_PORTS = {
    "imageViewer": Port("rgb", "IMAGE", optional=True),
    "textScroll": Port("text", "TEXT", optional=True),
    "actionLog": Port("action", "ANY", optional=True),
    "metrics": Port("metrics", "METRICS", optional=True),
}
_CAPTION_REQUEST = (
    "This is the view of a robot inside a building. In two sentences, name the kind of room, the furniture "
    "and doorways to the left, ahead and to the right, and whether the floor ahead is clear."
)


class Template:
    """Text with `{name}` fields. Other braces, as in an example of JSON, are left unchanged."""

    def __init__(self, text: str, fields: Sequence[str]) -> None:
        for name in _FIELD.findall(text):
            if name not in fields:
                raise unknown_name("template field", name, fields)
        self._text = text

    def fill(self, values: Values) -> str:
        return _FIELD.sub(lambda field: as_text(values.get(field[1])), self._text)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=lambda array: f"[array of shape {array.shape}]")


class ModelCall(GraphNode):
    outputs = (Port("response", "TEXT"),)
    calls_model = True

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self._system = spec.setting("system_prompt", str, "")
        self._temperature = spec.number("temperature", Range(0, 2))
        self._max_tokens = spec.number("max_tokens", Range(1, 1_000_000, whole=True))

    def _ask(self, prompt: str, inputs: Values, play: Playthrough) -> Outputs:
        names = [port.name for port in self.inputs if port.wire_type == "IMAGE" and port.name in inputs]
        for name in names:
            if not isinstance(inputs[name], np.ndarray) or inputs[name].dtype != np.uint8:
                raise InputError(f"{self.spec.id}.{name} needs an image. Wire an IMAGE output to it.")
        images = [inputs[name] for name in names]
        question = Question(prompt, self._system, images, self._temperature, self._max_tokens)
        return {"response": play.ask(self.spec, question)}


class LlmCall(ModelCall):
    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self.inputs = spec.ports("ports")
        fields = [port.name for port in self.inputs if port.wire_type != "IMAGE"]
        self._template = Template(spec.setting("template", str), fields)

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        return self._ask(self._template.fill(inputs), inputs, play)


class ImageAnalyze(ModelCall):
    inputs = (Port("image", "IMAGE"),)

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self._prompt = spec.setting("prompt", str, "") or _CAPTION_REQUEST

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        return self._ask(self._prompt, inputs, play)


class ObservationText(GraphNode):
    inputs = (
        Port("caption", "TEXT"),
        Port("pose", "POSE", optional=True),
        Port("gps", "ANY", optional=True),
        Port("compass", "ANY", optional=True),
    )
    outputs = (Port("observation", "TEXT"),)

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        lines = [f"View: {as_text(inputs['caption']).strip()}"]
        if "pose" in inputs:
            x, y, z = inputs["pose"]["position"]
            heading = round(math.degrees(heading_of(inputs["pose"]["orientation"])))
            lines.append(f"World pose: x {x:.2f}, y {y:.2f}, z {z:.2f}, heading {heading} degrees.")
        if "gps" in inputs:
            forward, right = inputs["gps"]
            along, across = _signed(forward, 2, "m", "ahead", "back"), _signed(right, 2, "m", "right", "left")
            lines.append(f"Position from the start: {along}, {across}.")
        if "compass" in inputs:
            turned = _signed(math.degrees(inputs["compass"]), 0, "degrees", "left", "right")
            lines.append(f"Heading from the start: {turned}.")
        return {"observation": "\n".join(lines)}


def _signed(value: float, digits: int, unit: str, positive: str, negative: str) -> str:
    return f"{abs(value):.{digits}f} {unit} {negative if round(value, digits) < 0 else positive}"


class TextParse(GraphNode):
    inputs = (Port("text", "TEXT"),)
    outputs = (Port("value", "TEXT"), Port("index", "ANY"))

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        for name, only in (("mode", "choice"), ("scan", "last_line_first")):
            given = spec.setting(name, str, only)
            if given != only:
                raise unknown_name(name, given, [only])
        self._choices = [choice.strip() for choice in spec.setting("choices", str).split(",")]
        spellings = [_spelling(choice) for choice in self._choices]
        if not all(spellings) or len({spelling.casefold() for spelling in spellings}) < len(spellings):
            raise InputError("choices must be different words separated by commas, such as STOP,FORWARD.")
        self._patterns = [_WHOLE_WORDS.format(spelling) for spelling in spellings]
        self._default = spec.setting("default", str, "").strip()
        if self._default and self._default not in self._choices:
            raise unknown_name("default", self._default, self._choices)

    def find(self, text: str) -> int | None:
        """Find the last choice in the last line that names one. A match with the same case is preferred."""
        for line, flags in itertools.product(reversed(text.splitlines()), (0, re.IGNORECASE)):
            found = [
                (match.end(), len(match[0]), index)  # so GO_UP beats the UP within it
                for index, pattern in enumerate(self._patterns)
                for match in re.finditer(pattern, line, flags)
            ]
            if found:
                return max(found)[2]
        return None

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        index = self.find(as_text(inputs["text"]))
        play.agent_log.counters["unparsed_replies"] += index is None
        if index is None:
            if not self._default:
                raise InputError(f"The reply names no choice of {self.spec.id}. Give that node a default.")
            index = self._choices.index(self._default)
        return {"value": self._choices[index], "index": index}


def _spelling(choice: str) -> str:
    """Build a pattern for a choice, so that LOOK_UP also matches LOOK UP."""
    return r"[\s_-]+".join(map(re.escape, choice.replace("_", " ").split()))


class HistoryLog(GraphNode):
    inputs = (Port("entry", "ANY"),)
    outputs = (Port("history", "TEXT"),)

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self._kept = spec.number("max_entries", Range(1, 100_000, whole=True)) or 20
        self._template = Template(spec.setting("template", str, "{step}. {entry}"), ["step", "entry"])

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        lines = play.histories[self.spec.id]
        lines.append(self._template.fill({"step": len(lines) + 1, "entry": inputs["entry"]}))
        return {"history": "\n".join(lines[-self._kept :])}


class Sink(GraphNode):
    """A node whose input a canvas displays. The runner discards the value."""

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        declared = (Port(port.name, port.wire_type, optional=True) for port in spec.ports("ports"))
        self.inputs = tuple(declared) or (_SINK_PORTS[spec.type],)


class GraphOut(GraphNode):
    inputs = (Port("value", "ANY"),)

    def __init__(self, spec: NodeSpec) -> None:
        super().__init__(spec)
        self._name = spec.setting("portName", str, spec.id)

    def run(self, inputs: Values, play: Playthrough) -> Outputs:
        play.results[self._name] = inputs["value"]
        return {}


BUILT_IN: dict[str, type[GraphNode]] = {
    "llmCall": LlmCall,
    "textParse": TextParse,
    "historyLog": HistoryLog,
    "basic_agent__image_analyze": ImageAnalyze,
    "basic_agent__obs_to_text": ObservationText,
    **dict.fromkeys(_SINK_PORTS, Sink),
    "graphOut": GraphOut,
    "note": GraphNode,
}
