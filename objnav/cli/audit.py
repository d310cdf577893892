from __future__ import annotations

import json
from typing import Any

import click

from objnav.benchmarks.setting_options import overrides_among, setting_options
from objnav.cli.options import corpus_options, echo
from objnav.serving.plan import ServerOptions


@click.command("audit")
@click.argument("dataset", metavar="DATA", required=False)
@corpus_options
@setting_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, which names every episode.")
def command(as_json: bool, **chosen: Any) -> None:
    """Say what a split can and cannot measure.

    DATA is a corpus's name or a split's index file, as --dataset takes elsewhere.
    """
    from objnav.analysis.audit.split import as_text, audit

    overrides = overrides_among(chosen)
    found = audit(ServerOptions(**chosen, overrides=overrides))
    echo(json.dumps(found, indent=1, allow_nan=False) if as_json else as_text(found))
