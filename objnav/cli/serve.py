from __future__ import annotations

import dataclasses
import os

import click

from objnav.cli.help import GroupedCommand
from objnav.cli.options import server_options, web_options
from objnav.serving.plan import DEFAULT_PORT, ServerOptions, plan_server


@click.command("serve", cls=GroupedCommand)
@server_options
@web_options(port=DEFAULT_PORT)
def command(options: ServerOptions, host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Serve one simulator over HTTP.

    If other people can reach the server, set $OBJNAV_TOKEN so that it requires a token.
    """
    server_plan = plan_server(dataclasses.replace(options, host=host, port=port, allowed_hosts=allow_host))
    # Becoming the server keeps this process's id, so signals and the exit status need no relay.
    os.execv(server_plan.python, server_plan.command())
