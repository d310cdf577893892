"""From episodes' records to a run's scores."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any, Iterable, get_args

from objnav.evaluation.schema import FORMAT_VERSION, EpisodeLine, RunHeader, Status, Summary
from objnav.evaluation.selection import planned
from objnav.tasks import Metrics, Task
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
        episodes = sum(self._statuses.values())
        errors = episodes - self._statuses["ok"]
        deviations = dict(sorted(self._deviations.items()))
        # Under the first rules, records do not tell.
        scored = self._values["success"] + errors if self._header["data"]["rules"] > 1 else 0
        summary: Summary = {
            "format_version": FORMAT_VERSION,
            "episodes": episodes,
            "expected": self._expected,
            "complete": episodes == self._expected,
            "errors": errors,
            "statuses": dict(self._statuses),
            "metrics": {
                name: self._mean(name, zeros=0 if on_error is None else errors)
                for name, on_error in error_metrics(self._task).items()
            },
            "success_ceiling": (scored - self._unwinnable) / scored
            if scored and self._values["success"]
            else None,
            "dropped_viewpoints": {
                name: float(total / scored) for name, total in self._rescored.items() if scored
            },
            "standard": not deviations and not self._header["data"]["caveats"],
            "deviations": deviations,
            "aids": dict(sorted(self._aids.items())),
            "flags": dict(sorted(self._flags.items())),
            "counters": {name: float(total) for name, total in sorted(self._counters.items())},
            "labels": self._labels(episodes, deviations),
        }
        summary["labels"] += self._score_labels(summary)
        return summary

    def _mean(self, name: str, zeros: int) -> float | None:
        if not self._values[name] and (self._statuses["ok"] or not zeros):
            return None  # a test split has no such measure, and errors do not give it one
        return float(self._sums[name] / (self._values[name] + zeros))

    def _labels(self, episodes: int, deviations: dict[str, Any]) -> list[str]:
        selection, whole = self._header["selection"], self._header["data"]["episode_count"]
        labels = []
        if episodes != self._expected:
            labels.append(f"partial: {episodes} of {self._expected} episodes")
        if selection["shard"]:
            labels.append("shard {}/{}".format(*selection["shard"]))
        if len(selection["episodes"]) != whole:
            labels.append(f"subset: {len(selection['episodes'])} of the split's {whole} episodes")
        if deviations:
            changes = ", ".join(f"{name}={json.dumps(value)}" for name, value in deviations.items())
            labels.append(f"non-standard: {changes}")
        return labels + self._header["data"]["caveats"]

    def _score_labels(self, summary: Summary) -> list[str]:
        episodes, metrics, rescored = summary["episodes"], summary["metrics"], summary["dropped_viewpoints"]
        labels = []
        if 0 < (withheld := self._flags[Flag.NO_GOAL.value]) < episodes and self._values["success"]:
            scored = self._values["success"] + summary["errors"]
            labels.append(
                f"goals missing: {withheld} of {episodes} episodes have none, so scores are over {scored}"
            )
        if self._unwinnable and summary["success_ceiling"] is not None:
            labels.append(
                f"goals out of reach: {self._unwinnable} of {episodes} episodes cannot be won, "
                f"so the success ceiling is {summary['success_ceiling']:.1%}"
            )
        success, spl = (rescored.get(name) or 0.0 for name in ("success", "spl"))
        differs = success != metrics["success"] or abs(spl - (metrics["spl"] or 0.0)) > _NOTABLE_SPL
        if rescored and differs:
            labels.append(
                "viewpoints off the navmesh: re-scored with them dropped onto it, "
                f"success would be {success:.1%} and SPL {spl:.1%}"
            )
        if unparsed := self._counters.get("unparsed_replies"):
            labels.append(f"unparsed replies: {float(unparsed):g} of the model's fell back to a default")
        return labels
