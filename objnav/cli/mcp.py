from __future__ import annotations

import contextlib
import importlib.util
import signal
from pathlib import Path
from typing import Any

import click

from objnav.caveats import Aid
from objnav.cli.options import CHOSEN, choice_options, overwrite_option, server_options
from objnav.errors import InputError
from objnav.hosting import ServerOptions

_AIDS = [aid.value for aid in (Aid.PANORAMA, Aid.WORLD_POSE, Aid.ORACLE)]


@click.command("mcp")
@click.option("--out", required=True, type=Path, metavar="DIR", help="The run folder. A run there continues.")
@click.option("--name", default="mcp", metavar="NAME", help="The model's name in tables.")
@click.option(
    "--aid", "aids", multiple=True, type=click.Choice(_AIDS), help="Offer a privileged tool. Repeatable."
)
@server_options
@click.option("--server", metavar="URL", help="Use a running server.")
@choice_options
@overwrite_option
def command(options: ServerOptions, out: Path, aids: tuple[str, ...], **arguments: Any) -> None:
    """Serve a run's episodes as MCP tools, on standard input and output."""
    if importlib.util.find_spec("mcp") is None:
        raise InputError("This needs the MCP SDK. On Python 3.11 or newer: pip install 'objnav[mcp]'")
    from objnav.loops.open_run import open_run
    from objnav.loops.tools import tool_server
    from objnav.tasks import METRES

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    offered = sorted(set(aids))
    arguments.update({name: getattr(options, name) for name in CHOSEN}, overrides=options.overrides)
    settings = {"aids": offered} if offered else {}
    with contextlib.suppress(KeyboardInterrupt), open_run(
        out, settings=settings, depth_units=METRES, **arguments
    ) as run:
        tool_server(run, list(map(Aid, offered))).run()
        run.current = None  # a client that hangs up has not given up, so its episode is played again
