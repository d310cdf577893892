"""Loads an agent class with `reset` and `act`, and executes its decisions."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from pathlib import Path
from typing import Any, Mapping

from objnav.agents.briefing import Briefing
from objnav.agents.driver import EpisodeDriver
from objnav.agents.habitat_style import HabitatStyle, has_habitat_style
from objnav.agents.importing import BUILT_IN, agent_plugin, import_class
from objnav.agents.interface import Agent, BatchAgent, EpisodeResult
from objnav.agents.player import AgentLog, AgentRequest, Player
from objnav.core.errors import InputError
from objnav.core.extras import install_command
from objnav.core.storage import file_sha256
from objnav.serving.client import Client, Step


class ClassPlayer(Player):
    forms = (*BUILT_IN, "MODULE:CLASS", "FILE.py:CLASS")

    def __init__(self, agent: Agent, *, is_borrowed: bool = False) -> None:
        self._agent, self._is_borrowed = agent, is_borrowed
        self.namespaces = [getattr(agent, "__dict__", {}), getattr(agent.act, "__globals__", {})]
        if isinstance(agent, BatchAgent):
            self.batch_agent = agent
            self.namespaces = [*self.namespaces, getattr(agent.act_batch, "__globals__", {})]

    @staticmethod
    def resolve(request: AgentRequest) -> object:
        agent = request.agent
        if isinstance(agent, str) and agent not in BUILT_IN and not agent_plugin(agent):
            source, _, class_name = agent.rpartition(":")
            if not source or not class_name:
                return None
            if source.endswith(".py"):
                agent = f"{os.path.abspath(Path(source).expanduser())}:{class_name}"  # noqa: PTH100 (no "..")
        if request.model:
            raise InputError("--model applies only to graphs. For a class agent, use --agent-arg model=NAME.")
        return agent

    @classmethod
    def load(cls, request: AgentRequest) -> Player:
        try:
            return cls._load(request)
        except ModuleNotFoundError as error:
            if not (isinstance(request.agent, str) and request.agent in BUILT_IN):
                raise
            remedy = f"On Python 3.10 or newer, run: {install_command(request.agent)}"
            raise InputError(f"{error}. {remedy}") from error

    @classmethod
    def _load(cls, request: AgentRequest) -> Player:
        named = request.agent
        kind = import_class(named) if isinstance(named, str) else class_of(named)
        if not isinstance(kind, type) or not all(callable(getattr(kind, m, None)) for m in ("reset", "act")):
            raise InputError("It must be a class with the methods `reset` and `act`, or a BatchAgent.")
        sha256 = source_hash(kind)
        player = cls(named, is_borrowed=True) if is_instance(named) else cls(_instantiate(kind, request))
        player.name = named if isinstance(named, str) and named in BUILT_IN else kind.__qualname__
        player.details = {"module": kind.__module__, "class": kind.__qualname__}
        if built_in := next((each for each in BUILT_IN.values() if each.is_class(kind)), None):
            player.kind, player.details["version"] = "built-in", built_in.version
        else:
            player.kind, player.details["sha256"] = "class", sha256
        plugin = agent_plugin(named)
        if plugin:
            player.name = plugin.name
            player.details.update(package=plugin.package, version=plugin.version)
        player.source = source_file(kind)
        player.defaults = {} if is_instance(named) else _defaults_of(kind, request.settings)
        return player

    def play(self, client: Client, episode: Briefing, agent_log: AgentLog) -> None:
        agent = self._agent
        if has_habitat_style(agent):
            agent = HabitatStyle(agent)
        client.depth_units = getattr(agent, "depth_units", None)
        agent.reset(episode)
        driver = EpisodeDriver(client, episode, agent_log)
        step = driver.execute(agent.act(driver.observation))
        while not step.done:
            step = driver.execute(agent.act(driver.observation))
        tell_result(self._agent, episode, step, agent_log)

    def model_revisions(self) -> Mapping[str, str]:
        return self._agent.model_revisions() if hasattr(self._agent, "model_revisions") else {}

    def close(self) -> None:
        if not self._is_borrowed and hasattr(self._agent, "close"):
            self._agent.close()


def tell_result(agent: object, episode: Briefing, last: Step, agent_log: AgentLog) -> None:
    if not hasattr(agent, "finish"):  # a class need not inherit from `Agent`
        return
    result = EpisodeResult(
        scene=episode.scene,
        episode_id=episode.episode_id,
        metrics=dict(last.metrics or {}),
        steps=last.step_count,
        terminated=last.terminated,
        env=episode.env,
    )
    try:
        agent.finish(result)
    except Exception:
        agent_log.late_error = traceback.format_exc()


def is_instance(agent: object) -> bool:
    return not isinstance(agent, (str, type))


def class_of(agent: object) -> type:
    return agent if isinstance(agent, type) else type(agent)


def settings_of(instance: object) -> dict[str, Any]:
    """Return the instance's attributes that are named like the arguments of its __init__.

    An object such as a model is represented by its type.
    """
    arguments = inspect.signature(type(instance).__init__).parameters
    return {name: _describe(v) for name, v in getattr(instance, "__dict__", {}).items() if name in arguments}


def _defaults_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _describe(parameter.default)
        for name, parameter in inspect.signature(kind).parameters.items()
        if name not in given and parameter.default is not parameter.empty
    }


def _describe(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _describe(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_describe, value))
    is_plain = value is None or isinstance(value, (bool, int, float, str, Path))
    return value if is_plain else f"<{type(value).__qualname__}>"


def source_file(kind: type) -> Path | None:
    """Return the file that defines the class, or None if it was typed at a prompt."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def source_hash(kind: type) -> str | None:
    file = source_file(kind)
    return file_sha256(file) if file else None


def _instantiate(kind: type, request: AgentRequest) -> Any:
    try:
        inspect.signature(kind).bind(**request.settings)
    except TypeError as error:
        raise InputError(f"Its settings do not fit its __init__: {error}. Check --agent-arg.") from error
    return kind(**request.settings)
