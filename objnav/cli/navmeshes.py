from __future__ import annotations

import click

from objnav.cli.options import echo, server_options
from objnav.core.errors import DataError
from objnav.core.storage import cache_folder
from objnav.serving.plan import ServerOptions


@click.command("navmeshes")
@server_options
def command(options: ServerOptions) -> None:
    """Build a split's navmeshes: with habitat where it is installed, and otherwise with objnav's builder."""
    from objnav.running.evaluation.navmeshes import prepare_navmeshes

    failures = 0
    for scene, outcome in prepare_navmeshes(options):
        if isinstance(outcome, DataError):
            failures += 1
            echo(outcome, err=True)
        else:
            echo(f"{outcome.sha256}  {scene}  ({outcome.builder})")
    if failures:
        raise DataError(f"{failures} of the scenes have no navmesh, for the reasons above.")
    echo(f"Those that were built are in {cache_folder() / 'navmeshes'}. They come under the scenes' licence.")
