from __future__ import annotations

from pathlib import Path

import click

from objnav.cli.options import data_root_option, echo


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=Path, metavar="DIR...")
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new run folder.")
@data_root_option
def command(shards: tuple[Path, ...], out: Path, data_root: str | None) -> None:
    """Join a run's shards, proving that each episode is there once. Or join recorded parts."""
    from objnav.cli.eval import conclude
    from objnav.runs.merge import merge

    run = merge(shards, out)
    if run.summary["complete"]:
        echo(f"Each of the {len(run.planned)} episodes is there exactly once.")
    conclude(out, data_root)
