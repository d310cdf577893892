"""What several commands share: groups of options, and the way to print."""

from __future__ import annotations

import functools
from typing import Any, Callable

import click

from objnav.episodes.selection import TASK_NAMES
from objnav.hosting import BACKENDS, ServerOptions
from objnav.text import printable

Command = Callable[..., Any]

# The fields of `ServerOptions` that options of the same names set.
CHOSEN = ("dataset", "split", "data_root", "task", "ground_truth", "backend", "gpu")


def echo(message: object, *, err: bool = False) -> None:
    """Paths, categories, instructions and errors are other people's text, which a terminal must not obey."""
    click.echo(printable(str(message)), err=err)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(
        lambda wrapped, option: option(wrapped), reversed(options), command
    )


def _gpu(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value.lower() == "cpu":
        return value and "cpu"
    if not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither a GPU's number nor 'cpu'.")
    return int(value)


def _resolution(_context: click.Context, _parameter: click.Parameter, value: str | None) -> list[int] | None:
    sides = [] if value is None else value.lower().split("x")
    if sides and (len(sides) != 2 or not all(map(str.isdecimal, sides))):
        raise click.BadParameter(f"{value!r} is not WIDTHxHEIGHT, such as 640x480.")
    return [int(side) for side in sides] or None


data_root_option = click.option(
    "--data-root", metavar="DIR", help="Habitat's data folder. Default: $OBJNAV_DATA, or ./data."
)
dataset_option = click.option("--dataset", metavar="FILE", help="Where the run's own index file is now.")
ground_truth_option = click.option(
    "--ground-truth", metavar="FILE", help="The walks for nDTW, for your own VLN-CE episodes."
)
split_option = click.option("--split", metavar="S", help="Default: the corpus's first staged split.")
task_option = click.option("--task", type=click.Choice(TASK_NAMES), help="What your own episodes are for.")
gpu_option = click.option(
    "--gpu", metavar="N|cpu", callback=_gpu, help="Where habitat renders. Default: a GPU if there is one."
)

data_options = _together(
    click.option(
        "--dataset",
        metavar="NAME|FILE",
        help="hm3d_v1, hm3d_v2, mp3d_v1, r2r, rxr, sample, sample_vln, or a split's index file. "
        "Default: hm3d_v1 if it is staged, otherwise sample.",
    ),
    split_option,
    data_root_option,
    task_option,
    ground_truth_option,
)

_simulator_options = _together(
    click.option("--backend", type=click.Choice(BACKENDS), default="auto", show_default=True),
    gpu_option,
    click.option(
        "--max-steps", type=int, help="The step budget. This and those below make a run non-standard."
    ),
    click.option("--success-radius", type=float, metavar="METRES"),
    click.option("--resolution", metavar="WxH", callback=_resolution, help="Of both RGB and depth."),
    click.option("--hfov", type=int, metavar="DEGREES"),
    click.option("--min-depth", type=float, metavar="METRES"),
    click.option("--max-depth", type=float, metavar="METRES"),
    click.option("--sliding/--no-sliding", default=None, help="Whether the agent slides along walls."),
)


def server_options(command: Command) -> Command:
    """Add the data and simulator options, and hand them to `command` as one `options: ServerOptions`."""

    @data_options
    @_simulator_options
    @functools.wraps(command)
    def with_options(**given: Any) -> Any:
        settings = ("max_steps", "success_radius", "hfov", "min_depth", "max_depth", "sliding")
        overrides = {name: value for name in settings if (value := given.pop(name)) is not None}
        if resolution := given.pop("resolution"):
            overrides.update(zip(("rgb_width", "rgb_height", "depth_width", "depth_height"), resolution * 2))
        chosen = {name: given.pop(name) for name in CHOSEN}
        return command(options=ServerOptions(**chosen, overrides=overrides), **given)

    return with_options
