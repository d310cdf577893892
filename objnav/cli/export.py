from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, ground_truth_option
from objnav.tasks import DEFINITIONS

_FORMATS = dict.fromkeys(name for each in DEFINITIONS.values() for name, _ in each.leaderboards)


@click.command("export")
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.option("--format", "form", required=True, type=click.Choice([*_FORMATS, "csv"]))
@click.option("--out", required=True, metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@data_root_option
@dataset_option
@ground_truth_option
def command(folder: Path, form: str, out: Path, **where: Any) -> None:
    """Write a run as one row for each episode, or in its task's leaderboard format.

    r2r is for R2R-CE runs, and rxr is for RxR-CE runs. Both leaderboards are closed.
    """
    from objnav.reports.export import export
    from objnav.runs import load_run

    export(load_run(folder), form, out, **where)
    echo(out)
