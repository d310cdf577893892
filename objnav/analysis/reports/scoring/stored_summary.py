"""Checking that a run's summary.json has the scores and counts that its records give."""

from __future__ import annotations

import itertools
import math

from objnav.core.errors import DataError
from objnav.runs import Run, Summary, Tally
from objnav.runs.reader import SUMMARY_FILE


class StoredSummary:
    """A run's summary.json. Create it before reading the records, so that it is never newer than they are."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._summary = self._read()

    def has_label(self, beginning: str) -> bool:
        labels = self._summary["labels"] if self._summary else []
        return any(label.startswith(beginning) for label in labels)

    def disagreements(self, from_records: Summary) -> list[str]:
        """Describe each score or count that differs.

        A summary that only lags behind the records has no difference.
        """
        stored = self._summary
        if stored is None:
            is_damaged = self._run.file(SUMMARY_FILE).exists() and self._read() is None
            return [f"{SUMMARY_FILE} cannot be read"] if is_damaged else []
        if not stored["complete"] and 0 <= stored["episodes"] < from_records["episodes"]:
            # A run that was killed has records beyond its last summary.
            summarised = itertools.islice(self._run.episodes(), stored["episodes"])
            from_records = Tally(self._run.header, summarised).summary()
        found = _differences(stored, from_records)
        if found and self._read() != stored:
            return []  # the run is going on, and rewrote its files while they were being read
        return found

    def _read(self) -> Summary | None:
        try:
            return self._run.stored_summary()
        except DataError:
            return None


def _differences(stored: Summary, from_records: Summary) -> list[str]:
    if stored["episodes"] != from_records["episodes"]:
        return [_phrase("the number of episodes", stored["episodes"], from_records["episodes"])]
    found = []
    if stored["errors"] != from_records["errors"]:
        found.append(_phrase("the number of errors", stored["errors"], from_records["errors"]))
    for name, value in from_records["metrics"].items():
        stored_value = stored["metrics"].get(name)
        if not _is_same(stored_value, value):
            found.append(_phrase(name, stored_value, value))
    return found


def _is_same(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, rel_tol=0, abs_tol=1e-9)


def _phrase(name: str, stored: float | None, from_records: float | None) -> str:
    in_summary, in_records = ("absent" if value is None else f"{value:g}" for value in (stored, from_records))
    return f"{name} is {in_records} in the records and {in_summary} in {SUMMARY_FILE}"
