from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, gpu_option, ground_truth_option


@click.command("verify")
@click.argument("folder", type=Path, metavar="RUN")
@data_root_option
@dataset_option
@ground_truth_option
@click.option(
    "--backend",
    type=click.Choice(["embedded", "habitat"]),
    default="embedded",
    show_default=True,
    help="The simulator to replay on.",
)
@gpu_option
@click.option("--strict", is_flag=True, help="Exit with status 1 unless every episode was replayed.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as one JSON object.")
def command(folder: Path, strict: bool, as_json: bool, **where: Any) -> None:
    """Check a run's score by replaying its actions.

    RUN is a run folder or a pack. This needs the run's episodes, but no agent, model, GPU or habitat.
    """
    from objnav.analysis.verification.verify import verify
    from objnav.runs.reader import load_runs

    verdicts = {run.folder: verify(run, **where) for run in load_runs(folder)}
    if folder in verdicts:
        document, text = verdicts[folder].to_json(), verdicts[folder].to_text()
    else:  # one for each seed
        document = {each.name: verdict.to_json() for each, verdict in verdicts.items()}
        text = "\n\n".join(f"{each}\n{verdict.to_text()}" for each, verdict in verdicts.items())
    echo(json.dumps(document, indent=1, allow_nan=False) if as_json else text)
    has_passed = all(verdict.passed for verdict in verdicts.values())
    is_whole = all(verdict.is_whole for verdict in verdicts.values())
    if strict and has_passed and not is_whole:
        echo("With --strict, that is a failure.", err=True)
    if not (is_whole if strict else has_passed):
        raise click.exceptions.Exit(1)
