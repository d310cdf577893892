"""What any run against a server begins with: its choice of episodes, and its header."""

from __future__ import annotations

import logging
import math
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from objnav.episodes import RULES, EpisodeKey
from objnav.errors import InputError, Range
from objnav.runs import HEADER_FILE, AgentIdentity, RunHeader, load_run, planned, select
from objnav.runs.header import served_data, served_metrics
from objnav.runs.schema import FORMAT_VERSION, Launch, Selection
from objnav.wire.messages import Provenance

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    seed: int
    subset: int | None
    limit: int | None
    shard: tuple[int, int] | None

    @classmethod
    def checked(
        cls, seed: int, subset: int | None, limit: int | None, shard: tuple[int, int] | None
    ) -> Choice:
        counts = Range(1, math.inf, whole=True)
        return cls(
            Range(-math.inf, math.inf, whole=True).checked("--seed", seed),
            counts.checked_if_given("--subset", subset),
            counts.checked_if_given("--limit", limit),
            shard and _numbered(*shard),
        )

    def among(self, keys: Sequence[EpisodeKey]) -> Selection:
        episodes = select(keys, self.seed, self.subset, self.limit)
        return {"subset": self.subset, "limit": self.limit, "shard": self.shard, "episodes": episodes}


def rules_for(folder: Path) -> int:
    """A run goes on reading its episodes as it began to."""
    return load_run(folder).header["data"]["rules"] if (folder / HEADER_FILE).exists() else RULES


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
    listings = {EpisodeKey(listing["scene"], listing["episode_id"]): listing for listing in episodes}
    selection = choice.among(list(listings))
    if not planned(selection):
        raise InputError(f"This shard of {len(selection['episodes'])} episodes is empty. Use fewer shards.")
    header: RunHeader = {
        "format_version": FORMAT_VERSION,
        "task": served["task"],
        "task_fingerprint": served["task_fingerprint"],
        "metrics": served_metrics(served),
        "backend": served["backend"],
        "agent": agent,
        "seed": choice.seed,
        "data": served_data(served),
        "scenes": {},
        "launches": [launch],
        "selection": selection,
    }
    return header, listings


def _numbered(index: int, count: int) -> tuple[int, int]:
    """Shard 0 is shard N, so that a job array may count from 0 or from 1."""
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N or from 0 to N-1.")
    return (index or count, count)
