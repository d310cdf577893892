"""Both backends against recordings of stock habitat under each preset and under random settings."""

import contextlib
import functools
import math
import os
from pathlib import Path

import numpy as np
import pytest

from objnav import Client, LocalServer
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.geometry import heading_of, wrap_angle
from scripts.reference.record_settings import FRAME_STRIDE, cases
from tests.reference.replay import RECORDINGS, beyond_tolerance
from tests.support import DEVICE, SAMPLE_VLN_INDEX, TASKS, read_gz, skip_without_habitat

FOLDER = Path(os.environ.get("OBJNAV_TEST_RECORDINGS", RECORDINGS))
TRACES = [
    trace
    for version in ("0.2.4", "0.1.7")
    for trace in read_gz(FOLDER / f"traces/settings-{version}.json.gz")
]
DATASETS = {
    "objectnav": "sample",
    "ovon": "sample_ovon",
    "r2r": "sample_vln",
    "rxr": SAMPLE_ROOT / SAMPLE_VLN_INDEX,
}


@pytest.fixture(scope="module")
def client_for():
    with contextlib.ExitStack() as stack:

        @functools.lru_cache
        def client(backend, task, simulator):
            skip_without_habitat(backend, "sample_vln" if simulator == "0.1.7" else "sample")
            chosen = {"backend": backend, "task": task, "overrides": {"simulator": simulator}}
            server = LocalServer(DATASETS[task], gpu=DEVICE, **chosen)
            return stack.enter_context(Client(stack.enter_context(server).url, depth_units="normalized"))

        yield client


def test_every_case_is_recorded_and_many_are_won():
    assert sorted(str((trace["task"], trace["overrides"])) for trace in TRACES) == sorted(map(str, cases()))
    assert len(TRACES) / 3 < sum(trace["metrics"]["success"] for trace in TRACES) < len(TRACES)


@pytest.mark.parametrize(
    "trace", TRACES, ids=lambda t: f"{t['task']}-{t['overrides'].get('preset', t['scene'])}"
)
def test_it_walks_scores_and_sees_as_stock_habitat_did(client_for, backend, trace):
    task = TASKS[trace["task"]].with_overrides(trace["overrides"])
    client = client_for(backend, task.name, task.habitat.version)
    client.configure(overrides=trace["overrides"])
    client.select((trace["scene"], trace["episode_id"]))
    errors = {"position": 0, "heading": 0}
    for count, (action, state) in enumerate(zip(trace["actions"], trace["states"][1:]), 1):
        step = client.step(action, observe=count == trace["frame_at"])
        errors["position"] = max(errors["position"], math.dist(step.pose.position, state["position"]))
        errors["heading"] = max(
            errors["heading"], abs(wrap_angle(step.pose.heading - heading_of(state["rotation"])))
        )
        if step.snapshot:
            rgb, depth = (
                image[::FRAME_STRIDE, ::FRAME_STRIDE] for image in (step.snapshot.rgb, step.snapshot.depth)
            )
            metres_off = np.abs(depth * (task.max_depth - task.min_depth) - trace["frame"]["past_near_limit"])
            errors["rgb"] = np.abs(rgb - np.array(trace["frame"]["rgb"])).mean()
            errors["depth_share"] = (metres_off > 0.01).mean()
    for name, value in trace["metrics"].items():  # stock's SPL is NaN where no path leads to the goal
        errors[name] = abs(step.metrics[name] - np.nan_to_num(value))
    print(errors)
    assert (beyond_tolerance(errors), "rgb" in errors, step.done) == ({}, True, True)
    if backend == "habitat":
        assert client.provenance()["simulator"]["simulator"] == f"habitat-sim {task.habitat.version}"
