"""What the agent saw, rendered afterwards from its recorded actions."""

from __future__ import annotations

import contextlib
from functools import partial
from typing import Callable, Iterator, NamedTuple

import numpy as np

from objnav.backends.embedded.backend import EmbeddedBackend
from objnav.client.client import Client
from objnav.client.local import LocalServer
from objnav.errors import DataError
from objnav.evaluation.replay import RunData, replay
from objnav.evaluation.schema import EpisodeLine, key_of
from objnav.geometry import Pose
from objnav.hosting import ServerOptions, habitat_python
from objnav.nodeset.depth import METRES, sensed_depth
from objnav.reports.maps import NO_NAVMESH
from objnav.storage import file_sha256
from objnav.tasks import Action


class Shot(NamedTuple):
    rgb: np.ndarray
    depth: np.ndarray  # metres, as the sensor reports them
    pose: Pose
    step: int  # how many actions have been taken
    action: Action | None  # the last of them
    collided: bool


Footage = Callable[[EpisodeLine], Iterator[Shot]]  # the start, then the view after each action


@contextlib.contextmanager
def open_footage(data: RunData, backend: str, gpu: int | str | None) -> Iterator[Footage]:
    """`auto` is habitat for a run that was made on it, if it is installed."""
    run, source = data.run, data.split.source
    if backend == "auto":
        backend = run.header["backend"] if habitat_python(run.task.name) else "embedded"
    if backend == "embedded":
        yield partial(embedded_shots, data, EmbeddedBackend(run.task, measure_every_step=False))
        return
    options = ServerOptions(backend=backend, gpu=gpu, overrides=run.task.deviations)
    server = LocalServer.from_options(options.with_source(source), warns=False)
    with server, Client(server.url, depth_units=METRES) as client:
        yield partial(_served_shots, data, client)


def embedded_shots(
    data: RunData, backend: EmbeddedBackend, record: EpisodeLine, first_step: int = 0
) -> Iterator[Shot]:
    _check(data, record)
    setting = data.setting(record)
    if setting is None:
        raise DataError(f"Episode {key_of(record)} cannot be replayed. {NO_NAVMESH}")
    for step, taken in enumerate(replay(backend, setting, record)):
        if step >= first_step:
            rgb, depth = backend.render()
            action, collided = taken or (None, False)
            yield Shot(rgb, sensed_depth(depth, backend.task, METRES), backend.pose(), step, action, collided)


def _served_shots(data: RunData, client: Client, record: EpisodeLine) -> Iterator[Shot]:
    _check(data, record)
    client.select(key_of(record))
    view = client.observe()
    yield Shot(view.rgb, view.depth, view.pose, 0, None, False)
    turns = dict(record["turns"])
    for index, action in enumerate(map(Action, record["actions"])):
        # A server only ever turns freely just before a forward move.
        step = client.step_hightolow(turns[index], 0) if turns.get(index) else client.step(action)
        view = client.observe()
        yield Shot(view.rgb, view.depth, view.pose, index + 1, action, step.collided)


def _check(data: RunData, record: EpisodeLine) -> None:
    key = key_of(record)
    if not set(record["actions"]) <= set(data.run.task.actions):
        raise DataError(f"Episode {key} has an action that its task lacks. Restore the run from a copy.")
    file = data.split.scene_file(data.split.find(key))
    if file_sha256(file) != record["scene_sha256"]:
        raise DataError(
            f"{file} is not the scene that {key} was played in. Name its folder with --data-root."
        )
