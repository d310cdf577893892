"""The manifest: how a server describes its nodes. The field names are the wire's."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Iterable, Mapping


@dataclass(frozen=True)
class Port:
    name: str
    wire_type: str  # ANY, TEXT, BOOL, ACTION, POSE, IMAGE, DEPTH or METRICS
    description: str = ""
    optional: bool = False


def moves_agent(outputs: Iterable[Port]) -> bool:
    """Whether the node moves the agent.

    The manifest does not say, but only such a node can end the episode.
    """
    return any(port.name == "terminated" for port in outputs)


@dataclass(frozen=True)
class ConfigField:
    """A node's config field. AgentCanvas rejects any other key."""

    name: str
    field_type: str  # select, slider or text
    label: str
    default: Any = None
    min: float | None = None
    max: float | None = None
    step: float | None = None
    options: tuple[dict[str, str], ...] | None = None


@dataclass(frozen=True)
class Function:
    name: str  # in full: NODESET__NODE
    description: str
    input_ports: tuple[Port, ...]
    output_ports: tuple[Port, ...]
    config_fields: tuple[ConfigField, ...] = ()

    @property
    def moves(self) -> bool:
        return moves_agent(self.output_ports)

    def to_json(self) -> dict[str, Any]:
        value = dataclasses.asdict(self)
        fields = value.pop("config_fields")
        schema = {field["name"]: {"title": field["label"], "default": field["default"]} for field in fields}
        return {
            **value,
            "config_schema": {"type": "object", "properties": schema} if schema else {},
            "ui_config": {"config_fields": fields},
        }

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Function:
        return cls(
            value["name"],
            value["description"],
            tuple(Port(**port) for port in value["input_ports"]),
            tuple(Port(**port) for port in value["output_ports"]),
            tuple(ConfigField(**field) for field in value["ui_config"]["config_fields"]),
        )
