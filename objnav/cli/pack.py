from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, ground_truth_option


@click.command("pack")
@click.argument("folders", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    required=True,
    metavar="FILE.zip",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The pack to write.",
)
@click.option("--name", metavar="NAME", help="The method's public name. Default: the run's name.")
@click.option("--paper", metavar="URL", help="The web address of the method's paper.")
@click.option("--code", metavar="URL", help="The web address of the method's code.")
@data_root_option
@dataset_option
@ground_truth_option
def command(
    folders: list[Path], out: Path, name: str | None, paper: str | None, code: str | None, **where: Any
) -> None:
    """Verify a run, and write it as one small file that is safe to publish.

    Give several runs, or the folder that --seeds made, to pack the seeds of one experiment together.
    """
    from objnav.analysis.packing.citation import sentence_for_paper
    from objnav.analysis.packing.pack import About, write_pack
    from objnav.runs.reader import load_runs

    packed = write_pack(load_runs(*folders), out, About(name, paper, code), **where)
    echo(f"Verified {packed.name}, and wrote {out} ({len(packed.pack.content) / 1000:,.0f} kB).")
    echo(f"SHA-256: {packed.pack.sha256}")
    echo(f"For your paper:\n{sentence_for_paper(packed)}")
