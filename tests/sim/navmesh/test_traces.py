"""Moves and distances against habitat's recordings."""

import math
from pathlib import Path

import numpy as np
import pytest

from objnav.benchmarks.tasks import Action
from tests.sim.navmesh.helpers import load, navmesh, objectnav_episodes, r2r_episodes, walk
from tests.support import OBJECTNAV, R2R

TRACES = Path(__file__).parents[2] / "reference/traces"


@pytest.mark.parametrize(
    ("task", "episodes", "count"), [(OBJECTNAV, objectnav_episodes, 60), (R2R, r2r_episodes, 45)]
)
def test_recordings_replay(task, episodes, count):
    traces = load(TRACES / f"{task.name}.json.gz")
    assert len(traces) == count
    drift, distance_errors, collisions_agree = [], [], []
    for trace in traces:
        episode = episodes()[trace["scene"], trace["episode_id"]]
        mesh = navmesh(episode.house, task.name == "r2r")
        positions = [pose.position for pose in walk(mesh, task, episode.start, trace["actions"])]
        search, measured_at = mesh.search(episode.goals), None
        for position, state in zip(positions, trace["states"]):
            if measured_at is None or not np.allclose(measured_at, position, atol=1e-4):
                distance, measured_at = search.distance(position), position
            drift.append(math.dist(position, state["position"]))
            distance_errors.append(abs(distance - state["distance_to_goal"]))
        for action, before, after, state in zip(
            trace["actions"], positions, positions[1:], trace["states"][1:]
        ):
            if action == Action.FORWARD:
                collided = math.dist(before, after) ** 2 + 1e-5 < task.forward_step**2
                collisions_agree.append(collided == state["collided"])
    assert max(drift) < 0.001
    assert np.mean(np.array(distance_errors) < 0.001) >= 0.995
    assert np.mean(collisions_agree) >= 0.995
