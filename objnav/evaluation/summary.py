"""From episodes' records to a run's scores."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any, Iterable, get_args

from objnav.evaluation.schema import FORMAT_VERSION, EpisodeLine, RunHeader, Status, Summary
from objnav.evaluation.selection import planned
from objnav.tasks import Metrics, Task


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

    def summary(self) -> Summary:
        episodes = sum(self._statuses.values())
        errors = episodes - self._statuses["ok"]
        deviations = dict(sorted(self._deviations.items()))
        return {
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
            "standard": not deviations,
            "deviations": deviations,
            "aids": dict(sorted(self._aids.items())),
            "flags": dict(sorted(self._flags.items())),
            "counters": {name: float(total) for name, total in sorted(self._counters.items())},
            "labels": self._labels(episodes, deviations),
        }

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
        return labels
