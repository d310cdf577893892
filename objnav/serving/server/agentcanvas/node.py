"""A node: its description in the manifest, and the function behind it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Callable, Dict, Mapping

from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.manifest import ConfigField, Port, moves_agent

Values = Mapping[str, Any]
Outputs = Dict[str, Any]

TRIGGER = Port("trigger", "ANY", "Orders this node after another; the value is ignored", optional=True)


@dataclass(frozen=True)
class Node:
    name: str
    description: str
    run: Callable[[Simulator, Values, Values], Outputs]  # takes the inputs and the `settled` config
    outputs: tuple[Port, ...]
    inputs: tuple[Port, ...] = (TRIGGER,)
    config: tuple[ConfigField, ...] = ()
    resets: bool = False
    views: Callable[[Values], int] = lambda _config: 0  # how many it renders

    @cached_property
    def moves(self) -> bool:
        return moves_agent(self.outputs)

    def settled(self, config: Values) -> Values:
        """Return the config with defaults for missing or blank values. Unknown keys are ignored."""
        settled = {}
        for field in self.config:
            given = config.get(field.name)
            is_blank = given is None or (isinstance(given, str) and not given.strip())
            settled[field.name] = field.default if is_blank else given
        return settled


def select_field(name: str, label: str, *values: str) -> ConfigField:
    """Declare a config field with fixed choices. The first is the default."""
    options = tuple({"value": value, "label": value} for value in values)
    return ConfigField(name, "select", label, values[0], options=options)
