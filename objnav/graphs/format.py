"""Reading a graph file. Keys that only a canvas needs, such as `position`, are ignored."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, NamedTuple

from objnav.errors import DataError, InputError
from objnav.tasks.settings import MAX_STEP_BUDGET
from objnav.wire.manifest import Port

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20
_REQUIRED: Any = object()


class Fields:
    """A JSON object whose values are checked as they are read. Null counts as absent."""

    def __init__(self, values: object, where: str = "") -> None:
        if not isinstance(values, dict):
            raise InputError(f"{where or 'a graph'} must be an object, not {values!r:.60}.")
        self.values: Mapping[str, Any] = values
        self._prefix = f"{where}." if where else ""

    def text(self, name: str, default: str = _REQUIRED) -> str:
        return str(self._read(name, default, (str,), "text"))

    def flag(self, name: str, default: bool) -> bool:
        return bool(self._read(name, default, (bool,), "true or false"))

    def number(self, name: str, low: float, high: float, *, whole: bool = False) -> Any:
        """None when absent."""
        wanted = f"a {'whole ' if whole else ''}number from {low} to {high}"
        value = self._read(name, None, (int, float), wanted)
        if value is not None and (not low <= value <= high or (whole and value % 1)):
            raise self._wrong(name, wanted)
        return int(value) if whole and value is not None else value

    def object(self, name: str) -> Fields:
        return Fields(self._read(name, {}, (dict,), "an object"), name)

    def objects(self, name: str, default: list[Any] = _REQUIRED) -> list[Fields]:
        listed = self._read(name, default, (list,), "a list")
        return [Fields(item, f"{self._prefix}{name}[{i}]") for i, item in enumerate(listed)]

    def ports(self, name: str) -> tuple[Port, ...]:
        return tuple(
            Port(port.text("name"), port.text("wire_type", "ANY"), optional=not port.flag("required", True))
            for port in self.objects(name, [])
        )

    def _read(self, name: str, default: Any, kinds: tuple[type, ...], wanted: str) -> Any:
        value = self.values.get(name)
        if value is None and default is not _REQUIRED:
            return default
        if type(value) not in kinds:
            raise self._wrong(name, wanted)
        return value

    def _wrong(self, name: str, wanted: str) -> InputError:
        found = f"not {self.values[name]!r:.60}" if name in self.values else "but it is missing"
        return InputError(f"{self._prefix}{name} must be {wanted}, {found}.")


class NodeSpec(NamedTuple):
    id: str
    type: str
    label: str
    config: Fields


class Handle(NamedTuple):
    node: str
    port: str

    def __str__(self) -> str:
        return f"{self.node}.{self.port}"


class Edge(NamedTuple):
    source: Handle
    target: Handle


@dataclass(frozen=True)
class Graph:
    name: str
    step_budget: int | None  # rounds of the loop; None takes the task's step budget
    nodes: Mapping[str, NodeSpec]
    edges: tuple[Edge, ...]
    source: bytes  # the file as it was read


def read_graph(path: Path) -> Graph:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DataError(f"Cannot read the graph {path}: {error.strerror}. Check its path.") from error
    if len(source) > MAX_FILE_BYTES:
        raise DataError(f"{path} is larger than a graph may be ({MAX_FILE_BYTES:,} bytes). Is it a graph?")
    try:
        return _parse(Fields(json.loads(source)), path.stem, source)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
    except InputError as error:
        raise DataError(f"{path} is not a usable graph: {error} docs/graphs.md has the format.") from error


def _parse(document: Fields, default_name: str, source: bytes) -> Graph:
    version = document.number("format_version", 1, 1_000_000, whole=True) or FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise InputError(f"it has format {version}, and this objnav reads {FORMAT_VERSION}. Upgrade objnav.")
    nodes: dict[str, NodeSpec] = {}
    for node in document.objects("nodes"):
        name = node.text("id")
        if name in nodes:
            raise InputError(f"two nodes have the id {name!r}. Rename one.")
        nodes[name] = NodeSpec(name, node.text("type"), node.text("label", name), node.object("config"))
    edges = tuple(
        Edge(*(Handle(edge.text(end), edge.text(f"{end}Handle")) for end in ("source", "target")))
        for edge in document.objects("edges")
    )
    budget = document.number("step_budget", 1, MAX_STEP_BUDGET, whole=True)
    return Graph(document.text("name", "") or default_name, budget, nodes, edges, source)
