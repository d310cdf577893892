from __future__ import annotations

import contextlib
import importlib.util
import logging
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from objnav.cli.help import GroupedCommand
from objnav.cli.options import CHOSEN, choice_options, overwrite_option, server_options
from objnav.core.errors import InputError
from objnav.core.extras import install_command
from objnav.core.labels import Aid
from objnav.serving.plan import ServerOptions

log = logging.getLogger(__name__)

_AIDS = [aid.value for aid in (Aid.PANORAMA, Aid.WORLD_POSE, Aid.ORACLE)]


@click.command("mcp", cls=GroupedCommand)
@click.option(
    "--out", required=True, type=Path, metavar="DIR", help="The run folder. An existing run is continued."
)
@click.option("--name", default="mcp", metavar="NAME", help="The model's name in tables.")
@click.option(
    "--aid",
    "aids",
    multiple=True,
    type=click.Choice(_AIDS),
    help="Offer the tool for a privileged aid. Can be repeated.",
)
@server_options
@click.option("--server", metavar="URL", help="Use a running server.")
@choice_options
@overwrite_option
def command(
    options: ServerOptions, out: Path, aids: tuple[str, ...], overwrite: bool, **arguments: Any
) -> None:
    """Let a language model play episodes through MCP tools.

    An MCP client starts this command, and talks to it on standard input and output.
    """
    if importlib.util.find_spec("mcp") is None:
        raise InputError(f"This needs the MCP SDK. On Python 3.11 or newer, run: {install_command('mcp')}")
    from objnav.benchmarks.tasks import METRES
    from objnav.running.loops.mcp_tools import tool_server
    from objnav.running.loops.open_run import open_run
    from objnav.runs.opening import Overwrite

    if options.dataset and not arguments["server"]:
        options.source()  # a wrong name ends the command at once
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    offered = sorted(set(aids))
    arguments.update({name: getattr(options, name) for name in CHOSEN}, overrides=options.overrides)
    if overwrite:  # a client starts this command again whenever it likes, also after the run's end
        arguments["overwrite"] = Overwrite("mcp", keeps_complete_run=True)
    settings = {"aids": offered} if offered else {}
    with ThreadPoolExecutor(1) as thread:
        opening = thread.submit(open_run, out, settings=settings, depth_units=METRES, **arguments)
        opening.add_done_callback(_tell_failure)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                tool_server(opening, list(map(Aid, offered))).run()
        finally:
            with opening.result() as run:
                # The model has not given up, so the episode is played again. But the model may remember it.
                run.postpone("abandoned")


def _tell_failure(opening: Future[Any]) -> None:
    """The command stays until its client hangs up, so that the client's tools can show the cause too."""
    if error := opening.exception():
        log.error("The run cannot be opened, so every tool will fail. %s", error)
