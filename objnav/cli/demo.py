from __future__ import annotations

import shlex
from pathlib import Path

import click

from objnav.cli.options import echo

_PICTURE_FILE = "episode.png"


@click.command("demo")
@click.option(
    "--out", type=Path, default="runs/demo", show_default=True, metavar="DIR", help="The run folder."
)
def command(out: Path) -> None:
    """Score the oracle on the sample houses, with no data, GPU or habitat."""
    from objnav.analysis.reports.video.pictures import episode_picture
    from objnav.cli.eval import conclude
    from objnav.running.evaluation.evaluator import evaluate

    echo("Scoring the oracle on the 30 sample episodes, with the embedded backend.")
    evaluate("oracle", "sample", backend="embedded", out=out, overwrite=_holds_demo(out))
    run = conclude(out, None)
    longest = max(run.episodes(), key=lambda record: len(record.actions))
    episode_picture(run, longest, out / _PICTURE_FILE)
    echo(f"Picture: {out / _PICTURE_FILE}\nCheck the score with: objnav verify {shlex.quote(str(out))}")


def _holds_demo(out: Path) -> bool:
    """Whether the folder holds a finished demo. Runs from other commands are never overwritten."""
    from objnav.runs.reader import run_in

    run = run_in(out)
    if run is None or not run.summary["complete"]:  # an interrupted demo continues
        return False
    return all(launch["command"][1:2] == ["demo"] for launch in run.header["launches"])
