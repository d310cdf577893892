"""Formats a table as terminal text, Markdown, CSV or LaTeX. Users' text is escaped in each format."""

from __future__ import annotations

import csv
import io
import re
import textwrap
from typing import Callable

from objnav.analysis.reports.tables.latex import as_latex
from objnav.analysis.reports.tables.table import Cell, Table, Value, estimate_in
from objnav.benchmarks.tasks import Metric
from objnav.core.text import one_line

_TEXT_WIDTH = 100


def as_text(table: Table) -> str:
    grid, right = table.grid(), table.numeric()
    if table.is_wide:
        grid = [list(column) for column in zip(*grid)]
        right = [False] * len(grid[0])
    if groups := [cell for name, span in table.groups() for cell in (name, *[""] * (span - 1))]:
        grid.insert(0, groups)
        right = [False] * len(right)
    widths = [max(map(len, column)) for column in zip(*grid)]
    grid.insert(2 if groups else 1, ["-" * width for width in widths])
    lines = [
        "   ".join(f"{cell:{'>' if flush else '<'}{width}}" for cell, width, flush in zip(row, widths, right))
        for row in grid
    ]
    notes = []
    for note in table.footnotes():
        notes.append(_wrapped(note.text, "", "  "))
        notes += [_wrapped(point, "  - ", "    ") for point in note.points]
    return "\n".join([*map(str.rstrip, lines), "", *notes]).rstrip()


def as_markdown(table: Table) -> str:
    right = table.numeric()
    head, *body = table.grid()
    if groups := [name for name, span in table.groups() for _ in range(span)]:
        head = [f"{group} {label}".strip() for group, label in zip(groups, head)]
    rows = [
        list(map(_markdown, head)),
        ["---:" if flush else "---" for flush in right],
        *([cell if flush else _markdown(cell) for cell, flush in zip(row, right)] for row in body),
    ]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    paragraphs = [lines]
    for note in table.footnotes():
        paragraphs.append(_markdown(note.text))
        if note.points:
            paragraphs.append("\n".join(f"- {_markdown(point)}" for point in note.points))
    return "\n\n".join(paragraphs)


def as_csv(table: Table) -> str:
    """Format a table as CSV. Scores are unrounded fractions, each followed by the ends of its interval."""
    estimated = [any(estimate_in(row[index]) for row in table.rows) for index in range(len(table.columns))]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        _inert(column.name + suffix)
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


def _wrapped(text: str, first_indent: str, later_indent: str) -> str:
    return textwrap.fill(
        text,
        _TEXT_WIDTH,
        initial_indent=first_indent,
        subsequent_indent=later_indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _fields(cell: Cell, has_interval: bool) -> tuple[object, ...]:
    if estimate := estimate_in(cell):
        return (estimate.mean, *(estimate.interval or (None, None)))
    if isinstance(cell, Value):
        return (cell.amount, None, None) if has_interval else (cell.amount,)
    if isinstance(cell, str):
        return (_inert(cell),)
    return (cell.name if isinstance(cell, Metric) else cell,)


def _inert(text: str) -> str:
    """Escape text that starts like a formula, which a spreadsheet would otherwise execute."""
    return re.sub(r"^(?=[=+\-@])", "'", one_line(text))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]|^[-+]|(?<=\d)[.)](?= )", r"\\\g<0>", text)
