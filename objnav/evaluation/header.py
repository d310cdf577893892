"""Describing a run, and telling whether two descriptions are of the same experiment."""

from __future__ import annotations

import platform
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from objnav.episodes import CORPORA
from objnav.evaluation.migrations import evident_caveats
from objnav.evaluation.schema import Data, Launch, RunHeader
from objnav.evaluation.summary import mark_of
from objnav.image import image_identity, installed_packages
from objnav.version import __version__
from objnav.wire.messages import Provenance


def command_line() -> list[str]:
    program, *arguments = sys.argv or ["python"]
    return [Path(program).parent.name if program.endswith("__main__.py") else Path(program).name, *arguments]


def new_launch(command: list[str], data_root: str | None, episode_seconds: float | None) -> Launch:
    return {
        "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "command": command,
        "objnav": __version__,
        "python": platform.python_version(),
        "image": image_identity(),
        "packages": installed_packages(),
        "data_root": data_root,
        "episode_seconds": episode_seconds,
        "retried_errors": 0,
        "servers": [],
    }


def served_data(served: Provenance) -> Data:
    return {
        "dataset": served["dataset"],
        "split": served["split"],
        "episode_count": served["episode_count"],
        "episode_files": served["episode_files"],
        "rules": served.get("rules", 1),
        "ground_truth": served.get("ground_truth"),
        "caveats": served["caveats"] if "caveats" in served else evident_caveats(served),
    }


def joined_data(first: Data, second: Data) -> Data:
    """Of two parts of a run on the same files, which may have been checked by different releases."""
    caveats = {mark_of(caveat): caveat for caveat in (*second["caveats"], *first["caveats"])}
    return {**first, "rules": min(first["rules"], second["rules"]), "caveats": list(caveats.values())}


def experiment(header: RunHeader) -> dict[str, Any]:
    """All but the agent that decides a result or the choice of episodes. Where files lie is no part of it."""
    data, selection = header["data"], header["selection"]
    return {
        "task": header["task"],
        "backend": header["backend"],
        "dataset": data["dataset"] if data["dataset"] in CORPORA else "an index file",
        "split": data["split"],
        "episode_files": data["episode_files"],
        "seed": header["seed"],
        "subset": selection["subset"],
        "limit": selection["limit"],
    }
