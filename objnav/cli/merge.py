from __future__ import annotations

from pathlib import Path

import click

from objnav.cli.options import data_root_option, echo


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=Path, metavar="DIR...")
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new run folder.")
@data_root_option
def command(shards: tuple[Path, ...], out: Path, data_root: str | None) -> None:
    """Join shards or recorded parts into one run.

    Shards are merged only if they hold each episode exactly once.
    """
    from objnav.cli.eval import conclude
    from objnav.runs.merge import merge

    run = merge(shards, out)
    if run.summary["complete"]:
        echo(f"Each of the {len(run.planned)} episodes is there exactly once.")
    conclude(out, data_root)
