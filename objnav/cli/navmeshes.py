from __future__ import annotations

from typing import Any

import click

from objnav.cli.options import data_options, echo, gpu_option
from objnav.errors import DataError
from objnav.hosting import ServerOptions


@click.command("navmeshes")
@data_options
@gpu_option
def command(**chosen: Any) -> None:
    """Build a split's navmeshes with habitat, for use without it."""
    from objnav.backends.navmeshes import SHIPPED_BODY
    from objnav.client import local_client
    from objnav.storage import cache_folder

    failures = 0
    with local_client(ServerOptions(backend="habitat", **chosen), warns=True) as client:
        # Seating an episode makes habitat build its scene's navmesh and cache it.
        scenes = {episode["scene"]: episode["index"] for episode in client.episodes()}
        for scene, index in scenes.items():
            try:
                client.select(index)
                echo(f"{client.record()['navmesh_sha256']}  {scene}")
            except DataError as error:
                failures += 1
                echo(error, err=True)
        is_shipped = client.task().body == SHIPPED_BODY
    if failures:
        raise DataError(f"{failures} of {len(scenes)} scenes have no navmesh, for the reasons above.")
    place = (
        "beside their scenes, as R2R-CE ships them" if is_shipped else f"in {cache_folder() / 'navmeshes'}"
    )
    echo(f"The navmeshes are {place}. They come under the scenes' licence.")
