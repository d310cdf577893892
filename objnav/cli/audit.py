from __future__ import annotations

import json
from typing import Any

import click

from objnav.benchmarks.setting_options import overrides_among, setting_options
from objnav.cli.help import GroupedCommand
from objnav.cli.options import data_options, echo
from objnav.core.errors import InputError
from objnav.serving.plan import ServerOptions


@click.command("audit", cls=GroupedCommand)
@click.argument("data", metavar="[DATA]", required=False)
@data_options
@setting_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, which names every episode.")
def command(data: str | None, dataset: str | None, as_json: bool, **chosen: Any) -> None:
    """Find the episodes of a split that cannot be won, or are trivial.

    DATA is a short way to give --dataset.
    """
    from objnav.analysis.audit.split import as_text, audit

    if data and dataset and data != dataset:
        raise InputError(f"The data is given twice, as {data} and as --dataset {dataset}. Leave one out.")
    overrides = overrides_among(chosen)
    found = audit(ServerOptions(dataset=dataset or data, **chosen, overrides=overrides))
    echo(json.dumps(found, indent=1, allow_nan=False) if as_json else as_text(found))
