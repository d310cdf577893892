from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.benchmarks.episodes import absolute
from objnav.benchmarks.setting_options import assignment_options
from objnav.cli.options import corpus_options, echo
from objnav.core.errors import InputError, ObjnavError
from objnav.serving.plan import ServerOptions

_MAX_WORKERS = 256


@click.command("record", context_settings={"allow_interspersed_args": False})
@click.option(
    "--out",
    required=True,
    type=Path,
    metavar="DIR",
    help="The run folder. New episodes are added to an existing run.",
)
@click.option("--name", metavar="NAME", help="The method's name in tables. Default: its script's.")
@click.option(
    "--dataset",
    metavar="NAME|FILE",
    help="The episodes. Default: those in habitat's config. Code without habitat-lab needs this option.",
)
@corpus_options
@assignment_options
@click.option("--resume", is_flag=True, help="Make the script skip the episodes that are finished.")
@click.option(
    "--workers",
    type=click.IntRange(1, _MAX_WORKERS),
    metavar="N",
    help="Run N copies of the command, each with a share of the unfinished episodes and a GPU.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="With --resume or --workers: play only the script's first N episodes.",
)
@click.option(
    "--rescore",
    "original",
    type=Path,
    metavar="RUN",
    help="Run no command, but score the moves of this recorded run with other settings.",
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(
    out: Path,
    name: str | None,
    preset: str | None,
    assigned: dict[str, Any],
    resume: bool,
    workers: int | None,
    limit: int | None,
    original: Path | None,
    words: tuple[str, ...],
    **data: Any,
) -> None:
    """Score your own habitat script, unchanged, while it runs.

    COMMAND keeps its input, output and exit status, except with --workers. Without a COMMAND, this scores
    the episodes that a killed recorder left in --out.
    """
    from objnav.cli.eval import conclude
    from objnav.running.recording.command import exit_as
    from objnav.running.recording.journals import JOURNAL_FOLDER
    from objnav.running.recording.recorder import Skipping, record, rescore

    skipping = Skipping(workers, limit) if resume or workers else None
    if skipping and not words:
        raise InputError("--resume and --workers need the command to run. Give it after --.")
    if limit and not skipping:
        raise InputError("--limit works only with --resume or --workers. Add one of them.")
    if original and words:
        raise InputError("--rescore runs no command. Leave out one or the other.")
    given = ServerOptions.of(assigned, preset, **data)
    if original:
        status, has_records, notes = rescore(absolute(original), absolute(out), name, given)
    else:
        status, has_records, notes = record(absolute(out), words, name, given, skipping)
    if has_records:
        try:
            conclude(out, data["data_root"], err=True)
        except ObjnavError as error:
            echo(error, err=True)
    for note in notes:
        echo(note, err=True)
    exit_as(status if words else int((out / JOURNAL_FOLDER).exists()))
