from __future__ import annotations

import contextlib

import click

from objnav.cli.options import echo, server_options
from objnav.errors import InputError
from objnav.hosting import ServerOptions


@click.command("ui")
@click.option("--server", metavar="URL", help="A running server. Default: start one with the options below.")
@server_options
@click.option("--host", default="127.0.0.1", show_default=True, help="The page has no login.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True)
@click.option("--allow-host", multiple=True, metavar="NAME", help="A public name that browsers reach it by.")
@click.option("--model", metavar="M", help="The probe's model. Default: $OBJNAV_MODEL.")
def command(
    options: ServerOptions, server: str | None, host: str, port: int, allow_host: list[str], model: str | None
) -> None:
    """Choose, drive and watch episodes in a browser."""
    from objnav.client import LocalServer
    from objnav.evaluation.servers import replicas
    from objnav.server.running import http_server, listen, url_of
    from objnav.ui.app import create_app

    if server is not None and options != ServerOptions():
        raise InputError("--server shows what that server has loaded. Drop the data and simulator options.")
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        if server is None:
            echo("Starting a simulator...", err=True)
            server = stack.enter_context(LocalServer.from_options(options)).url
        simulator_url = replicas([server])[0]  # the page stays with one of several workers
        web = http_server(create_app(simulator_url, model, (*allow_host, host)))
        echo(f"Open {url_of(listener)} to see the simulator at {simulator_url}. Ctrl-C stops this.")
        web.run(sockets=[listener])
