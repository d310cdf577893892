"""Counts the causes that `objnav diagnose` found in a run's episodes."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, Sequence

from objnav.analysis.diagnosis.findings import APPROXIMATE_NOTE, VISIBILITY_NOTE, Cause
from objnav.analysis.reports.scoring.results import ScoredEpisode
from objnav.core.text import pluralize
from objnav.runs.record import EpisodeRecord


class Mistake(NamedTuple):
    goal: str
    stopped_at: str  # a category
    cause: Cause


class CauseCounts:
    def __init__(self, results: Sequence[ScoredEpisode]) -> None:
        found = [(result.record, result.diagnosis) for result in results if result.diagnosis]
        self.diagnosed, self.undiagnosed = len(found), len(results) - len(found)
        counts = Counter(diagnosis.cause for _, diagnosis in found)
        self.failures = sum(count for cause, count in counts.items() if cause.kind == "failure")
        self.approximate = Counter(diagnosis.cause for _, diagnosis in found if diagnosis.approximate)
        of_goals = [(record, each) for record, diagnosis in found for each in diagnosis.of_each_goal]
        self.lost_goals = Counter(each.cause for _, each in of_goals if each.cause.kind == "failure")
        self.counts = {cause: counts[cause] for cause in Cause if counts[cause] or self.lost_goals[cause]}
        mistakes = Counter(
            Mistake(_goal_name(record, each.goal_index), each.stopped_at, each.cause)
            for record, each in of_goals
            if each.stopped_at
        )
        # The commonest first.
        self.mistakes = dict(sorted(mistakes.items(), key=lambda item: (-item[1], item[0][:2])))

    @property
    def caveats(self) -> list[str]:
        said = []
        if self.undiagnosed:
            said.append(
                f"These figures leave out {pluralize(self.undiagnosed, 'episode')} without a diagnosis. "
                "Run `objnav diagnose` again."
            )
        if count := sum(self.approximate.values()):
            said.append(f"The diagnosis of {pluralize(count, 'episode')} is approximate. {APPROXIMATE_NOTE}")
        return said

    @property
    def notes(self) -> list[str]:
        return [*self.caveats, VISIBILITY_NOTE]


def _goal_name(record: EpisodeRecord, index: int) -> str:
    return record.legs[index].category or str(record.goals[index])
