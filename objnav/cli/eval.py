from __future__ import annotations

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from objnav.cli.help import GroupedCommand
from objnav.cli.options import CHOSEN, choice_options, echo, overwrite_option, server_options
from objnav.core.errors import InputError, ObjnavError
from objnav.core.values import parse_value
from objnav.serving.plan import ServerOptions

if TYPE_CHECKING:
    from objnav.runs import Run
    from objnav.runs.opening import Overwrite

_INTERRUPTED = 130


def _settings(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name.isidentifier():
            raise click.BadParameter("Write KEY=VALUE, where KEY is an argument of the agent's __init__.")
        settings[name] = parse_value(text)
    return settings


def _seeds(_context: click.Context, _parameter: click.Parameter, text: str | None) -> list[int]:
    try:
        return [] if text is None else list(dict.fromkeys(map(int, text.split(","))))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 0,1,2.") from None


AGENT_FORMS = "oracle, random, baseline, probe, a plug-in, MODULE:CLASS, FILE.py:CLASS or FILE.json."
agent_args_option = click.option(
    "--agent-arg",
    "agent_args",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_settings,
    help="An argument for the agent's __init__. VALUE is read as JSON or a Python literal, and otherwise "
    "as text. Can be repeated.",
)


@click.command("eval", cls=GroupedCommand)
@click.option("--agent", required=True, metavar="SPEC", help=f"The agent: {AGENT_FORMS}")
@agent_args_option
@click.option(
    "--credential",
    "credentials",
    multiple=True,
    metavar="KEY",
    help="Treat this --agent-arg as a secret: hide it, and allow it to change when the run is continued.",
)
@click.option("--model", metavar="NAME", help="The language model that a graph calls.")
@click.option(
    "--out", required=True, type=Path, metavar="DIR", help="The run folder. An existing run is continued."
)
@click.option("--name", metavar="NAME", help="The run's name in tables. Default: the agent's.")
@overwrite_option
@click.option("--in-process", is_flag=True, help="Run the agent in this process, for a debugger or profiler.")
@server_options
@click.option(
    "--workers", type=int, metavar="N", help="The number of servers to start, each with an agent. Default: 1."
)
@click.option(
    "--envs",
    default=1,
    metavar="N",
    help="For a BatchAgent, the number of servers that each copy drives. Default: 1.",
)
@click.option("--agent-gpus", type=int, metavar="N", help="Give each agent N GPUs, and hide the others.")
@click.option(
    "--server",
    "servers",
    multiple=True,
    metavar="URL",
    help="Use a running server. Repeat it for more workers.",
)
@click.option(
    "--executor",
    type=click.Choice(["local", "ray"]),
    default="local",
    show_default=True,
    help="Run the workers on this machine, or on a Ray cluster.",
)
@choice_options
@click.option(
    "--seeds",
    metavar="0,1,2",
    callback=_seeds,
    help="Play the same episodes with each of these seeds, into DIR/seed-N.",
)
@click.option(
    "--seconds-per-step",
    default=30.0,
    show_default=True,
    metavar="SECONDS",
    help="An episode's time limit is this value times the step budget.",
)
@click.option(
    "--server-timeout",
    default=300.0,
    show_default=True,
    metavar="SECONDS",
    help="How long a server may stay silent before it counts as hung.",
)
@click.option(
    "--retries",
    default=2,
    show_default=True,
    metavar="N",
    help="How often to retry an episode whose server failed.",
)
@click.option("--retry-errors", is_flag=True, help="Play the episodes that are recorded as errors again.")
@click.option(
    "--keep-errors", is_flag=True, help="After five errors in a row, score them 0 instead of stopping."
)
def command(
    options: ServerOptions, out: Path, seed: int, seeds: list[int], overwrite: bool, **arguments: Any
) -> None:
    """Score an agent on a split.

    The results go into a run folder. If the command is stopped, repeat it to continue the run.
    """
    from objnav.running.evaluation.evaluator import evaluate

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as schedulers and `docker stop` send
    arguments.update({name: getattr(options, name) for name in CHOSEN}, overrides=options.overrides)
    folders, errors = _folders(out, seed, seeds), 0
    for each, folder in folders.items():
        removal = (
            _overwrite_for_seed(out, folder, list(folders.values())) if overwrite and seeds else overwrite
        )
        try:
            summary = evaluate(out=folder, seed=each, subset_seed=seed, overwrite=removal, **arguments)
        except KeyboardInterrupt:
            echo("Interrupted.", err=True)
            raise click.exceptions.Exit(_INTERRUPTED) from None
        conclude(folder, options.data_root, err=bool(seeds))
        if summary["errors"] == summary["episodes"]:
            raise ObjnavError("Every episode failed. episodes.jsonl has each error in full.")
        errors += summary["errors"]
    if seeds:
        from objnav.analysis.reports.scoring import Scores
        from objnav.analysis.reports.tables.formats import as_text
        from objnav.analysis.reports.tables.paper import paper_table
        from objnav.runs.reader import load_runs

        echo(as_text(paper_table(list(map(Scores, load_runs(*folders.values()))))))
    if errors:
        echo(
            "Errors score 0. Add --retry-errors to play those episodes again. If the errors were the "
            "agent's own, the score will then be labelled.",
            err=True,
        )


def _folders(out: Path, seed: int, seeds: list[int]) -> dict[int, Path]:
    from objnav.runs.reader import HEADER_FILE, SEED_FOLDER, seed_folders

    if seeds and (out / HEADER_FILE).exists():
        raise InputError(f"{out} holds a run of one seed. Choose another --out for --seeds.")
    if not seeds and seed_folders(out):
        raise InputError(f"{out} holds a run for each seed. Give --seeds, or choose another --out.")
    return {each: out / SEED_FOLDER.format(each) for each in seeds} or {seed: out}


def _overwrite_for_seed(out: Path, folder: Path, folders: list[Path]) -> Overwrite:
    """The first seed removes the old runs of all seeds, unless this command began them and is unfinished."""
    from objnav.runs.opening import Overwrite
    from objnav.runs.reader import run_in, seed_folders

    scope = " ".join(each.name for each in folders)
    if folder != folders[0]:
        return Overwrite(scope, keeps_complete_run=True)
    runs = [run_in(each) for each in folders]
    is_finished = all(run and run.summary["complete"] for run in runs)
    others = [each.absolute() for each in seed_folders(out) if each != folder]
    return Overwrite(scope, keeps_complete_run=not is_finished, other_runs=others)


def conclude(folder: Path, data_root: str | None, *, err: bool = False) -> Run:
    """Print a finished run's scores, and write its report."""
    from objnav.analysis.reports.page.render import score_table, write_report
    from objnav.core.container import host_path
    from objnav.runs import load_run

    run = load_run(folder)
    echo(score_table([run]), err=err)
    echo(f"Report: {host_path(write_report(run, data_root))}", err=err)
    return run
