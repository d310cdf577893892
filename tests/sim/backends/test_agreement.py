"""The embedded backend and real habitat, stepped together."""

import random

import pytest

from objnav import Action, Client, LocalServer
from tests.support import DEVICE, SAMPLE_VLN_INDEX, copy_sample, read_gz, skip_without_habitat, write_gz


def step_together(real, ours, *, free_turns):
    rng = random.Random(7)
    for index in range(0, len(real.episodes()), 2):
        real.select(index)
        ours.select(index)
        for _ in range(150):
            if free_turns and rng.random() < 0.2:
                move = (rng.uniform(-3, 3), 0.25)
                expected, actual = real.step_hightolow(*move), ours.step_hightolow(*move)
            else:
                action = rng.choice([Action.FORWARD] * 4 + [Action.LEFT, Action.RIGHT])
                expected, actual = real.step(action), ours.step(action)
            assert actual.info == expected.info
        assert ours.metrics() == pytest.approx(real.metrics(), abs=1e-4)
        assert ours.record()["navmesh_sha256"] == real.record()["navmesh_sha256"]


@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_poses_agree_to_the_last_bit(shared_server, dataset):
    with Client(shared_server(dataset, "habitat")) as real, Client(shared_server(dataset)) as ours:
        step_together(real, ours, free_turns=dataset == "sample_vln")


def test_rxr_walks_on_the_navmesh_that_habitat_built(tmp_path):
    skip_without_habitat(dataset="sample_vln")
    root = copy_sample(tmp_path / "data")
    document = read_gz(root / SAMPLE_VLN_INDEX)
    for episode in document["episodes"]:
        episode["instruction"]["language"] = "en-US"
    index = write_gz(root / SAMPLE_VLN_INDEX, document)
    for navmesh in root.rglob("*.objectnav.navmesh"):
        navmesh.unlink()
    with LocalServer(index, backend="habitat", gpu=DEVICE) as habitat, Client(habitat.url) as real:
        assert real.task().name == "rxr"
        real.step(Action.LOOK_DOWN)
        assert real.observe().rgb.shape == (480, 640, 3)
        with LocalServer(index, backend="embedded") as embedded, Client(embedded.url) as ours:
            step_together(real, ours, free_turns=True)
