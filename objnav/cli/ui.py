from __future__ import annotations

import contextlib
import ipaddress
from typing import Any

import click

from objnav.cli.eval import AGENT_FORMS, agent_args_option
from objnav.cli.help import GroupedCommand
from objnav.cli.options import echo, server_options, web_options
from objnav.core.errors import InputError
from objnav.serving.plan import ServerOptions


@click.command("ui", cls=GroupedCommand)
@click.option("--server", metavar="URL", help="Show a running server. By default, a new server is started.")
@server_options
@web_options(port=8080)
@click.option("--agent", metavar="SPEC", help=f"An agent to offer on the page: {AGENT_FORMS}")
@agent_args_option
@click.option(
    "--seed",
    default=0,
    show_default=True,
    metavar="N",
    help="Seed the agent's episodes as a run with this seed would.",
)
@click.option("--model", metavar="NAME", help="The model that a graph calls. Default: $OBJNAV_MODEL.")
def command(
    options: ServerOptions,
    server: str | None,
    host: str,
    port: int,
    allow_host: list[str],
    agent: str | None,
    agent_args: dict[str, Any],
    seed: int,
    model: str | None,
) -> None:
    """Drive an episode or watch an agent live, in a browser."""
    from objnav.agents.graphs.player import GraphPlayer
    from objnav.agents.player import AgentRequest
    from objnav.running.servers import replicas
    from objnav.serving.client.local import ServerProcess
    from objnav.serving.http.listening import http_server, listen, url_of
    from objnav.serving.http.private import PrivateApp
    from objnav.serving.wire.private_url import hide_tokens, new_token
    from objnav.web.live.app import create_app
    from objnav.web.live.own_agent import OwnAgent

    if server is not None and options != ServerOptions():
        raise InputError("--server shows what that server has loaded. Drop the data and simulator options.")
    if agent_args and not agent:
        raise InputError("--agent-arg is for an agent of your own. Name it with --agent.")
    with contextlib.ExitStack() as stack:
        listener, own = stack.enter_context(listen(host, port)), None
        if agent:
            request = AgentRequest(agent, agent_args, None)
            request = request._replace(model=model) if GraphPlayer.resolve(request) else request
            own = stack.enter_context(contextlib.closing(OwnAgent(request, seed)))
        # Compose runs the page like this, and its address must stay the same from one start to the next.
        is_shared = server is not None and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        if server is None:
            echo("Starting a simulator...", err=True)
            server = stack.enter_context(ServerProcess(options)).url
        simulator_url = replicas([server])[0]  # the page stays with one of several workers
        app = create_app(simulator_url, model, (*allow_host, host), own)
        if is_shared:
            echo("This page needs no token, so anyone who can reach its port can use it.", err=True)
            web, link = http_server(app), url_of(listener)
        else:
            token = new_token()
            web, link = http_server(PrivateApp(app, token)), f"{url_of(listener)}/{token}"
        echo(f"Open {link} to see the simulator at {hide_tokens(simulator_url)}. Ctrl-C stops this.")
        web.run(sockets=[listener])
