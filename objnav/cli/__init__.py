"""The `objnav` command. Each command imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

import click

from objnav.core.errors import ObjnavError, needs_full_install
from objnav.core.text import log_to_terminal, printable
from objnav.version import __version__

_NOT_IN_CLIENT = ("fastdtw", "gymnasium", "numba", "requests", "starlette", "uvicorn")


class _Commands(click.Group):
    """Every module here with a `command` is one, under the module's name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "options")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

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


@click.group("objnav", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Serve, score and verify Habitat ObjectNav and VLN-CE."""
    log_to_terminal()
