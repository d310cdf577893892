from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, ground_truth_option


@click.command("export")
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.option(
    "--format", "form", required=True, metavar="NAME", help="csv, or a leaderboard format of the run's task."
)
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)
@data_root_option
@dataset_option
@ground_truth_option
def command(folder: Path, form: str, out: Path, **where: Any) -> None:
    """Export a run as CSV, or in its task's leaderboard format.

    r2r is for R2R-CE runs, and rxr is for RxR-CE runs. Both leaderboards are closed.
    """
    from objnav.analysis.reports.export import export
    from objnav.runs import load_run

    export(load_run(folder), form, out, **where)
    echo(out)
