"""Corpora, splits and episodes. Needs only the standard library."""

from __future__ import annotations

from pathlib import Path

from objnav.episodes.catalogue import CORPORA, SAMPLE_ROOT, Corpus, Counts, find_corpus
from objnav.episodes.model import Episode, EpisodeKey, Goal
from objnav.episodes.selection import RULES, SplitSource, default_data_root, resolve_source
from objnav.episodes.split import Split

__all__ = [
    "CORPORA",
    "RULES",
    "SAMPLE_ROOT",
    "Corpus",
    "Counts",
    "Episode",
    "EpisodeKey",
    "Goal",
    "Split",
    "SplitSource",
    "default_data_root",
    "find_corpus",
    "open_split",
    "resolve_source",
]


def open_split(
    dataset: str | None = None,
    split: str | None = None,
    data_root: str | Path | None = None,
    task: str | None = None,
    ground_truth: str | Path | None = None,
    rules: int = RULES,
) -> Split:
    """Read a split's episodes. The arguments are those of the command line, with the same defaults."""
    return Split(resolve_source(dataset, split, data_root, task, ground_truth, rules))
