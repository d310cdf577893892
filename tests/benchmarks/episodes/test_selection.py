import shutil
from collections import Counter

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split, resolve_source
from objnav.benchmarks.episodes.scenes import locate
from objnav.core.errors import DataError, InputError
from tests.support import SAMPLE_INDEX, copy_sample, real_episodes_root

HOUSE = "00800-TEEsavR23oF/TEEsavR23oF.basis.glb"


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_the_default_is_hm3d_v1_when_staged_and_otherwise_the_sample_said_plainly(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("OBJNAV_DATA", str(tmp_path))
    assert resolve_source().dataset == "sample"
    assert "built-in sample" in caplog.text
    touch(tmp_path / "datasets/objectnav/hm3d/v1/val_mini/val_mini.json.gz")
    assert str(resolve_source()) == str(resolve_source("v1")) == "hm3d_v1 val_mini"
    touch(tmp_path / "datasets/objectnav/hm3d/v1/val/val.json.gz")
    assert str(resolve_source()) == "hm3d_v1 val"


@pytest.mark.parametrize(
    ("dataset", "split", "message"),
    [
        ("hm3d_v3", None, "Did you mean 'hm3d_v2'"),
        ("v2", "vall", "Did you mean 'val'"),
        ("v2", "train", "val, val_mini"),
        ("v2", "val_mini", "objnav-stage hm3d_v2 --split val_mini --data-root"),
        ("rxr", "val_seen_hi", "objnav-stage rxr --split val_seen --data-root"),
        ("nowhere/val.json.gz", None, "is not a file"),
    ],
)
def test_a_wrong_choice_says_what_to_do(tmp_path, dataset, split, message):
    with pytest.raises(InputError, match=message):
        resolve_source(dataset, split, tmp_path)


@pytest.mark.parametrize(
    ("named", "stored"),
    [
        (f"hm3d/val/{HOUSE}", f"hm3d/val/{HOUSE}"),
        (f"hm3d/val/{HOUSE}", f"hm3d/minival/{HOUSE}"),
        (f"hm3d_v0.2/minival/{HOUSE}", f"hm3d/val/{HOUSE}"),
        (f"hm3d_v0.2/val/{HOUSE}", f"hm3d/example/{HOUSE}"),
        ("data/scene_datasets/mp3d/x/x.glb", "mp3d/x/x.glb"),
        ("/another/machine/data/scene_datasets/mp3d/x/x.glb", "mp3d/x/x.glb"),
        (
            "./data/scene_datasets/hm3d_v0.2/all.scene_dataset_config.json",
            "hm3d/all.scene_dataset_config.json",
        ),
    ],
)
def test_paths_resolve_against_the_data_root(tmp_path, named, stored):
    assert locate(named, tmp_path) is None
    file = touch(tmp_path / "scene_datasets" / stored)
    assert locate(named, tmp_path) == file


def test_the_named_place_wins(tmp_path):
    touch(tmp_path / "scene_datasets/hm3d/val" / HOUSE)
    (tmp_path / "scene_datasets/hm3d_v0.2").symlink_to("hm3d")
    assert locate(f"hm3d_v0.2/val/{HOUSE}", tmp_path) == tmp_path / "scene_datasets/hm3d_v0.2/val" / HOUSE
    elsewhere = touch(tmp_path / "elsewhere/x.glb")
    assert locate(str(elsewhere), tmp_path) == elsewhere


def test_an_index_file_finds_its_data_root_after_a_move_and_from_any_folder(tmp_path, monkeypatch):
    moved = shutil.move(str(copy_sample(tmp_path / "data")), tmp_path / "my data")
    monkeypatch.chdir(tmp_path)
    split = open_split(f"my data/{SAMPLE_INDEX}")
    monkeypatch.chdir(SAMPLE_ROOT)
    assert split.scene_file(split.episodes[0]) == moved / "scene_datasets/reference/flat/flat.glb"
    assert split.file_hashes == open_split("sample").file_hashes


@pytest.mark.parametrize(
    ("dataset", "scenes", "categories"),
    [
        ("hm3d_v1", 2, {"chair": 7, "bed": 7, "plant": 5, "toilet": 5, "sofa": 3, "tv_monitor": 3}),
        ("hm3d_v2", 2, {"chair": 7, "tv_monitor": 7, "bed": 5, "plant": 5, "sofa": 5, "toilet": 1}),
        (
            "mp3d_v1",
            1,
            {
                "towel": 10,
                "chair": 7,
                "table": 4,
                "cabinet": 3,
                "plant": 2,
                "counter": 2,
                "bed": 1,
                "seating": 1,
            },
        ),
    ],
)
def test_the_published_val_mini_splits(dataset, scenes, categories):
    split = open_split(dataset, "val_mini", real_episodes_root())
    assert Counter(episode.category for episode in split.episodes) == categories
    assert len({episode.scene for episode in split.episodes}) == scenes
    assert len({episode.key for episode in split.episodes}) == 30
    assert all(split.targets(episode)[0].points for episode in split.episodes)
    first = split.episodes[0]
    with pytest.raises(
        DataError, match=rf"missing: .*{first.scene}.*\.glb.*objnav-stage {dataset} --split val_mini"
    ):
        split.scene_file(first)


@pytest.mark.parametrize("dataset", [None, "hm3d_v1", "data/datasets/val.json.gz"])
def test_a_link_that_leads_nowhere_is_named_and_serves_no_sample(tmp_path, monkeypatch, dataset):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/datasets").symlink_to(tmp_path / "unmounted")
    with pytest.raises(DataError, match=r"datasets is a link to .*unmounted, which is not there"):
        resolve_source(dataset)


def test_a_scene_behind_such_a_link_is_not_just_missing(tmp_path):
    (tmp_path / "scene_datasets").symlink_to(tmp_path / "unmounted")
    split = open_split(str(SAMPLE_ROOT / SAMPLE_INDEX), data_root=tmp_path)
    with pytest.raises(DataError, match=r"scene_datasets is a link to .*unmounted"):
        split.scene_file(split.episodes[0])
