"""The command-line options that change a task's settings. `verify` reads a stored command with them too."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import click

from objnav.benchmarks.tasks import PRESET, SETTINGS
from objnav.core.errors import InputError, Range
from objnav.core.values import parse_value

Command = Callable[..., Any]

_SIDES = ("rgb_width", "rgb_height", "depth_width", "depth_height")


def assignment_options(command: Command) -> Command:
    """Add --preset and --set, which reach the command as `preset` and `assigned`."""
    preset = click.option(
        "--preset",
        metavar="NAME",
        help="Use a published method's settings. `objnav tasks` lists the presets.",
    )
    assignments = click.option(
        "--set",
        "assigned",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_assignments,
        help="Change any task setting. `objnav tasks` lists the settings. Can be repeated.",
    )
    return preset(assignments(command))


def setting_options(command: Command) -> Command:
    """Add the options to a command, which should pass its arguments to `overrides_among`."""
    options: list[Callable[[Command], Command]] = [
        assignment_options,
        click.option(
            "--resolution",
            metavar="WxH",
            callback=_resolution,
            help="The size of the RGB and depth images, in pixels.",
        ),
        *(_flag_for(name) for name, setting in SETTINGS.items() if setting.has_flag),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def overrides_among(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the values of `setting_options` from a command's arguments, and return them as overrides."""
    flags = {name: given.pop(name, None) for name in (PRESET, *SETTINGS)}
    flagged = {name: value for name, value in flags.items() if value is not None}
    resolution = given.pop("resolution")
    if resolution:
        width, height = resolution
        flagged.update(rgb_width=width, rgb_height=height, depth_width=width, depth_height=height)
    assigned = given.pop("assigned")
    for name in (flagged.keys() & assigned.keys()) - set(_SIDES):
        if flagged[name] != assigned[name]:
            raise InputError(
                f"{name} is given twice, as {flagged[name]} and {assigned[name]}. Leave one out."
            )
    return {**flagged, **assigned}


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
        is_text = name in SETTINGS and SETTINGS[name].values is str
        settings[name] = text if is_text else parse_value(text)
    return settings


def _flag_for(name: str) -> Callable[[Command], Command]:
    flag, (text, values, *_) = name.replace("_", "-"), SETTINGS[name]
    if isinstance(values, Range):
        return click.option(f"--{flag}", type=int if values.whole else float, metavar="N", help=text)
    return click.option(f"--{flag}/--no-{flag}", default=None, help=text)
