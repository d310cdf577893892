"""A run's scores: in all, by group, by outcome and at other radii, with what must be said beside them."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import PurePath
from typing import Dict, NamedTuple, Sequence

from objnav.episodes import EpisodeKey
from objnav.errors import DataError
from objnav.evaluation.run_folder import EPISODES_FILE, Run
from objnav.evaluation.schema import Summary
from objnav.evaluation.summary import Tally, aids_in_words, mark_of
from objnav.reports.metrics import METRICS, SPL, SUCCESS, Metric
from objnav.reports.outcomes import Outcome
from objnav.reports.results import Grouping, Result
from objnav.reports.statistics import Estimate, Sample
from objnav.tasks import Metrics
from objnav.text import counted

PUBLISHED_RADII = (0.1, 0.2, 0.25, 0.3, 1.0)
TASK_TITLES = {"objectnav": "ObjectNav", "r2r": "R2R-CE", "rxr": "RxR-CE"}

Estimates = Dict[Metric, Estimate]  # without the metrics that no episode has


class Group(NamedTuple):
    name: str
    episodes: int
    scenes: int
    errors: int
    estimates: Estimates


class Scores:
    """Reads the records once, so everything here agrees even while the run goes on."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.name = run.header["agent"]["name"]
        tally = Tally(run.header)
        place = {key: index for index, key in enumerate(run.planned)}
        found: dict[EpisodeKey, Result] = {}
        for record in run.episodes():
            result = Result.of(record, run.task)
            if result.key not in place:
                raise DataError(
                    f"{run.folder / EPISODES_FILE} has episode {result.key}, which is not one of the run's. "
                    "Remove its line."
                )
            if found.setdefault(result.key, result) is not result:
                raise DataError(
                    f"{run.folder / EPISODES_FILE} has episode {result.key} twice. "
                    "Restore it from a copy of the run."
                )
            tally.add(record)
        self.summary = tally.summary()
        self.marks = marks_of(self.summary)
        self.results = sorted(found.values(), key=lambda result: place[result.key])
        self.metrics = [metric for metric in METRICS if self.summary["metrics"].get(metric.name) is not None]
        self.overall = self._group("all", self.results)
        self.outcomes = Counter(result.outcome for result in self.results)

    def groups(self, grouping: Grouping) -> list[Group]:
        members = defaultdict(list)
        for result in self.results:
            if (name := grouping.group_of(result)) is not None:
                members[name].append(result)
        names = sorted(members, key=grouping.order.index if grouping.order else None)
        return [self._group(name, members[name]) for name in names]

    def at_radii(self) -> dict[float, Estimates]:
        """ObjectNav's stops judged again, at the radii of published methods and the run's own."""
        if self.run.task.is_vln or SUCCESS not in self.metrics:
            return {}
        return {
            radius: _estimates(
                (SUCCESS, SPL), [(each.key.scene, each.rescored(radius)) for each in self.results]
            )
            for radius in sorted({*PUBLISHED_RADII, self.run.task.success_radius})
        }

    @property
    def data(self) -> str:
        data = self.run.header["data"]
        path = PurePath(data["dataset"])
        return f"{path.name} (own episodes)" if path.is_absolute() else f"{data['dataset']} {data['split']}"

    @property
    def aids(self) -> str:
        return aids_in_words(self.summary["aids"]) or "none"

    @property
    def errors(self) -> str:
        kinds = [outcome for outcome in Outcome if outcome.kind == "error" and self.outcomes[outcome]]
        return ", ".join(counted(self.outcomes[kind], kind.value) for kind in kinds) or "none"

    @property
    def marked_name(self) -> str:
        return f"{self.name} ({', '.join(self.marks)})" if self.marks else self.name

    @property
    def conditions(self) -> str:
        """The caveats in full."""
        header = self.run.header
        facts = [
            f"{TASK_TITLES[self.run.task.name]} on {self.data}",
            f"{header['backend']} backend",
            f"fingerprint {header['task_fingerprint']}",
            *self.summary["labels"],
            f"privileged aids: {self.aids}",
            f"errors: {self.errors}",
        ]
        return f"{self.name}: {'; '.join(facts)}."

    def _group(self, name: str, results: Sequence[Result]) -> Group:
        return Group(
            name,
            episodes=len(results),
            scenes=len({result.key.scene for result in results}),
            errors=sum(result.outcome.kind == "error" for result in results),
            estimates=_estimates(self.metrics, [(result.key.scene, result.metrics) for result in results]),
        )


def scores_of(runs: Sequence[Run]) -> list[Scores]:
    """Runs of one agent are told apart by their folders."""
    scores = [Scores(run) for run in runs]
    names = Counter(each.name for each in scores)
    for each in scores:
        if names[each.name] > 1:
            each.name = f"{each.name} in {each.run.folder}"
    return scores


def marks_of(summary: Summary) -> list[str]:
    """The caveats in a word each, short enough to stand beside every score."""
    return list(map(mark_of, summary["labels"])) + ["privileged"] * bool(summary["aids"])


def _estimates(metrics: Sequence[Metric], episodes: Sequence[tuple[str, Metrics]]) -> Estimates:
    estimates = {}
    for metric in metrics:
        known = [
            (value, scene) for scene, values in episodes if (value := values.get(metric.name)) is not None
        ]
        if known:
            estimates[metric] = metric.estimate(Sample(*zip(*known)))
    return estimates
