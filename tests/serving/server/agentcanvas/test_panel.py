"""The env panel on a data root with several corpora, some of it damaged."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from objnav import Action, Client, LocalServer
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.errors import DataError, InputError
from tests.support import BACKENDS, DEVICE, SAMPLE_INDEX, copy_sample, read_gz, skip_without_habitat, write_gz


@pytest.fixture(scope="module")
def data_root(tmp_path_factory):
    root = copy_sample(tmp_path_factory.mktemp("panel") / "data")
    sample, corpora = (root / SAMPLE_INDEX).parent, root / "datasets/objectnav"
    shutil.copytree(sample, corpora / "hm3d/v1/val")
    write_gz(corpora / "hm3d/v1/val_mini/val_mini.json.gz", read_gz(sample / "content/scan.json.gz"))
    write_gz(corpora / "mp3d/v1/val_mini/val_mini.json.gz", read_gz(sample / "content/storeys.json.gz"))
    return root


@pytest.fixture(scope="module", params=BACKENDS)
def url(request, data_root):
    skip_without_habitat(request.param)
    with LocalServer("hm3d_v1", "val", data_root, backend=request.param, gpu=DEVICE) as server:
        yield server.url


@pytest.fixture
def env(url):
    with Client(url) as client:
        client.configure("hm3d_v1", "val")
        client.select(0)
        yield client


def set_field(client, field, value):
    return client.request("POST", f"/env-panel/field/{field}", {"value": value})


def act(client, action):
    return client.request("POST", f"/env-panel/action/{action}", {"params": {}})


def selection(state):
    return (state["dataset"], state["split"], state["episode_index"], state["episode_count"])


def test_the_cascade(env):
    assert selection(set_field(env, "episode_index", "4")) == ("hm3d_v1", "val", 4, 30)
    changed = set_field(env, "dataset", "mp3d_v1")
    assert (selection(changed), changed["splits"]) == (("mp3d_v1", "val_mini", 0, 10), ["val_mini"])
    assert (changed["side_effect"], changed["signal_name"]) == ("signal", "episode_reset")
    assert changed["signal_payload"] == {"dataset": "mp3d_v1", "split": "val_mini", "episode_index": 0}
    set_field(env, "episode_index", 2)
    assert selection(set_field(env, "dataset", "v1")) == ("hm3d_v1", "val_mini", 0, 10)
    assert selection(set_field(env, "split", "val")) == ("hm3d_v1", "val", 0, 30)


def test_options(env):
    options = {
        field: env.request("GET", f"/env-panel/options/{field}")
        for field in ("dataset", "split", "episode_index")
    }
    assert [option["label"] for option in options["dataset"]] == [
        "hm3d_v1",
        "hm3d_v2 (not staged)",
        "mp3d_v1",
        "furnished (not staged)",
        "sample",
    ]
    assert [option["value"] for option in options["split"]] == ["val", "val_mini"]
    assert options["episode_index"][3] == {"value": 3, "label": "3: flat → chair"}


def test_the_index_only_selects_until_play_or_reset(env):
    env.step(Action.LEFT)
    for action, index in (("play", 10), ("reset", 20)):
        before = env.status()
        assert set_field(env, "episode_index", index)["current_episode"] == before
        assert act(env, action)["side_effect"] == {"play": "run_start", "reset": "signal"}[action]
        assert (env.status()["episode_index"], env.status()["episode_id"]) == (index, "0")
    assert [act(env, action) for action in ("pause", "stop")] == [
        {"ok": True, "side_effect": "run_pause"},
        {"ok": True, "side_effect": "run_stop"},
    ]


def test_an_unchanged_value_or_an_unknown_field_disturbs_nothing(env):
    env.select(5)
    env.step(Action.LEFT)
    before = env.request("GET", "/env-panel/state")
    for field, value in (("dataset", "v1"), ("split", "val"), ("seed", 3)):
        assert set_field(env, field, value).items() >= before.items()


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("episode_index", 999, "from 0 to 29"),
        ("episode_index", -1, "from 0 to 29"),
        ("split", "vall", "Did you mean 'val'"),
        ("split", "train", "val, val_mini"),
        ("dataset", "hm3d_v2", "objnav-stage hm3d_v2"),
        ("dataset", "R2R-CE", r"habitat-sim 0\.1\.7.*--dataset r2r"),
        ("dataset", str(SAMPLE_ROOT / SAMPLE_INDEX), "Unknown dataset"),
        ("dataset", None, "must be text"),
    ],
)
def test_a_bad_value_keeps_the_working_episode(env, field, value, message):
    env.step(Action.LEFT)
    before = env.request("GET", "/env-panel/state")
    with pytest.raises(InputError, match=message):
        set_field(env, field, value)
    assert env.request("GET", "/env-panel/state") == before


DAMAGE = {
    "zeroed": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    "cut short": lambda data: data[: len(data) // 2],
    "a login page": lambda _: b"<html>Sign in</html>",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["scene", "navmesh", "episodes"])
def test_a_damaged_file_is_named_and_the_episode_goes_on(env, data_root, kind, damage):
    navmesh = "storeys.navmesh" if env.provenance()["backend"] == "habitat" else "storeys.objectnav.navmesh"
    file = {
        "scene": data_root / "scene_datasets/reference/storeys/storeys.glb",
        "navmesh": data_root / "scene_datasets/reference/storeys" / navmesh,
        "episodes": data_root / "datasets/objectnav/mp3d/v1/val_mini/val_mini.json.gz",
    }[kind]
    for action in (Action.FORWARD, Action.LEFT, Action.LOOK_DOWN):
        env.step(action)
    env.metrics()
    record, sound = env.record(), file.read_bytes()
    expected = env.panorama(4)[1].rgb
    file.write_bytes(DAMAGE[damage](sound))
    try:
        with pytest.raises(DataError, match=file.name):
            set_field(env, "dataset", "mp3d_v1")
    finally:
        file.write_bytes(sound)
    assert np.array_equal(env.panorama(4)[1].rgb, expected)
    assert {**env.record(), "aids": None} == {**record, "aids": None}
    assert (env.step(Action.FORWARD).step_count, env.status()["dataset"]) == (4, "hm3d_v1")


def test_many_threads_step_read_and_switch_corpus(url, env):
    def work(seed):
        rng = random.Random(seed)
        with Client(url) as client:
            for _ in range(12):
                client.request("POST", "/call/env_objnav__step_discrete", {"inputs": {"action": 2}})
                assert client.observe().rgb.std() > 0
                if rng.random() < 0.15:
                    set_field(client, "dataset", rng.choice(["hm3d_v1", "mp3d_v1"]))

    before = env.observe().rgb
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    env.configure("hm3d_v1", "val")
    env.select(0)
    assert np.array_equal(env.observe().rgb, before)
