from __future__ import annotations

import json
from typing import Any

import click

from objnav.cli.options import (
    data_root_option,
    echo,
    gpu_option,
    ground_truth_option,
    split_option,
    task_option,
)
from objnav.hosting import ServerOptions


@click.command("audit")
@click.argument("dataset", metavar="DATA", required=False)
@split_option
@data_root_option
@task_option
@ground_truth_option
@click.option("--success-radius", type=float, metavar="METRES", help="Default: the benchmark's.")
@click.option("--max-steps", type=int, help="Default: the benchmark's.")
@gpu_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, which names every episode.")
def command(success_radius: float | None, max_steps: int | None, as_json: bool, **chosen: Any) -> None:
    """Say what a split can and cannot measure.

    DATA is a corpus's name or a split's index file, as --dataset takes elsewhere.
    """
    from objnav.audit.split import as_text, audit

    settings = {"success_radius": success_radius, "max_steps": max_steps}
    overrides = {name: value for name, value in settings.items() if value is not None}
    found = audit(ServerOptions(**chosen, overrides=overrides))
    echo(json.dumps(found, indent=1, allow_nan=False) if as_json else as_text(found))
