"""A table's content, independent of its output format."""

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
ROUGH_NOTE = (
    f"{ROUGH_MARK} The interval comes from fewer than {FEW_SCENES} scenes, so it is only a rough guide."
)
NO_INTERVAL_NOTE = "A single scene, a constant value or a very wide spread gives no interval."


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


class Note(NamedTuple):
    """Text under a table, which may introduce a list."""

    text: str
    points: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[Note]  # CSV has no notes or footnotes, so anything that it needs must also be in a column
    is_wide: bool = False  # few rows of many columns: a terminal shows it on its side

    def grid(self, text: Callable[[str], str] = str, marks: str = " ({})") -> list[list[str]]:
        """Return the headings and then the rows.

        `text` escapes a string, and `marks` formats footnote letters.
        """

        def shown(cell: Cell) -> str:
            letters = sorted((self._letters[note] for note in _footnotes_of(cell)), key=lambda x: (len(x), x))
            return text(_written(cell)) + (marks.format(",".join(letters)) if letters else "")

        body = [[shown(row[index]) for index in self._shown] for row in self.rows]
        return [[text(one_line(self.columns[index].label or "")) for index in self._shown], *body]

    def groups(self) -> list[tuple[str, int]]:
        """Return each group heading with the number of columns that it spans, if there are groups."""
        names = (one_line(self.columns[index].group) for index in self._shown)
        spans = [(name, len(list(same))) for name, same in itertools.groupby(names)]
        return spans if any(name for name, _ in spans) else []

    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[index], (str, Metric)) for row in self.rows) for index in self._shown]

    def footnotes(self, text: Callable[[str], str] = str, mark: str = "({}) ") -> list[Note]:
        """Return everything under the table. `text` escapes a string, and `mark` formats a letter."""

        def escaped(line: str) -> str:
            return text(one_line(line))

        estimates = [estimate for row in self.rows for cell in row if (estimate := estimate_in(cell))]
        about = [INTERVAL_NOTE] if estimates else []
        if any(estimate.interval is None for estimate in estimates):
            about.append(NO_INTERVAL_NOTE)
        if any(estimate.is_rough for estimate in estimates):
            about.append(ROUGH_NOTE)
        lettered = [Note(mark.format(letter) + escaped(note)) for note, letter in self._letters.items()]
        notes = [note for note in (*self.notes, *map(Note, about)) if note.text]
        return [*lettered, *(Note(escaped(note.text), list(map(escaped, note.points))) for note in notes)]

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
