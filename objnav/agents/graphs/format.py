"""Reads a graph file. Nulls are ignored, as are keys that only a canvas needs, such as `position`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, List, Mapping, NamedTuple

import msgspec

from objnav.benchmarks.tasks.settings import STEP_BUDGETS
from objnav.core.errors import DataError, InputError, Range
from objnav.serving.wire.manifest import Port

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20


class PortSpec(msgspec.Struct):
    name: str
    wire_type: str = "ANY"
    required: bool = True


class NodeSpec(msgspec.Struct):
    id: str
    type: str
    label: str = ""
    config: dict[str, Any] = msgspec.field(default_factory=dict)

    def setting(self, name: str, shape: Any, default: Any = None) -> Any:
        try:
            return msgspec.convert(self.config.get(name, default), shape)
        except msgspec.ValidationError as error:
            raise InputError(f"config.{name} is wrong or missing: {error}.") from error

    def number(self, name: str, allowed: Range) -> Any:
        return allowed.validate_optional(f"config.{name}", self.config.get(name))

    def ports(self, name: str, prefix: str = "") -> tuple[Port, ...]:
        listed = self.setting(name, List[PortSpec], [])
        return tuple(Port(prefix + port.name, port.wire_type, optional=not port.required) for port in listed)


class _StoredEdge(msgspec.Struct, rename="camel"):
    source: str
    source_handle: str
    target: str
    target_handle: str


class _StoredGraph(msgspec.Struct):
    nodes: list[NodeSpec]
    edges: list[_StoredEdge]
    name: str = ""
    step_budget: int | float | None = None


class _Versioned(msgspec.Struct):
    format_version: int | float = FORMAT_VERSION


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
    step_budget: int | None  # rounds of the loop, where that is more than the task's step budget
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
        document = json.loads(
            source, object_hook=lambda fields: {k: v for k, v in fields.items() if v is not None}
        )
        return _parse(document, path.stem, source)
    except (InputError, msgspec.ValidationError) as error:
        reason = str(error).rstrip(".")
        raise DataError(
            f"{path} is not a usable graph: {reason}. docs/reference/graphs.md describes the format."
        ) from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error


def _parse(document: Any, default_name: str, source: bytes) -> Graph:
    version = msgspec.convert(document, _Versioned).format_version
    if Range(1, 1_000_000, whole=True).validate("format_version", version) > FORMAT_VERSION:
        raise InputError(f"it has format {version}, and this objnav reads {FORMAT_VERSION}. Upgrade objnav.")
    stored = msgspec.convert(document, _StoredGraph)
    nodes: dict[str, NodeSpec] = {}
    for node in stored.nodes:
        node.label = node.label or node.id
        if nodes.setdefault(node.id, node) is not node:
            raise InputError(f"two nodes have the id {node.id!r}. Rename one.")
    edges = (Edge(Handle(e.source, e.source_handle), Handle(e.target, e.target_handle)) for e in stored.edges)
    budget = STEP_BUDGETS.validate_optional("step_budget", stored.step_budget)
    return Graph(stored.name or default_name, budget, nodes, tuple(edges), source)
