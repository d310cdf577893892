"""Building a split's navmeshes ahead of its episodes."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Iterator, NamedTuple

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import standard_task
from objnav.core.errors import DataError
from objnav.runs import planned_keys
from objnav.runs.selection.choice import EpisodeChoice
from objnav.serving.client import local_client
from objnav.serving.plan import ServerOptions, habitat_python
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.scenes.navmeshes import builder_of, navmesh_for
from objnav.sim.scenes.scene import Scene


class Prepared(NamedTuple):
    sha256: str
    builder: str


def prepare_navmeshes(
    options: ServerOptions, choice: EpisodeChoice | None = None
) -> Iterator[tuple[str, Prepared | DataError]]:
    """Yield each scene's navmesh, for the episodes of `choice`.

    `auto` uses habitat's builder if it is installed.
    """
    split = Split(options.source())
    task = standard_task(split.task).with_overrides(options.overrides)
    keys = [episode.key for episode in split.episodes]
    if choice:
        keys = planned_keys(choice.among(split.listings(with_starts=True), str(split.source)))
    scenes = {key.scene: split.find(key) for key in keys}
    with contextlib.ExitStack() as stack:
        client = None
        if options.backend == "habitat" or (options.backend == "auto" and habitat_python(task)):
            served = dataclasses.replace(options.with_source(split.source), backend="habitat")
            client = stack.enter_context(local_client(served, warns=True))

        def prepare(episode: Episode) -> Prepared:
            if client is None:
                navmesh = navmesh_for(Scene.of(split, episode), task)
                return Prepared(geometry_sha256(navmesh), builder_of(navmesh))
            client.select(episode.key)  # which makes habitat build the scene's navmesh and cache it
            record = client.record()
            return Prepared(record["navmesh_sha256"], record["navmesh_builder"])

        stack.enter_context(logging_redirect_tqdm())
        for scene, episode in tqdm(scenes.items(), "Navmeshes", unit="scene", disable=None, leave=False):
            try:
                yield scene, prepare(episode)
            except DataError as error:
                yield scene, error
