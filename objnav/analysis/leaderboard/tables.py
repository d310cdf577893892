"""Divides the entries into tables, and ranks them."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Iterable, NamedTuple, Sequence

from objnav.analysis.leaderboard.entry import Benchmark, Entry, Figures
from objnav.analysis.reports.reported import Reported
from objnav.analysis.reports.scoring import Sample
from objnav.analysis.reports.scoring.statistics import LEVEL
from objnav.benchmarks.episodes import CORPORA
from objnav.benchmarks.tasks import Metric, TaskDefinition, definition_of
from objnav.benchmarks.tasks.metrics import HIGHER, scores_first

_DIGITS = 6  # scores that agree so far share a rank


class Placed(NamedTuple):
    rank: int
    entry: Entry
    rivals: list[int]  # the ranks of the entries that a paired test cannot tell from this one


class Board(NamedTuple):
    """The entries with one corpus, split and set of task settings."""

    benchmark: Benchmark
    ranked: list[Placed]
    unranked: list[Entry]


@dataclass
class Section:
    """Everything about one split."""

    title: str
    definition: TaskDefinition
    boards: list[Board] = field(default_factory=list)
    reported: list[Reported] = field(default_factory=list)

    @property
    def is_generated(self) -> bool:
        corpus = CORPORA.get(self.title.partition(" ")[0])
        return corpus is not None and corpus.scans in ("furnished", "sample")

    @property
    def reported_metrics(self) -> list[Metric]:
        return scores_first(metric for each in self.reported for metric in each.scores)


def sections_of(entries: Iterable[Entry], reported: Iterable[Reported]) -> list[Section]:
    """Return the sections that have ranked entries first. Standard settings come first in each."""
    by_settings = defaultdict(list)
    for entry in entries:
        if benchmark := entry.benchmark:
            title = f"{benchmark.data} {benchmark.own_files or ''}".strip()
            settings = json.dumps(benchmark.deviations, sort_keys=True)
            by_settings[title, benchmark.task, bool(benchmark.deviations), settings].append(entry)
    sections: dict[tuple[str, str], Section] = {}
    for (title, task, _, _), members in sorted(by_settings.items()):
        sections.setdefault((title, task), Section(title, definition_of(task))).boards.append(_board(members))
    for row in reported:
        sections.setdefault(
            (row.data, row.definition.name), Section(row.data, row.definition)
        ).reported.append(row)
    return sorted(sections.values(), key=lambda each: not any(board.ranked for board in each.boards))


def as_ranges(numbers: Sequence[int]) -> str:
    """Format sorted numbers such as 1, 3, 4, 5 as "1, 3–5"."""
    runs = [list(run) for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0][1]}–{run[-1][1]}" if len(run) > 1 else str(run[0][1]) for run in runs)


def _board(entries: Sequence[Entry]) -> Board:
    ordered = sorted(entries, key=lambda entry: (_merit(entry), entry.name, entry.sha256))
    ranked = [entry for entry in ordered if entry.is_ranked]
    merits = list(map(_merit, ranked))
    ranks = [merits.index(merit) + 1 for merit in merits]
    rivals = defaultdict(set)
    for first, second in itertools.combinations(range(len(ranked)), 2):
        if not _can_tell_apart(_figures(ranked[first]), _figures(ranked[second])):
            rivals[first].add(ranks[second])
            rivals[second].add(ranks[first])
    placed = [Placed(ranks[index], entry, sorted(rivals[index])) for index, entry in enumerate(ranked)]
    benchmark = (ranked or ordered)[0].benchmark
    assert benchmark
    return Board(benchmark, placed, [entry for entry in ordered if not entry.is_ranked])


def _merit(entry: Entry) -> list[float]:
    """Return a key that sorts the best entry first."""
    assert entry.benchmark
    estimates, merit = _figures(entry).overall.estimates, []
    for metric in definition_of(entry.benchmark.task).headline:
        mean = round(estimates[metric.name].mean, _DIGITS) if metric.name in estimates else 0.0
        merit.append(-mean if metric.better == HIGHER else mean)
    return merit


def _can_tell_apart(first: Figures, second: Figures) -> bool:
    scenes = sorted({*first.scene_totals, *second.scene_totals})
    gaps = [first.scene_totals.get(scene, 0) - second.scene_totals.get(scene, 0) for scene in scenes]
    return Sample(gaps, scenes).sign_flip_p() < LEVEL


def _figures(entry: Entry) -> Figures:
    assert entry.figures, "only a failed entry has none, and it is in no table"
    return entry.figures
