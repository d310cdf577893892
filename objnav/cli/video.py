from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, gpu_option
from objnav.core.errors import InputError
from objnav.serving.plan import BACKENDS


@click.command("video")
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("episodes", metavar="[SCENE/ID]...", nargs=-1)
@click.option("--failures", is_flag=True, help="Render every navigation failure.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the videos. Default: RUN-videos, so that the run holds no licensed frames.",
)
@click.option(
    "--fps", type=click.IntRange(1, 60), default=8, show_default=True, metavar="N", help="Actions per second."
)
@data_root_option
@dataset_option
@click.option(
    "--backend",
    type=click.Choice(BACKENDS),
    default="auto",
    help="The renderer. Default: the run's own backend if it is installed, and otherwise embedded.",
)
@gpu_option
def command(
    folder: Path, episodes: tuple[str, ...], failures: bool, out: Path | None, **options: Any
) -> None:
    """Render episodes of a run as video, from their recorded actions."""
    from objnav.analysis.reports.video.mp4 import choose, write_videos
    from objnav.benchmarks.episodes import absolute
    from objnav.runs import load_run

    if not episodes and not failures:
        raise InputError("Name the episodes to render, each as SCENE/ID, or pass --failures.")
    run = load_run(folder)
    chosen = choose(run, episodes, failures=failures)
    if not chosen:
        echo(f"{folder} has no navigation failures.", err=True)
        return
    place = absolute(folder)
    if run.pack and run.pack.file != folder:  # a seed, which is inside a file
        place = Path(f"{place.parent}-{place.name}")
    for file in write_videos(run, chosen, out or Path(f"{place}-videos"), **options):
        echo(file)
