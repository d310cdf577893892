"""Corpora, splits and episodes. Needs only the standard library."""

from __future__ import annotations

from typing import Any

from objnav.episodes.catalogue import CORPORA, SAMPLE_ROOT, Corpus, Counts, find_corpus, sample_for
from objnav.episodes.model import Episode, EpisodeKey
from objnav.episodes.selection import RULES, SplitSource, absolute, default_data_root, resolve_source
from objnav.episodes.split import Split
from objnav.tasks import Goal


def open_split(*arguments: Any, **options: Any) -> Split:
    """Read the episodes that `resolve_source` finds for these arguments."""
    return Split(resolve_source(*arguments, **options))
