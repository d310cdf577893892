"""What several commands share: groups of options, and the way to print."""

from __future__ import annotations

import functools
from typing import Any, Callable

import click

from objnav.benchmarks.episodes import CORPORA
from objnav.benchmarks.setting_options import Command, overrides_among, setting_options
from objnav.core.text import printable
from objnav.serving.plan import BACKENDS, ServerOptions

# The fields of `ServerOptions` that options of the same names set.
CHOSEN = ("dataset", "split", "data_root", "task", "ground_truth", "backend", "gpu")


def echo(message: object, *, err: bool = False) -> None:
    """Print a message with control characters escaped, because it may contain untrusted text."""
    click.echo(printable(str(message)), err=err)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add_options(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def _gpu(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None:
        return None
    if value.lower() == "cpu":
        return "cpu"
    if not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither a GPU's number nor 'cpu'.")
    return int(value)


def _shard(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    index, _, count = value.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise click.BadParameter(f"{value!r} is not I/N, such as 2/8.")
    return int(index), int(count)


data_root_option = click.option(
    "--data-root", metavar="DIR", help="Habitat's data folder. Default: $OBJNAV_DATA, or ./data."
)
dataset_option = click.option(
    "--dataset", metavar="FILE", help="The new path of the run's own index file, if it has moved."
)
ground_truth_option = click.option(
    "--ground-truth", metavar="FILE", help="The ground-truth paths for nDTW, for your own VLN-CE episodes."
)
gpu_option = click.option(
    "--gpu",
    metavar="N|cpu",
    callback=_gpu,
    help="The device that habitat renders on. Default: a GPU if there is one.",
)

corpus_options = _together(
    click.option(
        "--split", metavar="NAME", help="The split, such as val. Default: the corpus's first staged split."
    ),
    data_root_option,
    click.option(
        "--task", metavar="NAME", help="The task of your own episode file. `objnav tasks` lists the names."
    ),
    ground_truth_option,
)
data_options = _together(
    click.option(
        "--dataset",
        metavar="NAME|FILE",
        help=f"The episodes: {', '.join(CORPORA)}, a plug-in's corpus, or a split's index file. "
        "Default: hm3d_v1 if staged, otherwise sample.",
    ),
    corpus_options,
)


def web_options(port: int) -> Callable[[Command], Command]:
    return _together(
        click.option(
            "--host",
            default="127.0.0.1",
            show_default=True,
            metavar="ADDRESS",
            help="The address to listen on.",
        ),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=port,
            show_default=True,
            metavar="N",
            help="The port to listen on. 0 takes a free port.",
        ),
        click.option(
            "--allow-host",
            multiple=True,
            metavar="NAME",
            help="Accept requests for this public host name. Can be repeated.",
        ),
    )


overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Remove the run in --out, and start again. If the command is stopped, repeating it continues.",
)

choice_options = _together(
    click.option(
        "--episode", "episodes", multiple=True, metavar="SCENE/ID", help="Play this episode. Can be repeated."
    ),
    click.option(
        "--episodes",
        "episodes_file",
        metavar="FILE",
        help="Play the episodes in this list, or in a paper's subset file.",
    ),
    click.option(
        "--failed-in",
        metavar="RUN",
        help="Play the episodes that failed in another run. The data defaults to that run's.",
    ),
    click.option(
        "--scene", "scenes", multiple=True, metavar="NAME", help="Play only this scene. Can be repeated."
    ),
    click.option(
        "--category",
        "categories",
        multiple=True,
        metavar="NAME",
        help="Play only the episodes with this goal. Can be repeated.",
    ),
    click.option(
        "--seed",
        default=0,
        show_default=True,
        metavar="N",
        help="The run's seed, which decides each episode's seed and the subset.",
    ),
    click.option(
        "--subset", type=int, metavar="N", help="Play N random episodes, drawn in proportion from each scene."
    ),
    click.option("--limit", type=int, metavar="N", help="Play only the first N episodes."),
    click.option(
        "--shard", metavar="I/N", callback=_shard, help="Play part I of N. `objnav merge` joins the parts."
    ),
)

_simulator_options = _together(
    click.option(
        "--backend",
        type=click.Choice(BACKENDS),
        default="auto",
        show_default=True,
        help="The simulator. auto uses habitat if it is installed, and embedded only for the sample.",
    ),
    gpu_option,
    setting_options,
)


def server_options(command: Command) -> Command:
    """Add the data and simulator options, and hand them to `command` as one `options: ServerOptions`."""

    @data_options
    @_simulator_options
    @functools.wraps(command)
    def with_options(**given: Any) -> Any:
        overrides = overrides_among(given)
        chosen = {name: given.pop(name) for name in CHOSEN}
        return command(options=ServerOptions(**chosen, overrides=overrides), **given)

    return with_options
