"""The first steps of any run against a server: choosing the episodes, and making the header."""

from __future__ import annotations

import dataclasses
import logging
from pathlib import Path
from typing import Mapping, Sequence

from objnav.analysis.replay.run_data import find_source
from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.core.errors import InputError
from objnav.runs import AgentIdentity, Run, RunHeader, differences, planned_keys
from objnav.runs.header import describe_data, new_header, served_metrics
from objnav.runs.migrations import Legacy
from objnav.runs.reader import run_in
from objnav.runs.schema import Launch
from objnav.runs.selection import key_of
from objnav.runs.selection.choice import EpisodeChoice
from objnav.serving.client.client import task_in
from objnav.serving.plan import ServerOptions
from objnav.serving.wire.messages import Provenance

log = logging.getLogger(__name__)


def legacy_of(folder: Path, choice: EpisodeChoice, *, overwrite: bool) -> Legacy:
    """Return the old behaviour that a continued run must keep. Refuses --failed-in of the same folder."""
    earlier = run_in(folder)
    if earlier and choice.failed_in and choice.failed_in.folder.samefile(folder):
        raise InputError(f"--failed-in and --out are both {folder}. Choose another --out.")
    return earlier.legacy if earlier and not overwrite else Legacy()


def with_data_of(run: Run | None, options: ServerOptions) -> ServerOptions:
    """Use the data of the run that `--failed-in` names, unless other data is given."""
    if run is None or options.dataset or options.split:
        return options
    source = find_source(run, options.data_root)
    return options.with_source(dataclasses.replace(source, reader_version=options.reader_version))


def make_header(
    served: Provenance,
    episodes: Sequence[Listing],
    task: str | None,
    choice: EpisodeChoice,
    agent: AgentIdentity,
    launch: Launch,
) -> tuple[RunHeader, Mapping[EpisodeKey, Listing]]:
    """Build the run's header. Also returns the server's episode listings, by key."""
    if task not in (None, served["task"]["name"]):
        raise InputError(f"The server's task is {served['task']['name']}. Give --task to `objnav serve`.")
    for warning in served["warnings"]:
        log.warning("%s", warning)
    split = f"{served['dataset']} {served['split']}"
    if choice.failed_in:
        _compare_with(choice.failed_in, served, choice.seed, split)
    selection = choice.among(episodes, split)
    if not planned_keys(selection):
        raise InputError(f"This shard of {len(selection['episodes'])} episodes is empty. Use fewer shards.")
    header = new_header(
        task=task_in(served),
        metrics=served_metrics(served),
        backend=served["backend"],
        data=describe_data(served),
        selection=selection,
        agent=agent,
        seed=choice.seed,
        launch=launch,
        task_plugins=served["plugins"],
    )
    return header, {key_of(listing): listing for listing in episodes}


def _compare_with(other: Run, served: Provenance, seed: int, split: str) -> None:
    header = other.header
    if sorted(header["data"]["episode_files"].values()) != sorted(served["episode_files"].values()):
        raise InputError(f"{other.folder} is not a run on the episodes of {split}. Name its --dataset.")
    there = {"seed": header["seed"], "backend": header["backend"], **header["task"]}
    here = {"seed": seed, "backend": served["backend"], **served["task"]}
    if found := differences(there, here, "{} was {} and is {}"):
        log.warning(
            "Episodes may turn out differently than they did in %s: %s.", other.folder, "; ".join(found)
        )
