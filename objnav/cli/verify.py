from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, gpu_option, ground_truth_option


@click.command("verify")
@click.argument("folder", type=Path, metavar="DIR")
@data_root_option
@dataset_option
@ground_truth_option
@click.option("--backend", type=click.Choice(["embedded", "habitat"]), default="embedded", show_default=True)
@gpu_option
@click.option("--strict", is_flag=True, help="Exit 1 unless every record was replayed.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as one JSON object.")
def command(folder: Path, strict: bool, as_json: bool, **where: Any) -> None:
    """Check a run's score by replaying its actions. Needs no agent."""
    from objnav.replay.verify import verify
    from objnav.runs import load_run

    verdict = verify(load_run(folder), **where)
    echo(json.dumps(verdict.to_json(), indent=1, allow_nan=False) if as_json else verdict.to_text())
    if strict and verdict.passed and not verdict.is_whole:
        echo("With --strict, that is a failure.", err=True)
    if not (verdict.is_whole if strict else verdict.passed):
        raise click.exceptions.Exit(1)
