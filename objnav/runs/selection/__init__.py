"""Selects a run's episodes and their seeds. The result is the same on every machine and Python version."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from typing import Any, Mapping, Sequence

from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks.goals import CATEGORY, goals_in, only_text
from objnav.runs.schema import Chosen, Selection

FAILED_IN = "failed in"  # how a stored source begins if --failed-in chose the episodes


def key_of(listing: Listing) -> EpisodeKey:
    return EpisodeKey(listing["scene"], listing["episode_id"])


def category_of(listing: Listing) -> str | None:
    return only_text(goals_in(listing), CATEGORY)


def episode_seed(run_seed: int, key: EpisodeKey) -> int:
    """Derive an episode's seed. It is below 2**31, so that every random number generator accepts it."""
    return _draw("episode", run_seed, *key) % 2**31


def select(keys: Sequence[EpisodeKey], seed: int, subset: int | None, limit: int | None) -> list[EpisodeKey]:
    chosen = set(keys if subset is None else _stratified_order(keys, seed)[:subset])
    return [key for key in keys if key in chosen][:limit]


def select_episodes(listings: Sequence[Listing], seed: int, selection: Selection) -> list[EpisodeKey]:
    """Compute the `episodes` of a selection from its other fields."""
    keys = narrow(listings, selection["chosen"]) if "chosen" in selection else list(map(key_of, listings))
    return select(keys, selection.get("subset_seed", seed), selection["subset"], selection["limit"])


def narrow(listings: Sequence[Listing], chosen: Chosen) -> list[EpisodeKey]:
    scenes, categories, keys = set(chosen["scenes"]), set(chosen["categories"]), set(chosen["episodes"])
    return [
        key_of(each)
        for each in listings
        if (not scenes or each["scene"] in scenes)
        and (not categories or category_of(each) in categories)
        and (not keys or key_of(each) in keys)
    ]


def describe_choice(chosen: Chosen) -> str:
    groups = {"scene": chosen["scenes"], "category": chosen["categories"]}
    named = [f"{kind} {' or '.join(names)}" for kind, names in groups.items() if names]
    return ", ".join([*chosen["sources"], *named])


def is_chosen_by_failure(selection: Selection) -> bool:
    sources = selection["chosen"]["sources"] if "chosen" in selection else []
    return any(source.startswith(FAILED_IN) for source in sources)


def planned_keys(selection: Selection) -> list[EpisodeKey]:
    """The episodes of this shard. Shards are consecutive, so that each loads few scenes."""
    index, count = selection["shard"] or (1, 1)
    total = len(selection["episodes"])
    return selection["episodes"][(index - 1) * total // count : index * total // count]


def _stratified_order(keys: Sequence[EpisodeKey], seed: int) -> list[EpisodeKey]:
    """Shuffle so that every prefix has the scenes in proportion.

    A larger subset then contains a smaller one.
    """
    by_scene = defaultdict(list)
    for key in sorted(keys, key=lambda key: _draw("subset", seed, *key)):
        by_scene[key.scene].append(key)
    place = {
        key: ((rank + 0.5) / len(shuffled), _draw("scene", seed, scene))
        for scene, shuffled in by_scene.items()
        for rank, key in enumerate(shuffled)
    }
    return sorted(keys, key=place.__getitem__)


def _draw(*terms: str | int) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(terms).encode()).digest()[:8], "big")
