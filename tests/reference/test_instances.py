"""Both backends against recordings of stock habitat's instance ImageNav, and of GOAT-Bench's own code."""

import math
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from objnav import Client
from tests.reference.replay import RECORDINGS
from tests.support import read_gz

TOLERANCES = {
    **dict.fromkeys(("position", "spl", "soft_spl", "composite_spl", "composite_softspl", "goal_spl"), 1e-3),
    **dict.fromkeys(("success", "composite_success", "goal_success", "collisions"), 0),
    "partial_success": 1e-9,
    "photo": 2,
}


def worst_errors(client, name, recordings=RECORDINGS):
    errors = defaultdict(list)
    for trace in read_gz(recordings / f"traces/{name}.json.gz"):
        client.select((trace["scene"], trace["episode_id"]))
        photos, goal_index = dict(trace["photos"]), 0
        for action, position in zip(trace["actions"], trace["positions"]):
            if file := photos.pop(str(goal_index), None):
                theirs = np.asarray(Image.open(recordings / "photos" / file), int)
                errors["photo"].append(np.abs(client.goal().image - theirs).mean())
            step = client.step(action)
            goal_index = step.goal_index
            errors["position"].append(math.dist(step.pose.position, position))
        record, theirs = client.record(), trace["metrics"]
        assert step.done
        errors["collisions"].append(len(set(record["collisions"]) ^ set(trace["collisions"])))
        for metric in theirs.keys() & TOLERANCES.keys():
            errors[metric].append(abs(record["metrics"][metric] - theirs[metric]))
        for leg, success, spl in zip(
            record["legs"], theirs.get("subtask_success", ()), theirs.get("spl_by_subtask", ())
        ):
            errors["goal_success"].append(abs(leg["metrics"]["success"] - success))
            errors["goal_spl"].append(abs(leg["metrics"]["spl"] - spl))
    return {quantity: float(np.max(found)) for quantity, found in errors.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "own_metric"), [("imagenav", "soft_spl"), ("goat", "goal_spl")])
def test_traces_and_photographs(shared_server, backend, name, own_metric):
    with Client(shared_server(f"sample_{name}", backend)) as client:
        errors = worst_errors(client, name)
    print(errors)
    assert {"photo", own_metric} <= errors.keys()
    assert {quantity: error for quantity, error in errors.items() if not error <= TOLERANCES[quantity]} == {}


@pytest.mark.parametrize(("name", "score"), [("imagenav", "success"), ("goat", "partial_success")])
def test_the_recordings_have_collisions_wins_and_losses(name, score):
    traces = read_gz(RECORDINGS / f"traces/{name}.json.gz")
    assert len(traces) >= 30
    assert sum(bool(trace["collisions"]) for trace in traces) > 10
    assert 0.1 < np.mean([trace["metrics"][score] for trace in traces]) < 0.9
