from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, gpu_option, web_options


@click.command("view")
@click.argument("folder", metavar="RUN", type=Path)
@click.argument("other", metavar="[OTHER]", type=Path, required=False)
@data_root_option
@dataset_option
@click.option(
    "--backend",
    type=click.Choice(["embedded", "habitat"]),
    default="embedded",
    show_default=True,
    help="The backend that renders the frames.",
)
@gpu_option
@web_options(port=8081)
def command(
    folder: Path, other: Path | None, host: str, port: int, allow_host: list[str], **how: Any
) -> None:
    """Step through a run's episodes in a browser.

    With OTHER, the two runs are shown side by side.
    """
    from objnav.serving.http.listening import http_server, listen, url_of
    from objnav.serving.http.private import PrivateApp
    from objnav.serving.wire.private_url import new_token
    from objnav.web.viewer.app import Viewer

    folders = [folder, other] if other else [folder]
    with listen(host, port) as listener, contextlib.closing(Viewer(folders, **how)) as viewer:
        token = new_token()
        web = http_server(PrivateApp(viewer.app((*allow_host, host)), token))
        link = f"{url_of(listener)}/{token}"
        echo(f"Open {link} to see {' and '.join(map(str, folders))}. Ctrl-C stops this.")
        web.run(sockets=[listener])
