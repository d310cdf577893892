"""Turns the options that choose episodes into a run's selection."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import Iterable, Sequence, Union

from objnav.benchmarks.episodes import EpisodeKey, Listing, absolute
from objnav.core.errors import InputError, Range, no_such
from objnav.runs.reader import Run, load_run
from objnav.runs.schema import Chosen, Selection
from objnav.runs.selection import FAILED_IN, category_of, describe_choice, key_of, select_episodes
from objnav.runs.selection.lists import EpisodeList
from objnav.runs.selection.matching import match_list, named_keys

Names = Iterable[Union[str, Sequence[str]]]  # SCENE/ID, or the pair

_SEEDS, _COUNTS = Range(-math.inf, math.inf, whole=True), Range(1, math.inf, whole=True)


@dataclass(frozen=True)
class EpisodeChoice:
    """The options that choose episodes.

    Named and listed episodes are combined, and the other options filter them.
    """

    seed: int
    subset_seed: int
    subset: int | None
    limit: int | None
    shard: tuple[int, int] | None
    names: Sequence[str]
    listed: EpisodeList | None
    failed_in: Run | None
    scenes: Sequence[str]
    categories: Sequence[str]

    @classmethod
    def from_arguments(
        cls,
        *,
        seed: int,
        subset: int | None,
        limit: int | None,
        shard: tuple[int, int] | None,
        episodes: Names,
        episodes_file: str | os.PathLike[str] | None,
        failed_in: str | os.PathLike[str] | None,
        scenes: Iterable[str],
        categories: Iterable[str],
        subset_seed: int | None = None,
    ) -> EpisodeChoice:
        """Validate the arguments of `evaluate` and `open_run`. Raises `InputError` for a bad value."""
        return cls(
            seed=_SEEDS.validate("--seed", seed),
            subset_seed=_SEEDS.validate("--seed", seed if subset_seed is None else subset_seed),
            subset=_COUNTS.validate_optional("--subset", subset),
            limit=_COUNTS.validate_optional("--limit", limit),
            shard=_validate_shard(*shard) if shard else None,
            names=_texts(episodes),
            listed=EpisodeList.read(absolute(os.fspath(episodes_file))) if episodes_file else None,
            failed_in=load_run(absolute(os.fspath(failed_in))) if failed_in else None,
            scenes=_texts(scenes),
            categories=_texts(categories),
        )

    @property
    def needs_starts(self) -> bool:
        """Whether the listings must include the episodes' start poses."""
        return self.listed is not None and self.listed.has_starts

    @property
    def most_episodes(self) -> float:
        named = None if self.listed else len(self.names)
        return min(filter(None, (self.subset, self.limit, named, math.inf)))

    def among(self, listings: Sequence[Listing], split: str) -> Selection:
        """Select from the listings. `split` is the split's name, for messages."""
        selection = Selection(subset=self.subset, limit=self.limit, shard=self.shard, episodes=[])
        if self.subset and self.subset_seed != self.seed:
            selection["subset_seed"] = self.subset_seed
        chosen = self._chosen(listings, split)
        if any(chosen.values()):
            selection["chosen"] = chosen
        selection["episodes"] = select_episodes(listings, self.seed, selection)
        if not selection["episodes"] or (chosen["sources"] and not chosen["episodes"]):
            raise InputError(f"No episode of {split} fits all of: {describe_choice(chosen)}. Leave one out.")
        return selection

    def _chosen(self, listings: Sequence[Listing], split: str) -> Chosen:
        _require_known(split, "scene", self.scenes, {listing["scene"] for listing in listings})
        if self.categories:
            _require_known(split, "category", self.categories, set(filter(None, map(category_of, listings))))
        keys = set(named_keys(self.names, listings, split))
        sources = ["named"] if self.names else []
        if self.listed:
            listed, turned = match_list(self.listed, listings, split)
            keys.update(listed)
            unlike = f" (where {turned} start facing another way)" if turned else ""
            sources.append(f"listed in {self.listed.file.name}{unlike}")
        if self.failed_in:
            failures = _failures(self.failed_in)
            keys = keys & failures if sources else failures
            sources.append(f"{FAILED_IN} {self.failed_in.folder.name}")
        episodes = [key for key in map(key_of, listings) if key in keys]
        scenes, categories = sorted(set(self.scenes)), sorted(set(self.categories))
        return Chosen(scenes=scenes, categories=categories, episodes=episodes, sources=sources)


def _require_known(split: str, kind: str, wanted: Sequence[str], known: set[str]) -> None:
    unknown = set(wanted) - known
    if unknown:
        raise no_such(split, kind, min(unknown), sorted(known))


def _failures(run: Run) -> set[EpisodeKey]:
    failed = {r.key for r in run.episodes() if r.status != "ok" or r.metrics.get("success") == 0}
    if not failed:
        raise InputError(f"No episode failed in {run.folder}. Leave --failed-in out.")
    return failed


def _texts(names: Names) -> list[str]:
    listed = [names] if isinstance(names, (str, EpisodeKey)) else names
    return ["/".join(map(str, name)) if isinstance(name, (tuple, list)) else str(name) for name in listed]


def _validate_shard(index: int, count: int) -> tuple[int, int]:
    """Validate a shard. Shard 0 means shard N, so that a job array may count from 0 or from 1."""
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N or from 0 to N-1.")
    return (index or count, count)
