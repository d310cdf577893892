"""The command reference, from the commands' own help."""

from __future__ import annotations

import inspect
import re
from typing import Iterator

import click

from objnav.cli import main as objnav_command
from objnav.cli.help import COMMAND_GROUPS, GroupedCommand
from scripts.docs.markdown import code, table
from staging.cli import main as stage_command

INTRODUCTION = """\
`objnav COMMAND --help` prints the same information. A mistake in a command gives exit status 2, and a \
failed check or run gives 1. Results go to standard output, and progress and warnings to standard error."""


def page() -> Iterator[str]:
    root = click.Context(objnav_command, info_name="objnav")
    commands = {}
    overview = []
    for purpose, names in COMMAND_GROUPS.items():
        commands.update({f"objnav {name}": objnav_command.get_command(root, name) for name in names})
        overview.append([purpose, ", ".join(f"[{code(name)}](#objnav-{name})" for name in names)])
    commands["objnav-stage"] = stage_command
    overview.append(["Get the data", "[`objnav-stage`](#objnav-stage)"])

    yield "# Commands"
    yield INTRODUCTION
    yield table(["Purpose", "Commands"], overview)
    described: list[list[list[str]]] = []
    first_use: list[str] = []
    for name, command in commands.items():
        yield from _introduce(name, command)
        for heading, rows in _option_groups(command).items():
            if len(rows) > 2 and rows in described:
                yield f"**{heading}:** the same options as {first_use[described.index(rows)]}."
                continue
            described.append(rows)
            first_use.append(f"[{code(name)}](#{name.replace(' ', '-')})")
            yield table([heading, "Meaning"], rows)


def _introduce(name: str, command: click.Command) -> Iterator[str]:
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    usage = " ".join([name, "[OPTIONS]", *(each.metavar or each.name.upper() for each in arguments)])
    yield f"## {name}"
    yield f"```text\n{usage}\n```"
    yield _with_code(inspect.cleandoc(command.help))


def _with_code(text: str) -> str:
    """Format the options, variables and other names in help text as code, unless they already are."""
    names = r"`[^`]*`|(?<![\w-])(--[a-z][\w-]*|\$?[A-Z_]*_[A-Z_]+\b|__init__)"
    return re.sub(names, lambda found: code(found[1]) if found[1] else found[0], text)


def _option_groups(command: click.Command) -> dict[str, list[list[str]]]:
    if isinstance(command, GroupedCommand):
        groups = command.option_groups(click.Context(command))
    else:
        groups = {"Option": [each for each in command.params if isinstance(each, click.Option)]}
    rows = {
        heading: [_row(option) for option in options if option.opts[0] not in ("--help", "--version")]
        for heading, options in groups.items()
    }
    return {heading: found for heading, found in rows.items() if found}


def _row(option: click.Option) -> list[str]:
    flags = " / ".join([*option.opts, *option.secondary_opts])
    meaning = [_with_code(option.help)]
    if isinstance(option.type, click.Choice):
        flags += " NAME"
        meaning.append(f"Choices: {', '.join(map(code, option.type.choices))}.")
    elif not option.is_flag:
        flags += f" {option.metavar or option.type.name.upper()}"
    if option.required:
        meaning.append("Required.")
    if option.show_default:
        meaning.append(f"Default: {code(option.default)}.")
    if option.envvar:
        meaning.append(f"Variable: {code(option.envvar)}.")
    return [code(flags), " ".join(meaning)]
