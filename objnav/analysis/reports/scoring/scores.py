"""A run's scores: overall, by group, by outcome and at other radii, together with their labels."""

from __future__ import annotations

import logging
import shlex
from collections import Counter
from functools import cached_property
from pathlib import PurePath
from typing import Dict, Hashable, NamedTuple, Sequence

from objnav.analysis.reports.scoring.causes import CauseCounts
from objnav.analysis.reports.scoring.goals import GoalGroup, goal_groups
from objnav.analysis.reports.scoring.outcomes import Outcome
from objnav.analysis.reports.scoring.results import Grouping, ScoredEpisode
from objnav.analysis.reports.scoring.statistics import Estimate, Sample
from objnav.analysis.reports.scoring.stored_summary import StoredSummary
from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.episodes.catalogue import RETIRED
from objnav.benchmarks.tasks.metrics import SPL, SUCCESS, Metric, scores_first
from objnav.core.errors import DataError, InputError
from objnav.core.labels import LabelKind
from objnav.core.text import pluralize
from objnav.runs import EPISODES_FILE, Run, RunHeader, Tally, describe_aids
from objnav.runs.recorded import RECORDED

log = logging.getLogger(__name__)

PUBLISHED_RADII = (0.1, 0.2, 0.25, 0.3, 1.0)
DISAGREEMENT = "records and summary disagree"

Estimates = Dict[Metric, Estimate]  # without the metrics that no episode has


class Group(NamedTuple):
    name: str
    episodes: int
    scenes: int
    errors: int
    estimates: Estimates


