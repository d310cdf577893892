"""Scores that are pooled over goals, for episodes that have several."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple, Sequence

from objnav.analysis.reports.scoring.results import ScoredEpisode
from objnav.analysis.reports.scoring.statistics import Estimate, Sample
from objnav.benchmarks.tasks import SPL, SUCCESS, Metric
from objnav.sim.trajectory import Leg

GOALS_NOTE = (
    "These scores are pooled over goals, as in most papers, so an episode with more goals counts for more. "
    "A repeat is a goal that is won by standing still if the goal before it was won."
)


class GoalGroup(NamedTuple):
    name: str
    goals: int
    estimates: dict[Metric, Estimate]  # of success and SPL


class _Goal(NamedTuple):
    scene: str
    leg: Leg


def goal_groups(results: Sequence[ScoredEpisode]) -> list[GoalGroup]:
    """Score all the goals, those that are not repeats, each kind of goal, and each position in an episode."""
    goals: list[_Goal] = []
    kinds, positions = defaultdict(list), defaultdict(list)
    for result in results:
        for number, leg in enumerate(result.record.legs, 1):
            if leg.metrics.get(SUCCESS.name, 0) is not None:  # which it is if the goal is withheld
                goal = _Goal(result.record.scene, leg)
                goals.append(goal)
                kinds[leg.kind].append(goal)
                positions[number].append(goal)
    groups = {
        "all goals": goals,
        "without repeats": [goal for goal in goals if not goal.leg.is_repeat],
        **{f"{kind} goals": kinds[kind] for kind in sorted(kinds)},
        **{f"goal {number}": positions[number] for number in sorted(positions)},
    }
    return [_scored(name, members) for name, members in groups.items() if members]


def _scored(name: str, goals: Sequence[_Goal]) -> GoalGroup:
    scenes = [goal.scene for goal in goals]
    estimates = {
        # The goals of an episode with an error have no metrics, and score 0.
        metric: Sample([goal.leg.metrics.get(metric.name) or 0 for goal in goals], scenes).share()
        for metric in (SUCCESS, SPL)
    }
    return GoalGroup(name, len(goals), estimates)
