"""A renamed or misplaced index file is named in the message, with advice that works."""

import re
import subprocess

import pytest

from objnav.benchmarks.episodes import CORPORA, resolve_source
from objnav.core.errors import DataError
from tests.support import write_gz

STAGED = [name for name, corpus in CORPORA.items() if not corpus.is_sample]


def put(file):
    return write_gz(file, {"episodes": []})


def refusal(dataset, split, root):
    with pytest.raises(DataError, match="is not staged") as error:
        resolve_source(dataset, split, root)
    return str(error.value)


@pytest.mark.parametrize("dataset", STAGED)
def test_a_renamed_index_is_named_and_the_advised_link_works(dataset, tmp_path):
    root, split = tmp_path / "my data", CORPORA[dataset].splits[0]
    expected = CORPORA[dataset].index_file(root, split)
    renamed = put(expected.with_name("my index.json.gz"))
    message = refusal(dataset, split, root)
    assert f"found {renamed}." in message
    subprocess.run(re.search(r"ln -s .*(?= \(or)", message)[0], shell=True, check=True)
    assert resolve_source(dataset, split, root).index_file == expected


@pytest.mark.parametrize(
    ("dataset", "split", "path"),
    [
        ("hm3d_ovon", "val_unseen", "datasets/ovon/hm3d/val_unseen/val_unseen.json.gz"),
        ("hm3d_ovon", "val_unseen", "datasets/ovon/hm3d/v1/val_unseen_hard/val_unseen_hard.json.gz"),
        ("hm3d_v1", "val", "datasets/objectnav/hm3d/v1/val/val.json"),
        ("hm3d_v1", "val", "datasets/objectnav/hm3d/v1/val.json.gz"),
        ("hm3d_v1", "val", "datasets/objectnav/hm3d/val/val.json.gz"),
        ("hm3d_v2", "val", "datasets/objectnav/hm3d/v2/objectnav_hm3d_v2/val/val.json.gz"),
        ("hm3d_v2", "val", "objectnav_hm3d_v2/val/val.json.gz"),
        ("mp3d_v1", "val", "objectnav/mp3d/v1/val/val.json.gz"),
        ("r2r", "val_unseen", "datasets/R2R_VLNCE_v1-3/val_unseen/val_unseen.json.gz"),
        ("rxr", "val_unseen_en", "datasets/rxr/val_unseen/val_unseen_guide.json.gz"),
    ],
)
def test_a_misplaced_index_is_named(dataset, split, path, tmp_path):
    assert f"found {put(tmp_path / path)}." in refusal(dataset, split, tmp_path)


def test_a_data_root_that_is_one_level_too_high_is_corrected(tmp_path):
    put(CORPORA["r2r"].index_file(tmp_path / "data", "val_seen"))
    assert f"pass --data-root {tmp_path / 'data'} " in refusal("r2r", "val_seen", tmp_path)


def test_other_corpora_splits_and_files_are_not_suggested(tmp_path):
    for path in (
        "objectnav/hm3d/v2/val/val.json.gz",
        "objectnav/hm3d/v1/val_mini/val_mini.json.gz",
        "objectnav/hm3d/v1/val/content/val.json.gz",
        "objectnav/hm3d/v1/val/.val.json.gz.pending",
        "pointnav/hm3d/v1/val/val.json.gz",
        "RxR_VLNCE_v0/val_unseen/val_unseen_guide_gt.json.gz",
        "RxR_VLNCE_v0/val_unseen/val_unseen_follower.json.gz",
    ):
        put(tmp_path / "datasets" / path)
    (tmp_path / "datasets/loop").symlink_to(tmp_path)
    for dataset, split in (("hm3d_v1", "val"), ("rxr", "val_unseen"), ("r2r", "val_unseen")):
        assert "objnav found" not in refusal(dataset, split, tmp_path)


def test_a_default_that_skips_a_renamed_index_says_so(tmp_path, caplog):
    renamed = put(tmp_path / "datasets/objectnav/hm3d/v1/val/val.json")
    assert resolve_source(data_root=tmp_path).dataset == "sample"
    assert str(renamed) in caplog.messages[-1].partition("found")[2]
    caplog.clear()
    put(CORPORA["hm3d_v1"].index_file(tmp_path, "val_mini"))
    assert resolve_source("hm3d_v1", data_root=tmp_path).split == "val_mini"
    assert str(renamed) in caplog.messages[-1].partition("found")[2]
