"""Which episodes a run plays, and with which seeds. The same on every machine and Python version."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from typing import Sequence

from objnav.episodes import EpisodeKey
from objnav.runs.schema import Selection


def episode_seed(run_seed: int, key: EpisodeKey) -> int:
    """Below 2**31, so that every random number generator takes it."""
    return _draw("episode", run_seed, *key) % 2**31


def select(keys: Sequence[EpisodeKey], seed: int, subset: int | None, limit: int | None) -> list[EpisodeKey]:
    chosen = set(keys if subset is None else _stratified_order(keys, seed)[:subset])
    return [key for key in keys if key in chosen][:limit]


def planned(selection: Selection) -> list[EpisodeKey]:
    """The episodes of this shard. Shards are consecutive, so that each loads few scenes."""
    index, count = selection["shard"] or (1, 1)
    total = len(selection["episodes"])
    return selection["episodes"][(index - 1) * total // count : index * total // count]


def _stratified_order(keys: Sequence[EpisodeKey], seed: int) -> list[EpisodeKey]:
    """A shuffle whose every beginning has the scenes in proportion, so a larger subset extends a smaller."""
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