class Scores:
    """The scores of one run.

    The records are read once, so all values agree even if the run is in progress.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.name = run.name
        stored = StoredSummary(run)
        tally = Tally(run.header)
        planned = set(run.planned)
        found: dict[EpisodeKey, ScoredEpisode] = {}
        self.offsets: dict[EpisodeKey, int] = {}  # for `Run.episodes_at`
        for offset, record in run.located_episodes():
            if record.key not in planned or record.key in found:
                fault = " twice" if record.key in found else ", which is not one of the run's"
                raise DataError(
                    f"{run.folder / EPISODES_FILE} has episode {record.key}{fault}. Remove that line."
                )
            found[record.key], self.offsets[record.key] = ScoredEpisode.of(record, run), offset
            tally.add(record)
        self.summary = tally.summary()
        self.marks = tally.marks()
        disagreements = stored.disagreements(self.summary)
        if disagreements:
            self._label_disagreement("; ".join(disagreements), stored)
        self.results = [found[key] for key in run.planned if key in found]
        self.metrics = scores_first(
            each for each in run.metrics if self.summary["metrics"][each.name] is not None
        )
        self.outcomes = Counter(result.outcome for result in self.results)

    @cached_property
    def overall(self) -> Group:
        return self._group("all", self.results)

    @property
    def shown_metrics(self) -> list[Metric]:
        """The metrics for readers. A task with its own headline has success and SPL under other names."""
        replaced = {SUCCESS, SPL} - set(self.run.task.definition.headline)
        return [metric for metric in self.metrics if metric not in replaced]

    @cached_property
    def goal_groups(self) -> list[GoalGroup]:
        return goal_groups(self.results) if self.has_several_goals else []

    @cached_property
    def causes(self) -> CauseCounts:
        return CauseCounts(self.results)

    def require_diagnosis(self) -> None:
        if not self.results:
            raise InputError(f"{self.run.folder} has no episodes yet. Diagnose it when it has some.")
        if not self.causes.diagnosed:
            command = shlex.join(["objnav", "diagnose", str(self.run.folder)])
            raise InputError(f"{self.run.folder} has no diagnosis. Run `{command}` first.")

    def groups(self, grouping: Grouping) -> list[Group]:
        return [self._group(name, members) for name, members in grouping.members(self.results).items()]

    def at_radii(self) -> dict[float, Estimates]:
        """Re-score the stops at the success radii of published methods, and at the run's own radius."""
        if (
            not self.run.task.definition.has_viewpoints
            or SUCCESS not in self.metrics
            or self.has_several_goals
        ):
            return {}
        radii = sorted({*PUBLISHED_RADII, self.run.task.success_radius})
        return {radius: estimates_of((SUCCESS, SPL), self.results, radius) for radius in radii}

    @property
    def has_several_goals(self) -> bool:
        return any(len(result.record.legs) > 1 for result in self.results)

    @property
    def data(self) -> str:
        return data_name(self.run.header)

    @cached_property
    def episode_set(self) -> Hashable:
        """Equal for two runs whose scores are over the same episodes of the same files."""
        files = self.run.header["data"]["episode_files"]
        return frozenset(files.values()), frozenset(self.offsets)

    @property
    def aids(self) -> str:
        is_recorded = self.run.header["agent"]["kind"] == RECORDED
        return describe_aids(self.summary["aids"]) or ("none seen" if is_recorded else "none")

    @property
    def errors(self) -> str:
        kinds = [outcome for outcome in Outcome if outcome.kind == "error" and self.outcomes[outcome]]
        return ", ".join(pluralize(self.outcomes[kind], kind.value) for kind in kinds) or "none"

    @property
    def marked_name(self) -> str:
        return f"{self.name} ({', '.join(self.marks)})" if self.marks else self.name

    @property
    def title(self) -> str:
        return f"{self.name}: {self.run.task.definition.title} on {self.data}"

    @property
    def conditions(self) -> list[str]:
        """Everything that a reader should know about the scores, one fact at a time."""
        header = self.run.header
        return [
            f"{header['backend']} backend, fingerprint {header['task_fingerprint']}",
            *self.summary["labels"],
            f"privileged aids: {self.aids}",
            f"errors: {self.errors}",
        ]

    @property
    def conditions_line(self) -> str:
        """The title and the conditions, for places that cannot hold a list."""
        return f"{'; '.join([self.title, *self.conditions])}."

    def _label_disagreement(self, details: str, stored: StoredSummary) -> None:
        log.warning(
            "The records of %s and its summary.json disagree: %s. One of them was edited or damaged. The "
            "scores here come from the records. Run `objnav verify` on it to find the fault.",
            self.run.folder,
            details,
        )
        labels, marks = self.summary["labels"], self.marks
        # An edited score differs from the record's own re-score, which looks like sunken viewpoints.
        viewpoints = LabelKind.OFF_NAVMESH.value
        if not stored.has_label(viewpoints):
            labels = [label for label in labels if not label.startswith(viewpoints)]
            marks = [mark for mark in marks if mark != viewpoints]
        self.summary["labels"] = [f"{DISAGREEMENT}: {details}", *labels]
        self.marks = [DISAGREEMENT, *marks]

    def _group(self, name: str, results: Sequence[ScoredEpisode]) -> Group:
        return Group(
            name,
            episodes=len(results),
            scenes=len({result.record.scene for result in results}),
            errors=sum(result.outcome.kind == "error" for result in results),
            estimates=estimates_of(self.metrics, results),
        )


def data_name(header: RunHeader) -> str:
    data = header["data"]
    path = PurePath(data["dataset"])
    return f"{path.name} (own episodes)" if path.is_absolute() else f"{data['dataset']} {data['split']}"


def scores_of(runs: Sequence[Run]) -> list[Scores]:
    """Score several runs. Runs with the same name get their folder added to it."""
    datasets = {run.header["data"]["dataset"] for run in runs}
    for retired, current in RETIRED.items():
        if {retired, current} <= datasets:
            raise InputError(
                f"Some of the runs are on {retired} and some on {current}. The houses differ, so their "
                "scores do not belong together. Give the runs of one version."
            )
    scores = [Scores(run) for run in runs]
    names = Counter(each.name for each in scores)
    for each in scores:
        if names[each.name] > 1:
            each.name = f"{each.name} in {each.run.folder}"
    return scores


def estimates_of(
    metrics: Sequence[Metric], results: Sequence[ScoredEpisode], radius: float | None = None
) -> Estimates:
    episodes = [(r.record.scene, r.record.metrics if radius is None else r.rescored(radius)) for r in results]
    estimates = {}
    for metric in metrics:
        known = [
            (value, scene) for scene, values in episodes if (value := values.get(metric.name)) is not None
        ]
        if known:
            sample = Sample(*zip(*known))
            estimates[metric] = sample.share() if metric.is_share else sample.mean()
    return estimates
