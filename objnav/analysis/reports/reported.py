"""Reads the scores that papers report, from a CSV file. docs/reference/leaderboard.md has its columns."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence

from objnav.benchmarks.episodes.catalogue import ALIASES, find_corpus
from objnav.benchmarks.tasks import SPL, SUCCESS, Metric, TaskDefinition, definition_of
from objnav.benchmarks.tasks.registry import all_definitions
from objnav.core.errors import DataError, InputError, unknown_name
from objnav.core.text import one_line

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 20
REPORTED = "reported, not verified"

_FIELDS = ("method", "dataset", "split", "source", "settings")
_OTHER_HEADINGS = {
    "corpus": "dataset",
    "sr": "success",
    "success_rate": "success",
    "softspl": "soft_spl",
    "ne": "distance_to_goal",
    "dtg": "distance_to_goal",
    "os": "oracle_success",
    "osr": "oracle_success",
    "tl": "path_length",
}
_DELIMITERS = ",;\t"
_NO_VALUE = ("", "-", "–", "—", "n/a", "na", "#n/a", "nan")
_NUMBER = re.compile(r"(?P<number>(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?)\s*(?P<percent>%?)", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d*,\d{3}")
_COLUMNS_HINT = f"It needs a row with the headings {', '.join(_FIELDS)}, and metrics such as success and spl."


@dataclass(frozen=True)
class Reported:
    """One method's scores on one split, as a paper gives them."""

    method: str
    definition: TaskDefinition
    data: str  # the corpus and its split
    source: str
    settings: str
    scores: dict[Metric, float]  # shares are from 0 to 1


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by the name of their column


class _Number(NamedTuple):
    value: float
    is_percent: bool  # by its own sign, or by its heading's

    @property
    def is_bare_and_over_one(self) -> bool:
        return not self.is_percent and self.value > 1


