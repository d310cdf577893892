from __future__ import annotations

import dataclasses
import textwrap
from pathlib import Path

import click

from objnav.cli.options import echo
from objnav.cli.report import format_option
from objnav.core.errors import InputError, Range

_WINS_SHOWN = 10  # for each run


@click.command("compare")
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
@click.option("--wins", is_flag=True, help="List every episode in which only one of the runs succeeded.")
@click.option("--causes", is_flag=True, help="Print only how the causes from `objnav diagnose` moved.")
@click.option(
    "--radius",
    type=float,
    metavar="METRES",
    help="Re-score both runs at this success radius. Runs that differ only in their radius are "
    "re-scored at a common one by default.",
)
@format_option
def command(a: Path, b: Path, wins: bool, causes: bool, radius: float | None, form: str) -> None:
    """Compare two runs episode by episode, and test the difference.

    Runs that selected different episodes of one split are compared on the episodes that they share.
    """
    from objnav.analysis.reports.scoring import scores_of
    from objnav.analysis.reports.tables.comparison import Comparison
    from objnav.analysis.reports.tables.formats import FORMATS
    from objnav.analysis.reports.tables.table import Note
    from objnav.runs import load_run

    if wins and causes:
        raise InputError("--wins and --causes each print their own table. Give one of them.")
    radius = Range(0.001, 100).validate_optional("--radius", radius)
    of_a, of_b = scores_of([load_run(a), load_run(b)])
    comparison = Comparison(of_a, of_b, radius)
    write, won = FORMATS[form], comparison.wins()
    if causes:
        echo(write(comparison.causes()))
        return
    echo(write(won if wins else comparison.differences()))
    if wins or form != "text":
        return
    echo(f"\n{textwrap.fill(comparison.tally(), 100)}")
    first = [row for winner in "AB" for row in [row for row in won.rows if row[0] == winner][:_WINS_SHOWN]]
    if first:
        notes = [Note(f"--wins lists all {len(won.rows)}.")] if len(first) < len(won.rows) else []
        echo(f"\n{write(dataclasses.replace(won, rows=first, notes=notes))}")
    if comparison.is_diagnosed:
        moved = comparison.causes()  # its last note is its own, and the others are printed above
        echo(f"\n{write(dataclasses.replace(moved, notes=moved.notes[-1:]))}")
