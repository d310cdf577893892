"""What several commands share: groups of options, and the way to print."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Sequence

import click

from objnav.episodes import CORPORA
from objnav.errors import InputError, Range
from objnav.hosting import BACKENDS, ServerOptions
from objnav.tasks import PRESET, SETTINGS, TASKS
from objnav.text import printable

Command = Callable[..., Any]

# The fields of `ServerOptions` that options of the same names set.
CHOSEN = ("dataset", "split", "data_root", "task", "ground_truth", "backend", "gpu")


def echo(message: object, *, err: bool = False) -> None:
    """Paths, categories, instructions and errors are other people's text, which a terminal must not obey."""
    click.echo(printable(str(message)), err=err)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return functools.partial(functools.reduce, lambda command, option: option(command), options[::-1])


def _gpu(_context: click.Context, _parameter: click.Parameter, value: str | None) -> int | str | None:
    if value is None or value.lower() == "cpu":
        return value and "cpu"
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


def _resolution(_context: click.Context, _parameter: click.Parameter, value: str | None) -> list[int] | None:
    sides = [] if value is None else value.lower().split("x")
    if sides and (len(sides) != 2 or not all(map(str.isdecimal, sides))):
        raise click.BadParameter(f"{value!r} is not WIDTHxHEIGHT, such as 640x480.")
    return [int(side) for side in sides] or None


def _assignments(
    _context: click.Context, _parameter: click.Parameter, pairs: Sequence[str]
) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE. `objnav tasks` lists the names.")
        name = name.replace("-", "_")
        settings[name] = {"true": True, "false": False}.get(text.lower(), text)
        if name not in SETTINGS or SETTINGS[name].values is not str:
            with contextlib.suppress(ValueError):
                settings[name] = int(text) if text.isdecimal() else float(text)
    return settings


def _flag_for(name: str) -> Callable[[Command], Command]:
    flag, (text, values, *_) = name.replace("_", "-"), SETTINGS[name]
    help_text = f"{text} Changing it makes a score non-standard."
    if isinstance(values, Range):
        return click.option(f"--{flag}", type=int if values.whole else float, help=help_text)
    return click.option(f"--{flag}/--no-{flag}", default=None, help=help_text)


setting_options = _together(
    click.option(
        "--preset", metavar="NAME", help="A published method's settings. `objnav tasks` lists them."
    ),
    click.option(
        "--set",
        "assigned",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_assignments,
        help="Change any setting, which makes a score non-standard. Repeatable.",
    ),
    click.option("--resolution", metavar="WxH", callback=_resolution, help="Of both RGB and depth."),
    *(_flag_for(name) for name, setting in SETTINGS.items() if setting.has_flag),
)


def overrides_among(given: dict[str, Any]) -> dict[str, Any]:
    """Takes the values of `setting_options` out of a command's arguments."""
    flagged = {name: value for name in (PRESET, *SETTINGS) if (value := given.pop(name, None)) is not None}
    sides = ("rgb_width", "rgb_height", "depth_width", "depth_height")
    flagged.update(zip(sides, (given.pop("resolution") or []) * 2))
    assigned = given.pop("assigned")
    for name in (flagged.keys() & assigned.keys()) - set(sides):
        if flagged[name] != assigned[name]:
            raise InputError(
                f"{name} is given twice, as {flagged[name]} and {assigned[name]}. Leave one out."
            )
    return {**flagged, **assigned}


data_root_option = click.option(
    "--data-root", metavar="DIR", help="Habitat's data folder. Default: $OBJNAV_DATA, or ./data."
)
dataset_option = click.option("--dataset", metavar="FILE", help="Where the run's own index file is now.")
ground_truth_option = click.option(
    "--ground-truth", metavar="FILE", help="The walks for nDTW, for your own VLN-CE episodes."
)
gpu_option = click.option(
    "--gpu", metavar="N|cpu", callback=_gpu, help="Where habitat renders. Default: a GPU if there is one."
)

corpus_options = _together(
    click.option("--split", metavar="S", help="Default: the corpus's first staged split."),
    data_root_option,
    click.option("--task", type=click.Choice(list(TASKS)), help="What your own episodes are for."),
    ground_truth_option,
)
data_options = _together(
    click.option(
        "--dataset",
        metavar="NAME|FILE",
        help=f"{', '.join(CORPORA)}, or a split's index file. Default: hm3d_v1 if staged, otherwise sample.",
    ),
    corpus_options,
)


def web_options(port: int) -> Callable[[Command], Command]:
    return _together(
        click.option("--host", default="127.0.0.1", show_default=True, help="The page has no login."),
        click.option("--port", type=click.IntRange(0, 65535), default=port, show_default=True),
        click.option(
            "--allow-host", multiple=True, metavar="NAME", help="A public name that it is reached by."
        ),
    )


overwrite_option = click.option("--overwrite", is_flag=True, help="Remove the run in --out, and start again.")

choice_options = _together(
    click.option("--episode", "episodes", multiple=True, metavar="SCENE/ID", help="Play it. Repeatable."),
    click.option(
        "--episodes", "episodes_file", metavar="FILE", help="Those in a list, or in a paper's subset file."
    ),
    click.option("--failed-in", metavar="RUN", help="Only those that failed there, by default on its data."),
    click.option("--scene", "scenes", multiple=True, metavar="NAME", help="Only this scene's. Repeatable."),
    click.option(
        "--category",
        "categories",
        multiple=True,
        metavar="NAME",
        help="Only this goal's. Repeatable.",
    ),
    click.option("--seed", default=0, show_default=True, help="Decides each episode's seed, and the subset."),
    click.option("--subset", type=int, metavar="N", help="Draw N episodes, in proportion to each scene's."),
    click.option("--limit", type=int, metavar="N", help="Keep only the first N episodes."),
    click.option(
        "--shard", metavar="I/N", callback=_shard, help="Play one of N parts. `objnav merge` joins them."
    ),
)

_simulator_options = _together(
    click.option("--backend", type=click.Choice(BACKENDS), default="auto", show_default=True),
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
