"""One table as terminal text, Markdown, CSV or LaTeX. In each, what users wrote stays text."""

from __future__ import annotations

import csv
import io
import re
import textwrap
from dataclasses import dataclass
from typing import Callable, NamedTuple, Union

from objnav.reports.scoring import FEW_SCENES, ROUGH_MARK, Estimate
from objnav.tasks import Metric
from objnav.text import one_line

INTERVAL_NOTE = "Brackets are 95% intervals, clustered by scene."
ROUGH_NOTE = f"{ROUGH_MARK} From fewer than {FEW_SCENES} scenes, so only a rough guide."
NO_INTERVAL_NOTE = "There is none for a single scene, or for a length or difference that never varies."

_TEXT_WIDTH = 100
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        ROUGH_MARK: r"\dag{}",
    }
)


class Column(NamedTuple):
    name: str  # in CSV
    label: str | None = None  # everywhere else; without one, the column is only in CSV

    @classmethod
    def of(cls, metric: Metric) -> Column:
        return cls(metric.name, metric.label)


class Value(NamedTuple):
    """A number in a metric's unit."""

    metric: Metric
    amount: float | Estimate | None
    signed: bool = False


Cell = Union[str, int, float, Metric, Value]


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str]  # CSV has no place for them, so whatever it needs must also be in a column
    is_wide: bool = False  # few rows of many columns: a terminal shows it on its side

    def grid(self) -> list[list[str]]:
        """The headings, then the rows, as readers see them."""
        shown = [(index, column) for index, column in enumerate(self.columns) if column.label is not None]
        body = [[_written(row[index]) for index, _ in shown] for row in self.rows]
        return [[one_line(column.label or "") for _, column in shown], *body]

    def numeric(self) -> list[bool]:
        return [
            not any(isinstance(row[index], (str, Metric)) for row in self.rows)
            for index, column in enumerate(self.columns)
            if column.label is not None
        ]

    def footnotes(self) -> list[str]:
        estimates = [estimate for row in self.rows for cell in row if (estimate := _estimate(cell))]
        about = [INTERVAL_NOTE] if estimates else []
        about += [NO_INTERVAL_NOTE] * any(estimate.interval is None for estimate in estimates)
        about += [ROUGH_NOTE] * any(estimate.is_rough for estimate in estimates)
        return [one_line(note) for note in (*self.notes, " ".join(about)) if note]


def as_text(table: Table) -> str:
    grid, right = table.grid(), table.numeric()
    if table.is_wide:
        grid = [list(column) for column in zip(*grid)]
        right = [False] * len(grid[0])
    widths = [max(map(len, column)) for column in zip(*grid)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [
        "   ".join(f"{cell:{'>' if flush else '<'}{width}}" for cell, width, flush in zip(row, widths, right))
        for row in grid
    ]
    notes = [
        textwrap.fill(
            note, _TEXT_WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
        for note in table.footnotes()
    ]
    return "\n".join([*map(str.rstrip, lines), "", *notes]).rstrip()


def as_markdown(table: Table) -> str:
    right = table.numeric()
    head, *body = table.grid()
    rows = [
        list(map(_markdown, head)),
        ["---:" if flush else "---" for flush in right],
        *([cell if flush else _markdown(cell) for cell, flush in zip(row, right)] for row in body),
    ]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([lines, *map(_markdown, table.footnotes())])


def as_latex(table: Table) -> str:
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in table.grid())
    alignment = "".join("r" if flush else "l" for flush in table.numeric())
    rows, notes = "\n".join(body), "".join(f"{_latex(note)}\\par\n" for note in table.footnotes())
    return rf"""% Needs \usepackage{{booktabs,graphicx}}
\begin{{table}}
\centering
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{\begin{{tabular}}{{{alignment}}}
\toprule
{head}
\midrule
{rows}
\bottomrule
\end{{tabular}}}}
\par\smallskip\footnotesize\raggedright
{notes}\end{{table}}"""


def as_csv(table: Table) -> str:
    """Scores are unrounded fractions, each followed by the ends of its interval."""
    estimated = [any(_estimate(row[index]) for row in table.rows) for index in range(len(table.columns))]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        column.name + suffix
        for column, has_interval in zip(table.columns, estimated)
        for suffix in (("", "_low", "_high") if has_interval else ("",))
    )
    for row in table.rows:
        writer.writerow(
            field for cell, has_interval in zip(row, estimated) for field in _fields(cell, has_interval)
        )
    return text.getvalue()[:-1]


FORMATS: dict[str, Callable[[Table], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "csv": as_csv,
    "latex": as_latex,
}


def _estimate(cell: Cell) -> Estimate | None:
    return cell.amount if isinstance(cell, Value) and isinstance(cell.amount, Estimate) else None


def _written(cell: Cell) -> str:
    if isinstance(cell, Metric):
        return cell.label
    if not isinstance(cell, Value):
        return f"{cell:.3g}" if isinstance(cell, float) else one_line(str(cell))
    metric, amount, signed = cell
    if isinstance(amount, Estimate):
        return (
            f"{metric.number(amount.mean, signed=signed)} {amount.brackets(metric, signed=signed)}".rstrip()
        )
    return "-" if amount is None else metric.number(amount, signed=signed)


def _fields(cell: Cell, has_interval: bool) -> tuple[object, ...]:
    if estimate := _estimate(cell):
        return (estimate.mean, *(estimate.interval or (None, None)))
    if isinstance(cell, Value):
        return (cell.amount, None, None) if has_interval else (cell.amount,)
    if isinstance(cell, str):
        # Spreadsheets run a cell that starts like a formula.
        return (re.sub(r"^(?=[=+\-@])", "'", one_line(cell)),)
    return (cell.name if isinstance(cell, Metric) else cell,)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]|^[-+]|(?<=\d)[.)](?= )", r"\\\g<0>", text)


def _latex(text: str) -> str:
    """Empty braces keep dashes apart, and keep a leading [ or * from being an option of the line break."""
    return re.sub(r"(?<=-)(?=-)|^(?=[\[*])", "{}", text.translate(_LATEX))
