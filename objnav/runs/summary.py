"""Computes a run's scores and labels from its records."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Iterable, Mapping, get_args

from objnav.benchmarks.tasks import PRESET, SHIPPED_BODY, Metric, Metrics, Task
from objnav.core.labels import Flag, Label, LabelKind
from objnav.core.text import pluralize
from objnav.runs.identity.commands import launch_differences
from objnav.runs.migrations import Legacy
from objnav.runs.record import AttemptResult, EpisodeRecord, Evaluated
from objnav.runs.recorded import RECORDED, RecordedTally, unfinished_labels
from objnav.runs.schema import FORMAT_VERSION, RunHeader, Summary, metrics_of
from objnav.runs.selection import describe_choice, planned_keys

_NOTABLE_SPL = 0.005  # a smaller change by the re-score is not worth a label
_MOST_NAMES = 8  # in one label


class Tally:
    """Running totals. They are exact fractions, so the order of the episodes cannot change the result."""

    def __init__(self, header: RunHeader, records: Iterable[EpisodeRecord] = ()) -> None:
        self._header = header
        self._legacy = Legacy.of(header)
        self._metrics = metrics_of(header)
        self._expected = len(planned_keys(header["selection"]))
        self._statuses: dict[str, int] = dict.fromkeys(get_args(Evaluated), 0)
        self._sums: dict[str, Fraction] = defaultdict(Fraction)
        self._counters: dict[str, Fraction] = defaultdict(Fraction)
        self._rescored: dict[str, Fraction] = defaultdict(Fraction)
        self._unwinnable = 0
        self._values: Counter[str] = Counter()
        self._aids: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._task = Task.from_json(header["task"])
        self._watched = RecordedTally(self._task, self._metrics)
        self._deviations = self._task.deviations
        self._rebuilt_scenes: set[str] = set()
        self._missed_stops: list[float] = []  # the SPL of each episode that lacked only its STOP
        self._retried = 0
        self._retry_gains: dict[str, Fraction] = defaultdict(Fraction)  # over the first attempts' scores
        for record in records:
            self.add(record)

    def add(self, record: EpisodeRecord) -> None:
        self._statuses[record.status] = self._statuses.get(record.status, 0) + 1
        self._watched.add(record)
        self._aids.update(record.aids)
        self._flags.update(record.flags)
        if record.is_on_own_navmesh and self._task.body == SHIPPED_BODY:
            self._rebuilt_scenes.add(record.scene)
        for name, value in record.deviations.items():
            # Where episodes disagree, any one value will do, so long as their order does not choose it.
            self._deviations[name] = max(self._deviations.get(name, value), value, key=json.dumps)
        for name, count in record.counters.items():
            self._counters[name] += Fraction(count)
        for name, value in record.metrics.items():
            if value is not None and record.status == "ok":
                self._sums[name] += Fraction(value)
                self._values[name] += 1
        for name, value in record.dropped_viewpoints.items():
            self._rescored[name] += Fraction(value or 0)
        if self._lacks_only_stop(record):
            self._missed_stops.append(record.spl_if_won())
        if first := record.first_attempt:
            last = AttemptResult.of(record)
            self._retried += 1
            self._retry_gains["success"] += Fraction(last.success) - Fraction(first.success)
            self._retry_gains["spl"] += Fraction(last.spl) - Fraction(first.spl)
        # Habitat's distance is 0 within a hair of the spot over a viewpoint, so a fluke can win any episode.
        self._unwinnable += Flag.GOAL_OUT_OF_REACH in record.flags and not record.metrics.get("success")

    def summary(self) -> Summary:
        deviations = dict(sorted(self._deviations.items()))
        return {
            "format_version": FORMAT_VERSION,
            "episodes": self._episodes,
            "expected": self._expected,
            "complete": self._episodes == self._expected,
            "errors": self._errors,
            "statuses": dict(self._statuses),
            "metrics": self._means(),
            "success_ceiling": self._ceiling(),
            "dropped_viewpoints": self._rescored_means(),
            "standard": not deviations and not self._header["data"]["caveats"],
            "deviations": deviations,
            "aids": dict(sorted(self._aids.items())),
            "flags": dict(sorted(self._flags.items())),
            "counters": {name: float(total) for name, total in sorted(self._counters.items())},
            "labels": list(map(str, self.caveats())),
        }

    def caveats(self) -> list[Label]:
        return self.run_labels() + self.score_labels()

    def marks(self) -> list[str]:
        """Return the short labels that are shown beside every number."""
        marks = [label.brief for label in self.caveats()]
        return [*marks, "privileged"] if self._aids else marks

    def run_labels(self) -> list[Label]:
        """Return the labels that say how the run differs from the benchmark."""
        selection, data = self._header["selection"], self._header["data"]
        chosen, whole = len(selection["episodes"]), data["episode_count"]
        found = {}
        if self._episodes != self._expected:
            found[LabelKind.PARTIAL] = f"{self._episodes} of {self._expected} episodes"
        if selection["shard"]:
            found[LabelKind.SHARD] = "{}/{}".format(*selection["shard"])
        if chosen != whole:
            found[LabelKind.SUBSET] = f"{chosen} of the split's {whole} episodes"
            if "chosen" in selection:
                found[LabelKind.CHOSEN] = describe_choice(selection["chosen"])
        if preset := self._task.preset:
            changed = [name for name in self._task.overrides if name != PRESET]
            found[LabelKind.PRESET] = f"{preset} except for {', '.join(changed)}" if changed else preset
        if changes := sorted(self._deviations.items()):
            found[LabelKind.NON_STANDARD] = ", ".join(
                f"{name}={json.dumps(value)}" for name, value in changes
            )
        if unparsed := self._counters.get("unparsed_replies"):
            found[LabelKind.UNPARSED_REPLIES] = (
                f"{float(unparsed):g} of the model's replies fell back to a default action"
            )
        if scenes := len(self._rebuilt_scenes):
            found[LabelKind.REBUILT_NAVMESH] = (
                f"objnav built the navmesh for {pluralize(scenes, 'scene')} that had none"
            )
        # A launch names its servers once it has written a record.
        if differing := launch_differences([each for each in self._header["launches"] if each["servers"]]):
            found[LabelKind.SEVERAL_SCRIPTS] = (
                f"the commands that added to this run differ in {_first_few(differing)}"
            )
        if retries := self._describe_retries():
            found[LabelKind.RETRIED] = retries
        watched = self._watched.caveats() if self._is_recorded else ()
        return [
            *map(Label._make, found.items()),
            *data["caveats"],
            *unfinished_labels(self._statuses),
            *watched,
        ]

    def score_labels(self) -> list[Label]:
        """Return the labels that warn about episodes which make the scores misleading."""
        means, rescored, ceiling = self._means(), self._rescored_means(), self._ceiling()
        found = {}
        withheld = self._flags[Flag.NO_GOAL.value]
        if withheld and self._values["success"]:
            found[LabelKind.GOALS_MISSING] = (
                f"{withheld} of {self._episodes} episodes have no goal, so scores are over the other "
                f"{self._scored}"
            )
        if lost := self._flags[Flag.GOAL_LOST.value]:
            found[LabelKind.GOALS_LOST] = (
                f"in {lost} of {self._episodes} episodes the stated geodesic distance is shorter than the "
                "straight line to every goal, so the episode file lacks their nearest goal"
            )
        if broken := self._flags[Flag.BREAKS_REFERENCE.value]:
            found[LabelKind.BREAKS_REFERENCE] = (
                f"the benchmark's own code crashes or gives NaN in {broken} of {self._episodes} episodes, "
                "which objnav scores by its documented rules"
            )
        if self._missed_stops:
            found[LabelKind.NO_STOP] = self._describe_missed_stops()
        absent = self._expected - self._episodes
        if self._is_recorded and absent > 0 and self._values["success"]:
            least = self._sums["success"] / (self._scored + absent)
            found[LabelKind.NEVER_BEGUN] = (
                f"with the missing {absent} counted as failures, success would be {float(least):.1%}"
            )
        if ceiling is not None and ceiling < 1:
            found[LabelKind.OUT_OF_REACH] = (
                f"{self._unwinnable} of {self._scored} episodes cannot be won, "
                f"so the success ceiling is {ceiling:.1%}"
            )
        success, spl = (rescored.get(name) or 0.0 for name in ("success", "spl"))
        differs = success != means["success"] or abs(spl - (means["spl"] or 0.0)) > _NOTABLE_SPL
        if rescored and (differs or self._unwinnable > self._flags[Flag.UNREACHABLE_GOAL.value]):
            found[LabelKind.OFF_NAVMESH] = (
                f"with the viewpoints moved onto the navmesh, success would be {success:.1%} and SPL "
                f"{spl:.1%}"
            )
        return list(map(Label._make, found.items()))

    def _lacks_only_stop(self, record: EpisodeRecord) -> bool:
        distance = record.metrics.get("distance_to_goal")
        if record.status != "ok" or len(record.legs) != 1 or distance is None:
            return False
        return (
            not (record.legs[0].closed or record.metrics.get("success"))
            and distance < self._task.success_radius
        )

    def _describe_missed_stops(self) -> str:
        count = len(self._missed_stops)
        success, spl = (float(self._sums[name]) / self._scored for name in ("success", "spl"))
        other_success = success + count / self._scored
        other_spl = spl + math.fsum(self._missed_stops) / self._scored
        return (
            f"{count} of {self._scored} episodes ended there, so success is {success:.1%} and SPL {spl:.1%}. "
            f"With stop_required=false, success would be {other_success:.1%} and SPL {other_spl:.1%}"
        )

    def _describe_retries(self) -> str:
        parts = []
        if self._retried:
            parts.append(f"{self._retried} played again after the agent's own error or result")
        if self._retried and self._values["success"]:
            success, spl = (
                float((self._sums[name] - self._retry_gains[name]) / self._scored)
                for name in ("success", "spl")
            )
            parts.append(f"first attempts give success {success:.1%} and SPL {spl:.1%}")
        if untracked := self._legacy.untracked_retries:
            parts.append(f"{pluralize(untracked, 'error')} retried by a release that kept no first attempts")
        return "; ".join(parts)

    @property
    def _is_recorded(self) -> bool:
        return self._header["agent"]["kind"] == RECORDED

    @property
    def _episodes(self) -> int:
        return sum(self._statuses.values())

    @property
    def _errors(self) -> int:
        return self._episodes - self._statuses["ok"]

    @property
    def _scored(self) -> int:
        """The denominator of success."""
        return self._values["success"] + self._errors

    @property
    def _knows_reach(self) -> bool:
        return self._legacy.knows_reach and self._values["success"] > 0

    def _means(self) -> Metrics:
        return {metric.name: self._mean(metric) for metric in self._metrics}

    def _mean(self, metric: Metric) -> float | None:
        values, errors = self._values[metric.name], 0 if metric.on_error is None else self._errors
        if not values and (self._statuses["ok"] or not errors):
            return None  # a test split has no such measure, and errors do not give it one
        return float((self._sums[metric.name] + errors * Fraction(metric.on_error or 0)) / (values + errors))

    def _ceiling(self) -> float | None:
        return (self._scored - self._unwinnable) / self._scored if self._knows_reach else None

    def _rescored_means(self) -> Metrics:
        known = self._rescored.items() if self._knows_reach else ()
        return {name: float(total / self._scored) for name, total in known}


def _first_few(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES} more"


def describe_aids(aids: Mapping[str, int]) -> str:
    return ", ".join(
        f"{aid.replace('_', ' ')} in {pluralize(count, 'episode')}" for aid, count in aids.items()
    )
