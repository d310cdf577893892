from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.benchmarks.episodes import absolute
from objnav.cli.options import corpus_options, echo
from objnav.core.errors import ObjnavError
from objnav.serving.plan import ServerOptions


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.option(
    "--out",
    required=True,
    type=Path,
    metavar="DIR",
    help="The run folder. New episodes are added to an existing run.",
)
@click.option("--name", metavar="NAME", help="The method's name in tables. Default: its script's.")
@click.option("--dataset", metavar="NAME|FILE", help="The episodes. Default: those in habitat's config.")
@corpus_options
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(out: Path, name: str | None, words: tuple[str, ...], **data: Any) -> None:
    """Score your own habitat script, unchanged, while it runs.

    COMMAND keeps its input, output and exit status. Without a COMMAND, this scores the episodes that a
    killed recorder left in --out.
    """
    from objnav.cli.eval import conclude
    from objnav.running.recording.command import exit_as
    from objnav.running.recording.recorder import JOURNAL_FOLDER, record

    status, has_records, lost = record(absolute(out), words, name, ServerOptions(**data))
    if has_records:
        try:
            conclude(out, data["data_root"], err=True)
        except ObjnavError as error:
            echo(error, err=True)
    if lost:
        echo(lost, err=True)
    exit_as(status if words else int((out / JOURNAL_FOLDER).exists()))
