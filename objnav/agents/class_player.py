"""Finding a class with `reset` and `act`, and carrying out its decisions."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from pathlib import Path

from objnav.agents.builtin import BUILT_IN
from objnav.agents.habitat_style import HabitatStyle, has_habitat_style
from objnav.agents.interface import Agent, Briefing
from objnav.agents.pilot import Pilot
from objnav.agents.player import Notes, Player, Request
from objnav.client import Client
from objnav.errors import InputError, unknown_name
from objnav.storage import file_sha256


class ClassPlayer(Player):
    forms = (*BUILT_IN, "MODULE:CLASS", "FILE.py:CLASS")

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.namespaces = [getattr(agent, "__dict__", {}), getattr(agent.act, "__globals__", {})]

    @staticmethod
    def settle(request: Request) -> str | type | None:
        agent = request.agent
        if isinstance(agent, str) and agent not in BUILT_IN:
            source, _, class_name = agent.rpartition(":")
            if not source or not class_name:
                return None
            if source.endswith(".py"):
                agent = f"{Path(source).expanduser().absolute()}:{class_name}"
        if request.model:
            raise InputError("--model is for graphs. Give a class agent --agent-arg model=NAME.")
        return agent

    @classmethod
    def load(cls, request: Request) -> Player:
        named = request.agent
        kind = _import_class(named) if isinstance(named, str) else named
        if not isinstance(kind, type) or not all(callable(getattr(kind, m, None)) for m in ("reset", "act")):
            raise InputError("It must be a class with the methods `reset` and `act`.")
        try:
            inspect.signature(kind).bind(**request.settings)
        except TypeError as error:
            raise InputError(f"Its settings do not fit its __init__: {error}. Check --agent-arg.") from error
        details = {"module": kind.__module__, "class": kind.__qualname__, "sha256": source_hash(kind)}
        player = cls(kind(**request.settings))
        player.name, player.details = str(named) if named in BUILT_IN else kind.__qualname__, details
        player.kind = "built-in" if kind in BUILT_IN.values() else "class"
        return player

    def play(self, client: Client, episode: Briefing, notes: Notes) -> None:
        agent = self._agent
        if has_habitat_style(agent):
            agent = HabitatStyle(agent, client.status().get("instruction_tokens", ()))
        client.depth_units = getattr(agent, "depth_units", None)
        agent.reset(episode)
        pilot = Pilot(client, notes.aids)
        while not pilot.done:
            pilot.carry_out(agent.act(pilot.observation))


def source_hash(kind: type) -> str | None:
    """None for a class that was typed at a prompt."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return file_sha256(Path(file)) if file and Path(file).is_file() else None


def _import_class(spec: str) -> object:
    if spec in BUILT_IN:
        return BUILT_IN[spec]
    source, _, class_name = spec.rpartition(":")
    file = Path(source) if source.endswith(".py") else None
    if file:
        if not file.is_file():
            raise InputError(f"{file} is not a file. Check the path.")
        sys.path.insert(0, str(file.parent))  # as when it is run, so that it finds its neighbours
        source = file.stem
    try:
        module = importlib.import_module(source)
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. Install it, or run objnav from the folder that holds it.") from error
    if file and Path(getattr(module, "__file__", "")) != file:
        raise InputError(f"Another module is named {source}. Rename {file.name}.")
    try:
        return functools.reduce(getattr, class_name.split("."), module)
    except AttributeError:
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise unknown_name(f"class in {source}", class_name, classes) from None
