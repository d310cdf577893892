"""Computes an entry's scores and breakdowns from the episodes of its seeds."""

from __future__ import annotations

import dataclasses
import math
import statistics
from collections import Counter, defaultdict
from typing import Mapping, Sequence

from objnav.analysis.leaderboard.entry import Figures, Row
from objnav.analysis.reports.scoring import GROUPINGS, Outcome, ScoredEpisode, Scores
from objnav.analysis.reports.scoring.goals import goal_groups
from objnav.analysis.reports.scoring.scores import estimates_of
from objnav.benchmarks.tasks import Metrics


def figures_of(seeds: Sequence[Scores]) -> Figures:
    metrics = seeds[0].shown_metrics

    def row(name: str, episodes: Sequence[ScoredEpisode]) -> Row:
        return Row(name, len(episodes), {m.name: each for m, each in estimates_of(metrics, episodes).items()})

    plays = defaultdict(list)
    for scores in seeds:
        for result in scores.results:
            plays[result.record.key].append(result)
    episodes = [_mean_episode(each) for each in plays.values()]
    breakdowns = {
        grouping.title: [row(name, members) for name, members in grouping.members(episodes).items()]
        for grouping in GROUPINGS.values()
    }
    goals = goal_groups(episodes) if seeds[0].has_several_goals else []
    outcomes = Counter(result.outcome for scores in seeds for result in scores.results)
    ranking = seeds[0].run.task.definition.headline[0].name
    return Figures(
        overall=row("all", episodes),
        breakdowns={title: rows for title, rows in breakdowns.items() if rows},
        goals=[Row(name, count, {m.name: e for m, e in found.items()}) for name, count, found in goals],
        seeds=[row(str(scores.run.header["seed"]), scores.results) for scores in seeds],
        outcomes={outcome.value: outcomes[outcome] for outcome in Outcome if outcomes[outcome]},
        scene_totals={
            scene: math.fsum(each.record.metrics.get(ranking) or 0 for each in members)
            for scene, members in GROUPINGS["scene"].members(episodes).items()
        },
    )


def with_scores(result: ScoredEpisode, metrics: Metrics, of_legs: Sequence[Metrics]) -> ScoredEpisode:
    legs = [dataclasses.replace(leg, metrics=each) for leg, each in zip(result.record.legs, of_legs)]
    return dataclasses.replace(result, record=dataclasses.replace(result.record, metrics=metrics, legs=legs))


def _mean_episode(plays: Sequence[ScoredEpisode]) -> ScoredEpisode:
    if len(plays) == 1:
        return plays[0]
    # After an error, a record may not say which groups its episode is in.
    described = next((play for play in plays if play.record.status == "ok"), plays[0])
    of_legs = [
        _means([leg.metrics or {"success": 0.0, "spl": 0.0} for leg in same_goal])
        for same_goal in zip(*(play.record.legs for play in plays))
    ]
    return with_scores(described, _means([play.record.metrics for play in plays]), of_legs)


def _means(plays: Sequence[Mapping[str, float | None]]) -> Metrics:
    means: Metrics = {}
    for name in {name: None for play in plays for name in play}:
        known = [value for play in plays if (value := play.get(name)) is not None]
        means[name] = statistics.fmean(known) if known else None
    return means
