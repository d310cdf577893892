import dataclasses
import shutil

import pytest

from objnav import Client, evaluate
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT, Split, open_split, resolve_source
from objnav.core.errors import DataError
from objnav.runs.reader import load_run
from tests.agents.graphs.conftest import model  # noqa: F401
from tests.support import DEVICE, skip_without_habitat, write_gz


def thing(x):
    return {"object_id": f"thing_{x}", "view_points": [{"agent_state": {"position": [x, 0, 0]}}]}


def written(folder, *changes):
    entry = {
        "scene_id": "hm3d/val//00800-a/a.basis.glb",
        "start_position": [0, 0, 0],
        "start_rotation": [0, 0, 0, 1],
    }
    episodes = [
        {**entry, "episode_id": 40 + n, "object_category": "seat", **each} for n, each in enumerate(changes)
    ]
    goals = {f"a.basis.glb_{name}": [thing(x)] for x, name in enumerate(("stool", "seat", "bar_chair"))}
    return str(write_gz(folder / "val.json.gz", {"episodes": episodes, "goals_by_category": goals}))


def test_childrens_viewpoints_follow_the_goals_own_and_ids_are_kept(tmp_path):
    families = (["bar_chair", "throne", "stool"], [], None)
    split = open_split(written(tmp_path, *({"children_object_categories": each} for each in families)))
    assert (split.task, [episode.episode_id for episode in split.episodes]) == ("ovon", ["40", "41", "42"])
    assert [[x for x, _, _ in split.targets(each)[0].points] for each in split.episodes] == [
        [1, 2, 0],
        [1],
        [1],
    ]


def test_a_file_without_children_is_ovon_if_it_is_said_to_be(tmp_path):
    split = Split(resolve_source(written(tmp_path, {}), task="ovon"))
    assert (split.task, split.episodes[0].episode_id) == ("ovon", "40")


def test_a_run_of_the_first_release_still_reads_it_as_objectnav(tmp_path):
    source = resolve_source(written(tmp_path, {"children_object_categories": ["stool"]}))
    split = Split(dataclasses.replace(source, reader_version=1, task="objectnav"))
    assert (split.episodes[0].episode_id, len(split.targets(split.episodes[0])[0].points)) == ("0", 1)


def test_children_that_are_no_list_are_named(tmp_path):
    with pytest.raises(DataError, match="children_object_categories must be a list"):
        open_split(written(tmp_path, {"children_object_categories": "stool"}))


def test_agentcanvass_folder_is_found_too(tmp_path):
    folder = shutil.copytree(
        SAMPLE_ROOT / "datasets/ovon/reference/val", tmp_path / "datasets/ovon/hm3d/val_unseen"
    )
    (folder / "val.json.gz").rename(folder / "val_unseen_hard.json.gz")
    split = open_split("hm3d_ovon", None, tmp_path)
    assert (len(split), split.identity.standing) == (12, "altered")


@pytest.mark.slow
def test_the_oracle_wins_the_sample_and_the_run_verifies(backend, tmp_path):
    skip_without_habitat(backend)
    summary = evaluate("oracle", "sample_ovon", backend=backend, gpu=DEVICE, out=tmp_path)
    assert (summary["metrics"]["success"], summary["standard"], summary["labels"]) == (1, True, [])
    assert verify(load_run(tmp_path)).is_whole


@pytest.mark.slow
def test_it_has_agentcanvass_node_names_and_the_probe_plays_it(shared_server, model, tmp_path):  # noqa: F811
    with Client(shared_server("sample_ovon")) as client:
        client.select(0)
        goal = client.call("env_ovon__reset")["object_category"]
        assert client.observe().rgb.shape == (640, 360, 3)
    summary = evaluate(
        "probe", servers=[client.url], model="my-model", limit=1, overrides={"max_steps": 2}, out=tmp_path
    )
    assert (summary["errors"], goal in str(model.requests)) == (0, True)
