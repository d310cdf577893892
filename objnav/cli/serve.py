from __future__ import annotations

import dataclasses
import os

import click

from objnav.cli.options import server_options
from objnav.serving.plan import DEFAULT_PORT, ServerOptions, plan_server


@click.command("serve")
@server_options
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Beyond loopback, set $OBJNAV_TOKEN too."
)
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--allow-host", multiple=True, metavar="NAME", help="A public name that clients reach it by.")
def command(options: ServerOptions, host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Serve one simulator over HTTP."""
    server_plan = plan_server(dataclasses.replace(options, host=host, port=port, allowed_hosts=allow_host))
    # Becoming the server keeps this process's id, so signals and the exit status need no relay.
    os.execv(server_plan.python, server_plan.command())
