"""The part of each episode's record that reports keep, and the ways to group episodes."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Callable, Iterable, NamedTuple

import numpy as np

from objnav.analysis.diagnosis.findings import Diagnosis
from objnav.analysis.diagnosis.store import read_diagnosis
from objnav.analysis.reports.scoring.outcomes import Outcome, outcome_of
from objnav.benchmarks.tasks import Metrics, Task, on_error
from objnav.benchmarks.tasks.goals import describe_goals
from objnav.core.geometry import heading_of
from objnav.core.labels import Flag
from objnav.runs import Run
from objnav.runs.record import EpisodeRecord

_DISTANCE_EDGES = (2.5, 5, 10, 20)
_DISTANCE_BANDS = ("under 2.5 m", "2.5 to 5 m", "5 to 10 m", "10 to 20 m", "20 m or more")
_SAME_FLOOR, _OTHER_FLOOR = "same floor", "other floor"
_UNREACHABLE, _UNKNOWN = "unreachable", "unknown"
_MAX_ERROR_LENGTH = 1500


@dataclass(frozen=True, eq=False)
class ScoredEpisode:
    """An episode's record without its bulky fields, so that a whole split fits in memory."""

    record: EpisodeRecord  # without its bulky parts, which the rest stand for
    outcome: Outcome
    steps: int
    collisions: int
    path: np.ndarray  # (N, 3); empty when the server could not be read
    final_heading: float
    spl_if_won: float | None  # None if it could not be won at any radius
    diagnosis: Diagnosis | None  # if `objnav diagnose` has stored one

    @classmethod
    def of(cls, record: EpisodeRecord, run: Run) -> ScoredEpisode:
        pose, error = record.final_pose, record.error
        heading = heading_of(pose["orientation"]) if pose and len(pose["orientation"]) == 4 else 0.0
        light = dataclasses.replace(
            record, actions=[], turns=[], lengths=[], destinations=[], collisions=[], path=[], final_pose=None
        )
        light.scene_sha256 = light.navmesh_sha256 = None
        light.metrics = record.metrics if record.status == "ok" else on_error(run.metrics)
        if error and len(error) > _MAX_ERROR_LENGTH:
            light.error = f"{error[: _MAX_ERROR_LENGTH // 3]}\n…\n{error[-2 * _MAX_ERROR_LENGTH // 3 :]}"
        path = np.fromiter(itertools.chain.from_iterable(record.path), np.float32).reshape(-1, 3)
        was_judged = (record.terminated and record.legs[0].closed) or not run.task.stop_required
        stored = read_diagnosis(run, record)
        return cls(
            record=light,
            outcome=outcome_of(record, run.task),
            steps=len(record.actions),
            collisions=len(record.collisions),
            path=path,
            final_heading=heading,
            spl_if_won=record.spl_if_won() if was_judged else None,
            diagnosis=stored.diagnosis if stored else None,
        )

    @property
    def goal(self) -> str:
        return describe_goals(self.record.goals)

    def rescored(self, radius: float) -> Metrics:
        """Return success and SPL for the same stop at another radius. The episode must have a single goal."""
        distance = self.record.metrics.get("distance_to_goal")
        if self.spl_if_won is None or distance is None or distance >= radius:
            return {"success": 0.0, "spl": 0.0}
        if self.outcome is Outcome.SUCCESS:
            return {"success": 1.0, "spl": self.record.metrics.get("spl")}
        return {"success": 1.0, "spl": self.spl_if_won}

    def at_radius(self, radius: float, task: Task) -> ScoredEpisode:
        """Re-score the episode at another radius, leaving out the metrics that cannot be re-scored.

        `task` is the task that the episode was played under.
        """
        record = self.record
        if record.status != "ok" or self.outcome is Outcome.UNSCORED:
            return self
        lost = {metric.name: None for metric in task.definition.metrics if metric.uses_radius}
        record = dataclasses.replace(record, metrics={**record.metrics, **lost, **self.rescored(radius)})
        outcome: Outcome = self.outcome
        if record.metrics["success"] or outcome in (Outcome.SUCCESS, Outcome.PASSED_GOAL, Outcome.JUST_SHORT):
            outcome = outcome_of(record, dataclasses.replace(task, success_radius=radius))
        return dataclasses.replace(self, record=record, outcome=outcome)


class Grouping(NamedTuple):
    title: str
    group_of: Callable[[ScoredEpisode], str | None]  # None where the task has no such groups
    order: tuple[str, ...] = ()  # by default, the alphabet's

    def members(self, results: Iterable[ScoredEpisode]) -> dict[str, list[ScoredEpisode]]:
        """Return the episodes of each group, with the groups in order."""
        found = defaultdict(list)
        for result in results:
            name = self.group_of(result)
            if name is not None:
                found[name].append(result)
        return {name: found[name] for name in sorted(found, key=self.order.index if self.order else None)}


def _distance_band(result: ScoredEpisode) -> str | None:
    if Flag.NO_GOAL in result.record.flags:
        return None
    if result.record.start_distance is None:
        return _UNREACHABLE if Flag.UNREACHABLE_GOAL in result.record.flags else _UNKNOWN
    return _DISTANCE_BANDS[bisect.bisect_right(_DISTANCE_EDGES, result.record.start_distance)]


def _goal_floor(result: ScoredEpisode) -> str | None:
    if Flag.NO_GOAL in result.record.flags:
        return None
    if Flag.GOAL_ON_OTHER_FLOOR in result.record.flags:
        return _OTHER_FLOOR
    return _SAME_FLOOR if len(result.path) else _UNKNOWN


GROUPINGS = {
    "category": Grouping("Category", lambda result: result.record.category),
    "distance": Grouping("Start distance", _distance_band, (*_DISTANCE_BANDS, _UNREACHABLE, _UNKNOWN)),
    "floor": Grouping("Goal floor", _goal_floor, (_SAME_FLOOR, _OTHER_FLOOR, _UNKNOWN)),
    "scene": Grouping("Scene", lambda result: result.record.scene),
}
