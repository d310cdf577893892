"""Finding a class with `reset` and `act`, and carrying out its decisions."""

from __future__ import annotations

import functools
import importlib
import inspect
import math
import sys
from pathlib import Path

from objnav.agents.builtin import BUILT_IN
from objnav.agents.interface import Agent, Briefing, Decision, TurnAndWalk, Waypoint
from objnav.agents.observation import Observation, sense_without_rendering
from objnav.agents.player import Notes, Player, Request
from objnav.client import Client, Step
from objnav.errors import InputError, unknown_name
from objnav.geometry import ahead
from objnav.storage import file_sha256

MAX_IDLE_DECISIONS = 100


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
        client.depth_units = getattr(self._agent, "depth_units", None)
        self._agent.reset(episode)
        step: Step | None = None
        idle = 0
        while step is None or not step.done:
            observation = Observation(client, step, notes.aids)
            decision = self._agent.act(observation)
            # An agent that looked will look again, so its next view comes with the step.
            step = _carry_out(client, decision, observe=observation._expire())
            idle = 0 if step.step_count > observation.step_count else idle + 1
            if idle == MAX_IDLE_DECISIONS:
                raise InputError(
                    f"The agent gave {idle} waypoints in a row that it had reached or could not reach. "
                    "When `step_count` stops growing, choose another or answer STOP."
                )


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


def _carry_out(client: Client, decision: Decision, *, observe: bool) -> Step:
    if isinstance(decision, TurnAndWalk):
        return client.step_hightolow(decision.angle, decision.distance, observe=observe)
    if not isinstance(decision, Waypoint):
        return client.step(decision, observe=observe)
    point = [float(value) for value in decision.point]
    if len(point) == 2:
        point = list(_world_point(client, *point))
    return client.step_pose(
        point, goal_radius=decision.radius, max_nav_steps=decision.max_steps, observe=observe
    )


def _world_point(client: Client, forward: float, right: float) -> tuple[float, float, float]:
    """The point at these gps coordinates, on the agent's floor."""
    now = sense_without_rendering(client)
    start_heading = now["pose"].heading - now["compass"]
    abreast = ahead(now["pose"].position, start_heading, forward - now["gps"][0])
    return ahead(abreast, start_heading - math.pi / 2, right - now["gps"][1])
