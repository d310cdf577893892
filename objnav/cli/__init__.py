"""The `objnav` command. Each command imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import Any

import click

from objnav.cli.help import COMMAND_GROUPS
from objnav.core.errors import ObjnavError, needs_full_install
from objnav.core.text import log_to_terminal, printable
from objnav.version import __version__

_NOT_IN_CLIENT = ("fastdtw", "gymnasium", "numba", "requests", "starlette", "uvicorn")


def _load(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"{__name__}.{name}").command
    return command


def _ignore_pythonpath() -> None:
    """`record` runs in the method's shell, whose PYTHONPATH may hold packages for another Python."""
    theirs = {Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry}
    if Path(__file__).resolve().parents[2] not in theirs:  # if it is, objnav itself is installed that way
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() not in theirs]


class _Commands(click.Group):
    """Each command is the `command` of the module with its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMAND_GROUPS.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, names in COMMAND_GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _load(name).get_short_help_str(100)) for name in names]
                )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == "record":
            _ignore_pythonpath()
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ObjnavError as error:
            click.echo(printable(f"Error: {error}"), err=True)
            ctx.exit(error.exit_status)
        except ModuleNotFoundError as error:
            if error.name not in _NOT_IN_CLIENT:
                raise
            refusal = needs_full_install(f"This `objnav {ctx.invoked_subcommand}`")
            click.echo(f"Error: {refusal}", err=True)
            ctx.exit(refusal.exit_status)


@click.group(
    "objnav",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Score agents on Habitat ObjectNav and VLN-CE, and verify the scores.

    If you are new to objnav, start with `objnav demo`. `objnav COMMAND --help` explains a command.
    """
    log_to_terminal()