def read_reported(file: Path) -> list[Reported]:
    """Raises `DataError`, with the line and the remedy, if the file is not valid."""
    try:
        with file.open("rb") as stored:
            content = stored.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise DataError(f"{file} is over {MAX_BYTES >> 20} MiB, too much for a table of papers.")
        return _parse(content.decode("utf-8-sig"), file)
    except UnicodeDecodeError as error:
        raise DataError(f"{file} is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.") from error
    except (OSError, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {file}: {reason}. Give a CSV file as --papers.") from error


def _parse(text: str, file: Path) -> list[Reported]:
    headings, rows = _table(text, file)
    known = {metric.name: metric for definition in all_definitions() for metric in definition.metrics}
    metrics = [known[name] for name in headings if name in known]
    if not metrics:
        raise DataError(f"{file} has no column for a metric. {_COLUMNS_HINT}")
    if ignored := [headings[name] for name in headings if name not in known and name not in _FIELDS]:
        log.warning("These columns of %s are not metrics, and are ignored: %s.", file, ", ".join(ignored))
    percent_columns = {metric for metric in metrics if "%" in headings[metric.name]}
    numbers = []
    for row in rows:
        with _naming_line(file, row.line):
            parsed = {each: _number(row.cells[each.name], each, each in percent_columns) for each in metrics}
        numbers.append({metric: number for metric, number in parsed.items() if number})
    # Papers write a share as 52.5 or as 0.525. A file with no bare share over 1 holds fractions.
    shares = (number for each in numbers for metric, number in each.items() if metric.is_share)
    has_percentages = any(number.is_bare_and_over_one for number in shares)
    found = []
    for row, of_row in zip(rows, numbers):
        with _naming_line(file, row.line):
            scores = {metric: _score(number, metric, has_percentages) for metric, number in of_row.items()}
            found.append(_reported(row.cells, scores))
    return found


@contextlib.contextmanager
def _naming_line(file: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise DataError(f"{file}, line {line}: {error}") from error


def _table(text: str, file: Path) -> tuple[dict[str, str], list[_Row]]:
    """Return each column's heading by its name, and the rows. Anything above the headings is a title."""
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for headings in reader:
            names = list(map(_column_name, headings))
            if "method" in names and len(names) > 1:
                with _naming_line(file, reader.line_num):
                    _check_headings(names)
                lines = [(reader.line_num, cells) for cells in reader]
                named = {name: one_line(heading) for name, heading in zip(names, headings) if name}
                return named, list(_rows(names, lines, file))
    raise DataError(f"{file} has no column named method. {_COLUMNS_HINT}")


def _column_name(heading: str) -> str:
    """Turn a heading such as "Success Rate (%) ↑" into "success"."""
    name = "_".join(re.findall(r"[a-z\d]+", re.sub(r"[(\[]\s*(%|m)\s*[)\]]", "", heading.lower())))
    return _OTHER_HEADINGS.get(name, name)


def _check_headings(names: Sequence[str]) -> None:
    if missing := [field for field in _FIELDS if field not in names]:
        raise InputError(f"There is no column named {missing[0]}. {_COLUMNS_HINT}")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"Two columns hold {repeated[0]}. Remove one.")


def _rows(names: Sequence[str], lines: Sequence[tuple[int, list[str]]], file: Path) -> Iterator[_Row]:
    for line, raw_cells in lines:
        cells = list(map(one_line, raw_cells))
        # Without its closing quote, a cell takes in the rows below it.
        if len(cells) < len(names) and any("\n" in cell.strip() for cell in raw_cells[-1:]):
            raise DataError(f"{file}, line {line}: A quote before this line is never closed. Close it.")
        if not any(cells) or list(map(_column_name, cells)) == names:
            continue
        pairs = list(itertools.zip_longest(names, cells, fillvalue=""))
        if any(cell for _, cell in pairs[len(names) :]):
            raise DataError(
                f"{file}, line {line}: There are more values than headings. Put quotes around text that "
                "contains the separator."
            )
        yield _Row(line, dict(pairs))


def _number(cell: str, metric: Metric, is_in_percent: bool) -> _Number | None:
    if cell.lower() in _NO_VALUE:
        return None
    match = _NUMBER.fullmatch(cell)
    if not match or (match["percent"] and not metric.is_share):
        raise InputError(f"{metric.name} is {cell!r:.40}. Write only a number, or leave the cell empty.")
    if not metric.is_share and _MAYBE_THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{metric.name} is {cell}, which is ambiguous. Write it without the comma, or with a point."
        )
    return _Number(float(match["number"].replace(",", ".")), is_in_percent or bool(match["percent"]))


def _score(number: _Number, metric: Metric, has_percentages: bool) -> float:
    if not metric.is_share:
        return number.value
    if number.value > 100:
        raise InputError(f"{metric.name} is {number.value:g}, which is over 100%. Correct it.")
    if number.is_percent or number.value > 1:
        return number.value / 100
    if has_percentages and number.value:
        raise InputError(
            f"{metric.name} is {number.value:g}, but other cells have percentages. Write it as "
            f"{number.value:g}% or as {100 * number.value:g}%."
        )
    return number.value


def _reported(cells: Mapping[str, str], scores: dict[Metric, float]) -> Reported:
    if empty := [field for field in _FIELDS if not cells[field]]:
        raise InputError(f"The cell for {empty[0]} is empty. Fill it in, or remove the row.")
    dataset = cells["dataset"]
    corpus = find_corpus(dataset if dataset in ALIASES else _identifier(dataset))
    split = _identifier(cells["split"])
    if split not in corpus.splits:
        raise unknown_name(f"split of {corpus.name}", cells["split"], corpus.splits)
    if not scores:
        raise InputError("The row has no score. Add one, or remove the row.")
    definition = definition_of(corpus.task)
    if foreign := [metric.name for metric in scores if metric not in definition.metrics]:
        raise InputError(f"{definition.title} has no metric {foreign[0]}. Leave that cell empty.")
    if scores.get(SPL, 0) > scores.get(SUCCESS, 1) and SUCCESS in definition.headline:
        raise InputError("SPL is above success, which it cannot be. Check both, and write each with %.")
    return Reported(
        cells["method"], definition, f"{corpus.name} {split}", cells["source"], cells["settings"], scores
    )


def _identifier(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.lower())
