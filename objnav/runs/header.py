"""Builds a run's header, and checks whether two headers describe the same experiment."""

from __future__ import annotations

import platform
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Sequence

from objnav.benchmarks.episodes import corpus_named
from objnav.benchmarks.tasks import Task, definition_of
from objnav.core.container import image_identity, installed_packages
from objnav.core.entry_points import AGENT, TASK, PluginInfo
from objnav.core.labels import Label
from objnav.runs.identity.digests import digest, is_users_file
from objnav.runs.schema import FORMAT_VERSION, AgentIdentity, Commit, Data, Launch, RunHeader, Selection
from objnav.serving.wire.messages import Provenance
from objnav.version import __version__

_GIT_SECONDS = 20


def command_line() -> list[str]:
    program, *arguments = sys.argv or ["python"]
    return [Path(program).parent.name if program.endswith("__main__.py") else Path(program).name, *arguments]


def new_header(
    *,
    task: Task,
    metrics: list[str],
    backend: str,
    data: Data,
    selection: Selection,
    agent: AgentIdentity,
    seed: int,
    launch: Launch,
    task_plugins: Sequence[PluginInfo],
) -> RunHeader:
    header: RunHeader = {
        "format_version": FORMAT_VERSION,
        "task": task.to_json(),
        "task_fingerprint": task.fingerprint,
        "metrics": metrics,
        "backend": backend,
        "agent": agent,
        "seed": seed,
        "data": data,
        "scenes": {},
        "launches": [launch],
        "selection": selection,
    }
    plugins, details = list(task_plugins), agent["details"]
    if "package" in details:
        plugins.append(
            PluginInfo(kind=AGENT, name=agent["name"], package=details["package"], version=details["version"])
        )
    if plugins:
        header["plugins"] = plugins
    return header


def new_launch(command: list[str], data_root: str | None, episode_seconds: float | None) -> Launch:
    return {
        "format_version": FORMAT_VERSION,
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


def note_script(launch: Launch, script: Path | None) -> None:
    if script and script.is_file():
        launch["script_sha256"] = digest(script.name, script.read_bytes())
        if commit := commit_of(script.absolute()):
            launch["agent_git"] = commit


def commit_of(file: Path | None) -> Commit | None:
    """Describe the commit of the agent's code.

    None unless it is the user's code, in a readable git repository.
    """
    if file is None or not is_users_file(file):
        return None
    file = file.resolve()

    def git(*arguments: str) -> bytes:
        command = ["git", "--no-optional-locks", "-C", str(file.parent), *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=_GIT_SECONDS).stdout

    try:
        commit = git("rev-parse", "HEAD").decode().strip()
        changes = git("status", "--porcelain", "--untracked-files=no")
        new_code = git("ls-files", "--others", "--exclude-standard", ":/*.py")
        is_tracked = git("ls-files", f":(literal){file.name}")
    except (OSError, subprocess.SubprocessError):
        return None
    return Commit(commit=commit, modified=bool(changes or new_code or not is_tracked))


def served_metrics(served: Provenance) -> list[str]:
    """Return the metrics that both the server and this objnav know."""
    task = served["task"]["name"]
    return [metric.name for metric in definition_of(task).metrics if metric.name in served["metrics"]]


def describe_data(served: Provenance) -> Data:
    return {
        "dataset": served["dataset"],
        "split": served["split"],
        "episode_count": served["episode_count"],
        "episode_files": served["episode_files"],
        "rules": served["rules"],
        "ground_truth": served["ground_truth"],
        "caveats": list(map(Label.from_json, served["caveats"])),
    }


def merge_data(first: Data, second: Data) -> Data:
    """Merge the data descriptions of two parts of a run, which different releases may have checked."""
    caveats = {caveat.mark: caveat for caveat in (*second["caveats"], *first["caveats"])}
    return {**first, "rules": min(first["rules"], second["rules"]), "caveats": list(caveats.values())}


def experiment(header: RunHeader) -> dict[str, Any]:
    """Return everything, except the agent, that affects a result or the choice of episodes."""
    selection = header["selection"]
    chosen = {**selection.get("chosen", {}), "sources": None}
    drawn = {name: selection.get(name) for name in ("subset", "limit", "subset_seed")}
    return {**conditions(header), **drawn, "chosen": chosen}


def conditions(header: RunHeader) -> dict[str, Any]:
    """Return everything, except the agent, that affects an episode's result.

    File locations are not included.
    """
    facts: dict[str, Any] = {**header, **header["data"]}
    facts["dataset"] = facts["dataset"] if corpus_named(facts["dataset"]) else "an index file"
    names = ("task", "backend", "dataset", "split", "episode_files", "seed")
    plugins = {each["package"]: each["version"] for each in header.get("plugins", ()) if each["kind"] == TASK}
    return {**{name: facts[name] for name in names}, "plugins": plugins}
