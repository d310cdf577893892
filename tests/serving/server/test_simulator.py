import json
import shutil

import psutil
import pytest

from objnav import Action, Client, LocalServer
from objnav.core.errors import DataError, InputError, UnsupportedSceneError
from objnav.serving.plan import ServerOptions
from objnav.serving.server.simulator import Simulator
from tests.sim.scenes.glb_files import basis_wall
from tests.support import DEVICE, SAMPLE_INDEX, copy_sample, read_gz, skip_without_habitat, write_gz


@pytest.fixture
def root(tmp_path):
    return copy_sample(tmp_path / "data")


def embedded(dataset):
    return Simulator(ServerOptions(str(dataset), backend="embedded"), "embedded")


def test_only_a_new_view_is_rendered(monkeypatch):
    live = embedded("sample").live
    render, renders = live.backend.render, []
    monkeypatch.setattr(live.backend, "render", lambda **view: renders.append(1) or render(**view))
    for _ in range(3):
        live.step(Action.LEFT)
    assert not renders
    assert live.frame().rgb is live.frame().rgb
    assert len(renders) == 1


def test_a_partly_staged_split_starts_on_a_scene_that_is_there(root):
    shutil.rmtree(root / "scene_datasets/reference/flat")
    simulator = embedded(root / SAMPLE_INDEX)
    with pytest.raises(DataError, match=r"flat/0 is missing: .*flat\.glb"):
        simulator.load_episode(simulator.split.at(0))
    assert simulator.status()["episode_index"] == 10


def test_the_panel_cannot_take_a_real_corpus_to_a_fallback_backend(root):
    shutil.copytree((root / SAMPLE_INDEX).parent, root / "datasets/objectnav/hm3d/v1/val")
    simulator = Simulator(ServerOptions("sample", data_root=str(root), backend="auto"), "embedded")
    with pytest.raises(InputError, match="--backend embedded"):
        simulator.load("hm3d_v1")


def test_a_scene_that_only_habitat_can_draw_is_still_walked(root):
    scene = root / "scene_datasets/reference/flat/flat.glb"
    scene.write_bytes(bytes(basis_wall(b"\xabKTX 20\xbb")))
    live = embedded(root / SAMPLE_INDEX).live
    assert not live.step(Action.FORWARD)
    with pytest.raises(UnsupportedSceneError, match="habitat"):
        live.frame()


def test_habitat_reads_the_scene_dataset_config_from_the_data_root(root):
    """This config lays the house on its side, so it shows in the navmesh if habitat finds it."""
    skip_without_habitat()
    stages = {"paths": {".glb": ["flat/*.glb"]}, "default_attributes": {"up": [0, 1, 0], "front": [0, 0, -1]}}
    (root / "scene_datasets/reference/all.scene_dataset_config.json").write_text(
        json.dumps({"stages": stages})
    )
    content = root / "datasets/objectnav/reference/v1/val/content/flat.json.gz"
    document = read_gz(content)
    document["episodes"][1]["scene_dataset_config"] = (
        "./data/scene_datasets/reference/all.scene_dataset_config.json"
    )
    write_gz(content, document)
    with LocalServer(root / SAMPLE_INDEX, backend="habitat", gpu=DEVICE) as server, Client(
        server.url
    ) as client:
        navmeshes = []
        for index in (0, 1, 0):
            client.select(index)
            navmeshes.append(client.record()["navmesh_sha256"])
    assert navmeshes[0] == navmeshes[2] != navmeshes[1]


@pytest.mark.slow
def test_memory_stays_level_over_200_scene_changes(backend):
    skip_without_habitat(backend)
    with LocalServer("sample", backend=backend, gpu=DEVICE) as server, Client(server.url) as client:
        memory = []
        for change in range(215):
            client.select(change % 3 * 10)
            client.observe()
            memory.append(psutil.Process(server.process.pid).memory_info().rss)
    assert min(memory[-15:]) < 1.1 * max(memory[:15])
