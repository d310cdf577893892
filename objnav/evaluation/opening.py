"""What any run against a server begins with: its choice of episodes, and its header."""

from __future__ import annotations

import dataclasses
import logging
from pathlib import Path
from typing import Any, Mapping, Sequence

from objnav.episodes import RULES, EpisodeKey
from objnav.errors import InputError
from objnav.hosting import ServerOptions
from objnav.replay.run_data import find_source
from objnav.runs import AgentIdentity, Run, RunHeader, differences, planned
from objnav.runs.header import new_header, served_data, served_metrics
from objnav.runs.reader import run_in
from objnav.runs.schema import Launch
from objnav.runs.selection import key_of
from objnav.runs.selection.choice import Choice
from objnav.tasks import Task
from objnav.wire.messages import Provenance

log = logging.getLogger(__name__)


def rules_for(folder: Path, choice: Choice, *, overwrite: bool) -> int:
    """A run goes on reading its episodes as it began to."""
    earlier = run_in(folder)
    if earlier and choice.failed_in and choice.failed_in.folder.samefile(folder):
        raise InputError(f"--failed-in and --out are both {folder}. Choose another --out.")
    return earlier.header["data"]["rules"] if earlier and not overwrite else RULES


def with_data_of(run: Run | None, options: ServerOptions) -> ServerOptions:
    """The data of the run that `--failed-in` names, unless other data is named."""
    if run is None or options.dataset or options.split:
        return options
    source = find_source(run, options.data_root)
    return options.with_source(dataclasses.replace(source, rules=options.rules))


def served_header(
    served: Provenance,
    episodes: Sequence[dict[str, Any]],
    task: str | None,
    choice: Choice,
    agent: AgentIdentity,
    launch: Launch,
) -> tuple[RunHeader, Mapping[EpisodeKey, dict[str, Any]]]:
    """Also gives the server's listings of `episodes` by their keys."""
    if task not in (None, served["task"]["name"]):
        raise InputError(f"The server's task is {served['task']['name']}. Give --task to `objnav serve`.")
    for warning in served.get("warnings", ()):
        log.warning("%s", warning)
    split = f"{served['dataset']} {served['split']}"
    if choice.failed_in:
        _compare_with(choice.failed_in, served, choice.seed, split)
    selection = choice.among(episodes, split)
    if not planned(selection):
        raise InputError(f"This shard of {len(selection['episodes'])} episodes is empty. Use fewer shards.")
    header = new_header(
        task=Task.from_json(served["task"]),
        metrics=served_metrics(served),
        backend=served["backend"],
        data=served_data(served),
        selection=selection,
        agent=agent,
        seed=choice.seed,
        launch=launch,
    )
    return header, {key_of(listing): listing for listing in episodes}


def _compare_with(other: Run, served: Provenance, seed: int, split: str) -> None:
    header = other.header
    if sorted(header["data"]["episode_files"].values()) != sorted(served["episode_files"].values()):
        raise InputError(f"{other.folder} is not a run on the episodes of {split}. Name its --dataset.")
    there = {"seed": header["seed"], "backend": header["backend"], **header["task"]}
    here = {"seed": seed, "backend": served["backend"], **served["task"]}
    if found := differences(there, here, "{} was {} and is {}"):
        log.warning("Episodes may not go as they did in %s: %s.", other.folder, "; ".join(found))
