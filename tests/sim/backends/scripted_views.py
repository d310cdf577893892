"""Free moves and views from other cameras. As a script, it takes them on habitat and saves them."""

import sys

import numpy as np

from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks import Action, standard_task
from objnav.core.cameras import Camera, CameraView
from objnav.sim.backends.factory import BackendFactory
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.scene import Scene

MOVES = [(0.3, 0.07), (-2.0, 1.7), (1.0, 0.0), (2.9, 30.0)]  # radians and metres
VIEWS = [
    (Camera(96, 64, 70.5), (0.1, 0.8, 0.0, 0.6)),
    (Camera(96, 64, 115), (-0.2, -0.3, 0.3, 0.9)),  # the same size, so habitat uses its sensor again
    (Camera(40, 72, 42), (0.0, 0.2, 0.0, 1.0)),
]


def start(dataset, backend, index=0):
    split = open_split(dataset)
    if isinstance(backend, str):
        backend = BackendFactory(backend, "cpu").create(standard_task(split.task))
    return LiveEpisode(
        backend, split.at(index), split.targets(split.at(index)), Scene.of(split, split.at(index))
    )


def take_views(live):
    position = live.pose.raised(1.3).position
    poses = []
    for turn, length in MOVES:
        collided = live.step(Action.FORWARD, turn, length)
        poses.append([*live.pose.position, live.pose.heading, collided])
    found = {"poses": np.array(poses), "own_before": live.backend.render().rgb}
    for number, (camera, rotation) in enumerate(VIEWS):
        unit = tuple((np.array(rotation) / np.linalg.norm(rotation)).tolist())
        found[f"rgb{number}"], found[f"depth{number}"] = live.backend.render_view(
            CameraView(camera, position, unit)
        )
    return {**found, "own_after": live.backend.render().rgb}


if __name__ == "__main__":
    dataset, file = sys.argv[1:]
    elsewhere = start(dataset, "habitat", index=14)
    take_views(elsewhere)  # whose spare cameras must not disturb the next scene
    backend = elsewhere.backend
    take_views(start(dataset, backend, index=1))
    np.savez(file, **take_views(start(dataset, backend)))
    backend.close()
