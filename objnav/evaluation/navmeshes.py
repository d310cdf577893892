"""Building a split's navmeshes ahead of its episodes."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Iterator, NamedTuple

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from objnav.backends.interface import Scene
from objnav.backends.navmeshes import builder_of, geometry_sha256, navmesh_for
from objnav.client import local_client
from objnav.episodes import Episode, Split
from objnav.errors import DataError
from objnav.hosting import ServerOptions, habitat_python
from objnav.runs import planned
from objnav.runs.selection.choice import Choice
from objnav.tasks import TASKS


class Prepared(NamedTuple):
    sha256: str
    builder: str


def prepare_navmeshes(
    options: ServerOptions, choice: Choice | None = None
) -> Iterator[tuple[str, Prepared | DataError]]:
    """By scene, for the episodes of `choice`. `auto` takes habitat's builder where there is one."""
    split = Split(options.source())
    task = TASKS[split.task].with_overrides(options.overrides)
    keys = [episode.key for episode in split.episodes]
    if choice:
        keys = planned(choice.among(split.listings(with_starts=True), str(split.source)))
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
