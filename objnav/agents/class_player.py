"""Finding a class with `reset` and `act`, and carrying out its decisions."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from pathlib import Path
from typing import Any, Mapping

from objnav.agents.habitat_style import HabitatStyle, has_habitat_style
from objnav.agents.importing import BUILT_IN, import_class
from objnav.agents.interface import Agent, BatchAgent, Briefing, EpisodeResult
from objnav.agents.pilot import Pilot
from objnav.agents.player import AgentLog, Player, Request
from objnav.client import Client, Step
from objnav.errors import InputError
from objnav.extras import install_command
from objnav.storage import file_sha256


class ClassPlayer(Player):
    forms = (*BUILT_IN, "MODULE:CLASS", "FILE.py:CLASS")

    def __init__(self, agent: Agent, *, is_borrowed: bool = False) -> None:
        self._agent, self._is_borrowed = agent, is_borrowed
        self.namespaces = [getattr(agent, "__dict__", {}), getattr(agent.act, "__globals__", {})]
        if isinstance(agent, BatchAgent):
            self.batch_agent = agent
            self.namespaces = [*self.namespaces, getattr(agent.act_batch, "__globals__", {})]

    @staticmethod
    def settle(request: Request) -> object:
        agent = request.agent
        if isinstance(agent, str) and agent not in BUILT_IN:
            source, _, class_name = agent.rpartition(":")
            if not source or not class_name:
                return None
            if source.endswith(".py"):
                agent = f"{os.path.abspath(Path(source).expanduser())}:{class_name}"  # noqa: PTH100 (no "..")
        if request.model:
            raise InputError("--model is for graphs. Give a class agent --agent-arg model=NAME.")
        return agent

    @classmethod
    def load(cls, request: Request) -> Player:
        try:
            return cls._load(request)
        except ModuleNotFoundError as error:
            if not (isinstance(request.agent, str) and request.agent in BUILT_IN):
                raise
            remedy = f"On Python 3.10 or newer, run: {install_command(request.agent)}"
            raise InputError(f"{error}. {remedy}") from error

    @classmethod
    def _load(cls, request: Request) -> Player:
        named = request.agent
        kind = import_class(named) if isinstance(named, str) else class_of(named)
        if not isinstance(kind, type) or not all(callable(getattr(kind, m, None)) for m in ("reset", "act")):
            raise InputError("It must be a class with the methods `reset` and `act`, or a BatchAgent.")
        sha256 = source_hash(kind)
        player = cls(named, is_borrowed=True) if is_instance(named) else cls(_made(kind, request))
        player.name = named if isinstance(named, str) and named in BUILT_IN else kind.__qualname__
        player.details = {"module": kind.__module__, "class": kind.__qualname__}
        if built_in := next((each for each in BUILT_IN.values() if each.is_class(kind)), None):
            player.kind, player.details["version"] = "built-in", built_in.version
        else:
            player.kind, player.details["sha256"] = "class", sha256
        player.source = source_file(kind)
        player.defaults = {} if is_instance(named) else _defaults_of(kind, request.settings)
        return player

    def play(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        agent = self._agent
        if has_habitat_style(agent):
            agent = HabitatStyle(agent, client.status().get("instruction_tokens", ()))
        client.depth_units = getattr(agent, "depth_units", None)
        agent.reset(episode)
        pilot = Pilot(client, episode, agent_log)
        while not (step := pilot.carry_out(agent.act(pilot.observation))).done:
            pass
        tell_result(self._agent, episode, step, agent_log)

    def model_revisions(self) -> Mapping[str, str]:
        return self._agent.model_revisions() if hasattr(self._agent, "model_revisions") else {}

    def close(self) -> None:
        if not self._is_borrowed:
            _call_if_it_has(self._agent, "close")


def tell_result(agent: object, episode: Briefing, last: Step, agent_log: AgentLog) -> None:
    key, metrics = (episode.scene, episode.episode_id), dict(last.metrics or {})
    result = EpisodeResult(*key, metrics, last.step_count, last.terminated, episode.env)
    try:
        _call_if_it_has(agent, "finish", result)
    except Exception:
        agent_log.late_error = traceback.format_exc()


def is_instance(agent: object) -> bool:
    return not isinstance(agent, (str, type))


def class_of(agent: object) -> type:
    return agent if isinstance(agent, type) else type(agent)


def settings_of(instance: object) -> dict[str, Any]:
    """The attributes that are named like the arguments of its __init__. A model is known by its type."""
    arguments = inspect.signature(type(instance).__init__).parameters
    return {name: _described(v) for name, v in getattr(instance, "__dict__", {}).items() if name in arguments}


def _defaults_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _described(parameter.default)
        for name, parameter in inspect.signature(kind).parameters.items()
        if name not in given and parameter.default is not parameter.empty
    }


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _described(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_described, value))
    is_plain = value is None or isinstance(value, (bool, int, float, str, Path))
    return value if is_plain else f"<{type(value).__qualname__}>"


def source_file(kind: type) -> Path | None:
    """None for a class that was typed at a prompt."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def source_hash(kind: type) -> str | None:
    file = source_file(kind)
    return file_sha256(file) if file else None


def _made(kind: type, request: Request) -> Any:
    try:
        inspect.signature(kind).bind(**request.settings)
    except TypeError as error:
        raise InputError(f"Its settings do not fit its __init__: {error}. Check --agent-arg.") from error
    return kind(**request.settings)


def _call_if_it_has(agent: object, name: str, *arguments: object) -> None:
    """A class need not inherit from `Agent`, and may use the name for something else."""
    method: Any = getattr(agent, name, None)
    try:
        inspect.signature(method).bind(*arguments)
    except (TypeError, ValueError):
        return
    method(*arguments)
