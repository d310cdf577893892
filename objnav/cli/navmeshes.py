from __future__ import annotations

from typing import Any

import click

from objnav.cli.options import data_options, echo, gpu_option
from objnav.errors import DataError


@click.command("navmeshes")
@data_options
@gpu_option
def command(**chosen: Any) -> None:
    """Build a split's navmeshes with habitat, for use without it."""
    from objnav.client.client import Client
    from objnav.client.local import LocalServer
    from objnav.storage import cache_folder

    failures = 0
    with LocalServer(backend="habitat", **chosen) as server, Client(server.url) as client:
        # Seating an episode makes habitat build its scene's navmesh and cache it.
        scenes = {episode["scene"]: episode["index"] for episode in client.episodes()}
        for scene, index in scenes.items():
            try:
                client.select(index)
                echo(f"{client.record()['navmesh_sha256']}  {scene}")
            except DataError as error:
                failures += 1
                echo(error, err=True)
        is_shipped = client.task().name == "r2r"
    if failures:
        raise DataError(f"{failures} of {len(scenes)} scenes have no navmesh, for the reasons above.")
    place = (
        "beside their scenes, as R2R-CE ships them" if is_shipped else f"in {cache_folder() / 'navmeshes'}"
    )
    echo(f"The navmeshes are {place}. They come under the scenes' licence.")
