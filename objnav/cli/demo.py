from __future__ import annotations

import shlex
from pathlib import Path

import click

from objnav.cli.options import echo

_PICTURE_FILE = "episode.png"


@click.command("demo")
@click.option("--out", type=Path, default="runs/demo", show_default=True, metavar="DIR")
def command(out: Path) -> None:
    """Score the oracle on the sample houses. Needs no data, GPU or habitat."""
    from objnav.cli.eval import conclude
    from objnav.evaluation.evaluator import evaluate
    from objnav.reports.video.pictures import episode_picture

    echo("Scoring the oracle on the 30 sample episodes, with the embedded backend.")
    _forget_last_demo(out)
    evaluate("oracle", "sample", backend="embedded", out=out)
    run = conclude(out, None)
    longest = max(run.episodes(), key=lambda record: len(record.actions))
    episode_picture(run, longest, out / _PICTURE_FILE)
    echo(f"Picture: {out / _PICTURE_FILE}\nCheck the score with: objnav verify {shlex.quote(str(out))}")


def _forget_last_demo(out: Path) -> None:
    """A demo plays afresh each time. A run that any other command made is never removed."""
    from objnav.runs import reader as files

    if (out / files.HEADER_FILE).exists():
        launches = files.load_run(out).header["launches"]
        if all(launch["command"][1:2] == ["demo"] for launch in launches):
            for name in (files.REPORT_FILE, files.SUMMARY_FILE, files.EPISODES_FILE, files.HEADER_FILE):
                (out / name).unlink(missing_ok=True)
