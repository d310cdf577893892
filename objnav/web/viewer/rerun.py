"""Builds the command that plays one episode of a run again, in process, for debugging."""

from __future__ import annotations

import json
import shlex
from typing import Any

from objnav.benchmarks.episodes import EpisodeKey, corpus_named
from objnav.benchmarks.tasks import PRESET
from objnav.core.text import printable
from objnav.runs import Run

DEBUG_FOLDER = "runs/debug"


def rerun_command(run: Run, key: EpisodeKey) -> str | None:
    """Return the command, or None if the agent has its own loop or is defined in a script or notebook."""
    if run.pack:  # which lacks the agent's settings, and whose author chose what the command would import
        return None
    header = run.header
    agent, data = header["agent"], header["data"]
    launches = [launch for launch in header["launches"] if launch["episode_seconds"] is not None]
    typed = launches[-1]["command"] if launches else []
    spec = _value_in(typed, "--agent") if typed[1:2] == ["eval"] else _spec(run)
    if not spec:
        return None
    options: list[tuple[str, object]] = [("--agent", spec)]
    options += (("--agent-arg", f"{name}={json.dumps(value)}") for name, value in agent["settings"].items())
    options += [("--model", agent["details"].get("model"))]
    corpus = corpus_named(data["dataset"])
    if server := _value_in(typed, "--server"):
        options.append(("--server", server))
    else:
        root = launches[-1]["data_root"] if launches and not (corpus and corpus.is_sample) else None
        options += [("--backend", header["backend"]), ("--data-root", root)]
        if not corpus:
            options += [("--dataset", data["dataset"]), ("--task", run.task.name)]
            options.append(("--ground-truth", data["ground_truth"]))
    if corpus:
        options += [("--dataset", corpus.name), ("--split", data["split"])]
    options.append(("--preset", run.task.preset or None))
    options += (("--set", f"{name}={value}") for name, value in run.task.overrides.items() if name != PRESET)
    options += [("--seed", header["seed"] or None), ("--episode", key)]
    words = [word for flag, value in options if value is not None for word in (flag, str(value))]
    out = f"{DEBUG_FOLDER}-2" if run.folder.name == "debug" else DEBUG_FOLDER
    return printable(shlex.join(["objnav", "eval", *words, "--in-process", "--out", out, "--overwrite"]))


def _spec(run: Run) -> str | None:
    agent = run.header["agent"]
    details: dict[str, Any] = agent["details"]
    if (
        agent["kind"] == "built-in"
        or "package" in details
        or (agent["kind"], agent["name"]) == ("graph", "probe")
    ):
        return agent["name"]
    is_importable = details.get("module") not in (None, "__main__") and "<" not in str(details.get("class"))
    return f"{details['module']}:{details.get('class')}" if is_importable else None


def _value_in(command: list[str], flag: str) -> str | None:
    for before, word in zip(["", *command], command):
        if before == flag or word.startswith(f"{flag}="):
            return word if before == flag else word[len(flag) + 1 :]
    return None
