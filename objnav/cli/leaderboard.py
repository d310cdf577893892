from __future__ import annotations

from pathlib import Path

import click

from objnav.cli.options import data_root_option, echo
from objnav.cli.report import papers_option


@click.command("leaderboard")
@click.argument("packs", metavar="PACK...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the site. A leaderboard that is already there is replaced.",
)
@data_root_option
@papers_option
def command(packs: list[Path], out: Path, data_root: str | None, papers: Path | None) -> None:
    """Replay packs, and write a leaderboard that opens offline.

    Replays are cached, so only new packs take time. If a pack fails, the site lists it as failed, and the
    exit status is 1.
    """
    from objnav.analysis.leaderboard.entry import Standing
    from objnav.analysis.leaderboard.site import write_site
    from objnav.analysis.reports.reported import read_reported

    entries = write_site(packs, out, data_root, read_reported(papers) if papers else [])
    for entry in entries:
        echo(f"{entry.standing.value}: {entry.name}")
    echo(f"Wrote {out / 'index.html'}")
    if any(entry.standing is Standing.FAILED for entry in entries):
        raise click.exceptions.Exit(1)
