"""A reproducible benchmark stack for Habitat ObjectNav and VLN-CE.

The names here are the whole public API. Each is imported on first use, so that a server, the stager and
`objnav --help` load only what they need.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from objnav.version import __version__ as __version__

if TYPE_CHECKING:
    from objnav.agents.interface import Agent as Agent
    from objnav.agents.interface import BatchAgent as BatchAgent
    from objnav.agents.interface import Briefing as Briefing
    from objnav.agents.interface import EpisodeResult as EpisodeResult
    from objnav.agents.interface import TurnAndWalk as TurnAndWalk
    from objnav.agents.interface import Waypoint as Waypoint
    from objnav.agents.notes import Notes as Notes
    from objnav.agents.observation import Observation as Observation
    from objnav.client.client import Client as Client
    from objnav.client.local import LocalServer as LocalServer
    from objnav.errors import ObjnavError as ObjnavError
    from objnav.evaluation.evaluator import evaluate as evaluate
    from objnav.loops.gym_env import NavigationEnv as NavigationEnv
    from objnav.loops.open_run import open_run as open_run
    from objnav.reports.results import read_run as read_run
    from objnav.tasks.settings import Action as Action

_HOMES = {
    "Action": "tasks.settings",
    "Agent": "agents.interface",
    "BatchAgent": "agents.interface",
    "Briefing": "agents.interface",
    "Client": "client.client",
    "EpisodeResult": "agents.interface",
    "LocalServer": "client.local",
    "NavigationEnv": "loops.gym_env",
    "Notes": "agents.notes",
    "ObjnavError": "errors",
    "Observation": "agents.observation",
    "TurnAndWalk": "agents.interface",
    "Waypoint": "agents.interface",
    "evaluate": "evaluation.evaluator",
    "open_run": "loops.open_run",
    "read_run": "reports.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'objnav' has no attribute {name!r}")
    return getattr(importlib.import_module(f"objnav.{_HOMES[name]}"), name)
