"""A table, before it has a format."""

from __future__ import annotations

import itertools
import string
from dataclasses import dataclass
from functools import cached_property
from typing import Callable, NamedTuple, Sequence, Union

from objnav.analysis.reports.scoring import FEW_SCENES, ROUGH_MARK, Estimate
from objnav.benchmarks.tasks import Metric
from objnav.core.text import one_line

INTERVAL_NOTE = "Brackets are 95% intervals, clustered by scene."
ROUGH_NOTE = f"{ROUGH_MARK} From fewer than {FEW_SCENES} scenes, so only a rough guide."
NO_INTERVAL_NOTE = "There is none for a single scene, an unvarying value, or where it would say nothing."


class Column(NamedTuple):
    name: str  # in CSV
    label: str | None = None  # everywhere else; without one, the column is only in CSV
    group: str = ""  # a heading over it and its neighbours

    @classmethod
    def of(cls, metric: Metric) -> Column:
        return cls(metric.name, metric.label)


class Value(NamedTuple):
    """A number in a metric's unit."""

    metric: Metric
    amount: float | Estimate | None
    signed: bool = False
    deviation: float | None = None  # standard, over seeds
    footnotes: Sequence[str] = ()


Cell = Union[str, int, float, Metric, Value]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str]  # CSV has no place for them or for footnotes, so what it needs must also be in a column
    is_wide: bool = False  # few rows of many columns: a terminal shows it on its side

    def grid(self, text: Callable[[str], str] = str, marks: str = " ({})") -> list[list[str]]:
        """The headings, then the rows. `text` escapes, and `marks` sets the letters of a cell's footnotes."""

        def shown(cell: Cell) -> str:
            letters = sorted((self._letters[note] for note in _footnotes_of(cell)), key=lambda x: (len(x), x))
            return text(_written(cell)) + (marks.format(",".join(letters)) if letters else "")

        body = [[shown(row[index]) for index in self._shown] for row in self.rows]
        return [[text(one_line(self.columns[index].label or "")) for index in self._shown], *body]

    def groups(self) -> list[tuple[str, int]]:
        """Each heading, with how many columns it spans. Empty if there is none."""
        names = (one_line(self.columns[index].group) for index in self._shown)
        spans = [(name, len(list(same))) for name, same in itertools.groupby(names)]
        return spans if any(name for name, _ in spans) else []

    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[index], (str, Metric)) for row in self.rows) for index in self._shown]

    def footnotes(self, text: Callable[[str], str] = str, mark: str = "({}) ") -> list[str]:
        estimates = [estimate for row in self.rows for cell in row if (estimate := estimate_in(cell))]
        about = [INTERVAL_NOTE] if estimates else []
        if any(estimate.interval is None for estimate in estimates):
            about.append(NO_INTERVAL_NOTE)
        if any(estimate.is_rough for estimate in estimates):
            about.append(ROUGH_NOTE)
        lettered = [mark.format(letter) + text(one_line(note)) for note, letter in self._letters.items()]
        return [*lettered, *(text(one_line(note)) for note in (*self.notes, " ".join(about)) if note)]

    @cached_property
    def _shown(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.label is not None]

    @cached_property
    def _letters(self) -> dict[str, str]:
        notes = dict.fromkeys(note for row in self.rows for cell in row for note in _footnotes_of(cell))
        letters = (letter * times for times in itertools.count(1) for letter in string.ascii_lowercase)
        return dict(zip(notes, letters))


def estimate_in(cell: Cell) -> Estimate | None:
    return cell.amount if isinstance(cell, Value) and isinstance(cell.amount, Estimate) else None


def _footnotes_of(cell: Cell) -> Sequence[str]:
    return cell.footnotes if isinstance(cell, Value) else ()


def _written(cell: Cell) -> str:
    if isinstance(cell, Metric):
        return cell.label
    if not isinstance(cell, Value):
        return f"{cell:.3g}" if isinstance(cell, float) else one_line(str(cell))
    metric, amount, signed, deviation, _ = cell
    if isinstance(amount, Estimate):
        return (
            f"{metric.number(amount.mean, signed=signed)} {amount.brackets(metric, signed=signed)}".rstrip()
        )
    spread = "" if deviation is None else f" ± {metric.number(deviation)}"
    return "-" if amount is None else metric.number(amount, signed=signed) + spread
