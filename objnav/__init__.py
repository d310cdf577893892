"""A reproducible benchmark stack for Habitat ObjectNav and VLN-CE.

The names here are the public API, together with `objnav.plugins`. Each is imported on first use, so that a
server, the stager and `objnav --help` load only what they need.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from objnav.version import __version__ as __version__

if TYPE_CHECKING:
    from objnav.agents.briefing import Briefing as Briefing
    from objnav.agents.interface import Agent as Agent
    from objnav.agents.interface import BatchAgent as BatchAgent
    from objnav.agents.interface import EpisodeResult as EpisodeResult
    from objnav.agents.interface import TurnAndWalk as TurnAndWalk
    from objnav.agents.interface import Waypoint as Waypoint
    from objnav.agents.notes import Notes as Notes
    from objnav.agents.observation import Observation as Observation
    from objnav.analysis.reports.results import read_run as read_run
    from objnav.benchmarks.tasks.actions import Action as Action
    from objnav.benchmarks.tasks.goals import Goal as Goal
    from objnav.core.errors import ObjnavError as ObjnavError
    from objnav.running.evaluation.evaluator import evaluate as evaluate
    from objnav.running.loops.gym_env import NavigationEnv as NavigationEnv
    from objnav.running.loops.open_run import open_run as open_run
    from objnav.serving.client.client import Client as Client
    from objnav.serving.client.local import LocalServer as LocalServer

_HOMES = {
    "Action": "benchmarks.tasks.actions",
    "Agent": "agents.interface",
    "BatchAgent": "agents.interface",
    "Briefing": "agents.briefing",
    "Client": "serving.client.client",
    "EpisodeResult": "agents.interface",
    "Goal": "benchmarks.tasks.goals",
    "LocalServer": "serving.client.local",
    "NavigationEnv": "running.loops.gym_env",
    "Notes": "agents.notes",
    "ObjnavError": "core.errors",
    "Observation": "agents.observation",
    "TurnAndWalk": "agents.interface",
    "Waypoint": "agents.interface",
    "evaluate": "running.evaluation.evaluator",
    "open_run": "running.loops.open_run",
    "read_run": "analysis.reports.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'objnav' has no attribute {name!r}")
    return getattr(importlib.import_module(f"objnav.{_HOMES[name]}"), name)
