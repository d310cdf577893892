"""Comparing the embedded backend with habitat, on whatever scenes a user has."""

from __future__ import annotations

import dataclasses
import itertools
import math
import random
from dataclasses import dataclass
from typing import Iterator, Sequence

import numpy as np

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import METRES, SHIPPED_BODY, TOLERANCE, Action
from objnav.core.errors import DataError
from objnav.core.text import one_line
from objnav.doctor.frame import MAX_DEPTH_SHARE, MAX_RGB_ERROR, frame_errors
from objnav.serving.client import Client, local_client
from objnav.serving.plan import ServerOptions
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.store import geometry_sha256
from objnav.sim.scenes.navmeshes import SHIPPED, own_navmesh, shipped_file
from objnav.sim.scenes.scene import Scene

HEADINGS = ("Navmesh", "Steps", "Position (mm)", "Metrics", "Frames", "RGB (of 255)", "Depth off", "Result")

_EPISODES_PER_SCENE = 3
_WANDERING_STEPS = 40  # which meet walls, before the oracle takes over
_STEPS_PER_FRAME = 20


@dataclass
class Parity:
    """The worst differences in one scene."""

    scene: str
    navmesh: str = ""  # same, differs or shipped
    steps: int = 0
    position: float = 0.0
    metrics: float = 0.0
    frames: int = 0
    rgb: float = 0.0
    depth_share: float = 0.0
    fault: str | None = None  # why it could not be compared to the end

    @property
    def agrees(self) -> bool:
        is_walked_alike = self.navmesh != "differs" and max(self.position, self.metrics) <= TOLERANCE
        is_drawn_alike = self.rgb < MAX_RGB_ERROR and self.depth_share <= MAX_DEPTH_SHARE
        return not self.fault and is_walked_alike and is_drawn_alike

    def cells(self) -> list[str]:
        result = "agrees" if self.agrees else "DIFFERS"
        walks = [str(self.steps), f"{1000 * self.position:.3f}", f"{self.metrics:.6f}"]
        frames = [str(self.frames), f"{self.rgb:.2f}", f"{self.depth_share:.2%}"]
        if self.fault:
            return [self.navmesh, *[""] * len(walks + frames), f"NOT COMPARED. {one_line(self.fault)}"]
        return [self.navmesh, *walks, *frames, result]


def compare_backends(options: ServerOptions, split: Split) -> Iterator[Parity]:
    """Compare the backends scene by scene.

    The embedded one uses objnav's navmesh, even if habitat's is cached.
    """
    served = dataclasses.replace(options.with_source(split.source), backend="habitat")
    with local_client(served, warns=True, depth_units=METRES) as client:
        backend = EmbeddedBackend(client.task())
        for name, grouped in itertools.groupby(split.episodes, lambda episode: episode.scene):
            parity = Parity(name)
            try:
                _compare_scene(parity, client, backend, split, list(grouped))
            except DataError as error:
                parity.fault = str(error)
            yield parity


def _compare_scene(
    parity: Parity, client: Client, backend: EmbeddedBackend, split: Split, episodes: Sequence[Episode]
) -> None:
    scene = Scene(split.scene_file(episodes[0]), split.scene_dataset_config(episodes[0]))
    is_shipped = backend.task.body == SHIPPED_BODY and shipped_file(scene.file).is_file()
    navmesh = read_navmesh(shipped_file(scene.file)) if is_shipped else own_navmesh(scene, backend.task)
    for episode in episodes[:: math.ceil(len(episodes) / _EPISODES_PER_SCENE)]:
        client.select(episode.key)
        is_same = client.record()["navmesh_sha256"] == geometry_sha256(navmesh)
        parity.navmesh = "differs" if not is_same else SHIPPED if is_shipped else "same"
        live = LiveEpisode(backend, episode, split.targets(episode), scene._replace(navmesh=navmesh))
        _compare_walk(parity, client, live)


def _compare_walk(parity: Parity, client: Client, live: LiveEpisode) -> None:
    chance = random.Random(str(live.episode.key))
    moves = [*live.task.actions[1:], *[Action.FORWARD] * 5]
    while not live.done:
        if live.progress.steps % _STEPS_PER_FRAME == 0:
            seen, (rgb, depth) = client.observe(), live.frame()
            errors = frame_errors(rgb, seen.rgb, np.abs(depth - seen.depth))
            parity.rgb, parity.depth_share = map(max, errors, (parity.rgb, parity.depth_share))
            parity.frames += 1
        action = chance.choice(moves) if live.progress.steps < _WANDERING_STEPS else client.oracle_action()
        live.step(action)
        parity.position = max(
            parity.position, math.dist(client.step(action).pose.position, live.pose.position)
        )
        parity.steps += 1
    theirs = client.metrics()
    for name, ours in live.metrics().items():
        # fastdtw's two builds may each be installed on one side, and the poses already decide nDTW.
        other = theirs[name]
        if "dtw" not in name and ours != other:
            parity.metrics = max(
                parity.metrics, math.inf if ours is None or other is None else abs(ours - other)
            )
