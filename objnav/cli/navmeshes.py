from __future__ import annotations

import click

from objnav.cli.help import GroupedCommand
from objnav.cli.options import echo, server_options
from objnav.core.errors import DataError
from objnav.core.storage import cache_folder
from objnav.serving.plan import ServerOptions


@click.command("navmeshes", cls=GroupedCommand)
@server_options
def command(options: ServerOptions) -> None:
    """Build a split's navmeshes, and print their hashes.

    Habitat builds them if it is installed. Otherwise objnav's own builder does.
    """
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
    echo(f"Built navmeshes are in {cache_folder() / 'navmeshes'}. The scenes' licence applies to them.")
