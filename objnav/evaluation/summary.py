"""From episodes' records to a run's scores."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Iterable, Mapping, get_args

from objnav.evaluation.schema import FORMAT_VERSION, EpisodeLine, RunHeader, Status, Summary
from objnav.evaluation.selection import planned
from objnav.tasks import Metrics, Task
from objnav.text import counted
from objnav.wire.messages import Flag

_NOTABLE_SPL = 0.005  # a smaller change by the re-score is not worth a label


def error_metrics(task: Task) -> Metrics:
    """What an episode scores unless its status is ok."""
    shared: Metrics = {"distance_to_goal": None, "success": 0.0, "spl": 0.0}
    if not task.is_vln:
        return {**shared, "soft_spl": 0.0}
    return {
        **shared,
        "ndtw": 0.0,
        "sdtw": 0.0,
        "oracle_success": 0.0,
        "path_length": None,
        "steps_taken": None,
    }


class Tally:
    """Running totals. They are exact, so the order in which episodes end cannot change a last digit."""

    def __init__(self, header: RunHeader, records: Iterable[EpisodeLine] = ()) -> None:
        self._header = header
        self._task = Task.from_json(header["task"])
        self._expected = len(planned(header["selection"]))
        self._statuses: dict[str, int] = dict.fromkeys(get_args(Status), 0)
        self._sums: dict[str, Fraction] = defaultdict(Fraction)
        self._counters: dict[str, Fraction] = defaultdict(Fraction)
        self._rescored: dict[str, Fraction] = defaultdict(Fraction)
        self._unwinnable = 0
        self._values: Counter[str] = Counter()
        self._aids: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._deviations = self._task.deviations
        for record in records:
            self.add(record)

    def add(self, record: EpisodeLine) -> None:
        self._statuses[record["status"]] += 1
        self._aids.update(record["aids"])
        self._flags.update(record["flags"])
        for name, value in record["deviations"].items():
            # Where episodes disagree, any one value will do, so long as their order does not choose it.
            self._deviations[name] = max(self._deviations.get(name, value), value, key=json.dumps)
        for name, count in record["counters"].items():
            self._counters[name] += Fraction(count)
        for name, value in record["metrics"].items():
            if value is not None and record["status"] == "ok":
                self._sums[name] += Fraction(value)
                self._values[name] += 1
        for name, value in record["dropped_viewpoints"].items():
            self._rescored[name] += Fraction(value or 0)
        # Habitat's distance is 0 within a hair of the spot over a viewpoint, so a fluke can win any episode.
        self._unwinnable += Flag.GOAL_OUT_OF_REACH in record["flags"] and not record["metrics"].get("success")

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
            "labels": self.condition_labels() + self.score_labels(),
        }

    def condition_labels(self) -> list[str]:
        """How the run was unlike the benchmark."""
        selection, data = self._header["selection"], self._header["data"]
        labels = []
        if self._episodes != self._expected:
            labels.append(f"partial: {self._episodes} of {self._expected} episodes")
        if selection["shard"]:
            labels.append("shard {}/{}".format(*selection["shard"]))
        if len(selection["episodes"]) != data["episode_count"]:
            labels.append(
                f"subset: {len(selection['episodes'])} of the split's {data['episode_count']} episodes"
            )
        if self._deviations:
            changes = ", ".join(
                f"{name}={json.dumps(value)}" for name, value in sorted(self._deviations.items())
            )
            labels.append(f"non-standard: {changes}")
        if unparsed := self._counters.get("unparsed_replies"):
            labels.append(f"unparsed replies: {float(unparsed):g} of the model's fell back to a default")
        return labels + data["caveats"]

    def score_labels(self) -> list[str]:
        """How the episodes keep the scores from meaning what they seem to."""
        means, rescored, ceiling = self._means(), self._rescored_means(), self._ceiling()
        labels = []
        if (withheld := self._flags[Flag.NO_GOAL.value]) and self._values["success"]:
            labels.append(
                f"goals missing: {withheld} of {self._episodes} episodes have none, "
                f"so scores are over {self._scored}"
            )
        if ceiling is not None and ceiling < 1:
            labels.append(
                f"goals out of reach: {self._unwinnable} of {self._scored} episodes cannot be won, "
                f"so the success ceiling is {ceiling:.1%}"
            )
        success, spl = (rescored.get(name) or 0.0 for name in ("success", "spl"))
        differs = success != means["success"] or abs(spl - (means["spl"] or 0.0)) > _NOTABLE_SPL
        if rescored and (differs or self._unwinnable > self._flags[Flag.UNREACHABLE_GOAL.value]):
            labels.append(
                "viewpoints off the navmesh: re-scored with them dropped onto it, "
                f"success would be {success:.1%} and SPL {spl:.1%}"
            )
        return labels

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
        return self._header["data"]["rules"] >= 2 and self._values["success"] > 0

    def _means(self) -> Metrics:
        return {
            name: self._mean(name, zeros=0 if on_error is None else self._errors)
            for name, on_error in error_metrics(self._task).items()
        }

    def _mean(self, name: str, zeros: int) -> float | None:
        if not self._values[name] and (self._statuses["ok"] or not zeros):
            return None  # a test split has no such measure, and errors do not give it one
        return float(self._sums[name] / (self._values[name] + zeros))

    def _ceiling(self) -> float | None:
        return (self._scored - self._unwinnable) / self._scored if self._knows_reach else None

    def _rescored_means(self) -> Metrics:
        known = self._rescored.items() if self._knows_reach else ()
        return {name: float(total / self._scored) for name, total in known}


def mark_of(label: str) -> str:
    """The label in a word or two."""
    return label.partition(":")[0]


def aids_in_words(aids: Mapping[str, int]) -> str:
    return ", ".join(f"{aid.replace('_', ' ')} in {counted(count, 'episode')}" for aid, count in aids.items())
