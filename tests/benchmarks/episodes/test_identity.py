"""A corpus is what its content is, not what its folder is called."""

import dataclasses
import json
import shutil

import pytest

from objnav.benchmarks.episodes import CORPORA, SAMPLE_ROOT, Counts, open_split
from objnav.core.labels import LabelKind
from objnav.core.storage import file_sha256
from tests.support import SAMPLE_INDEX, SAMPLE_VLN_INDEX, read_gz, real_episodes_root, write_gz

PUBLIC = [("hm3d_v1", "val_mini"), ("hm3d_v2", "val_mini"), ("mp3d_v1", "val_mini"), ("r2r", "val_unseen")]


def episode_files(folder):
    return [file for file in sorted(folder.rglob("*.json.gz")) if read_gz(file).get("episodes")]


def move_a_start(folder):
    document = read_gz(file := episode_files(folder)[0])
    document["episodes"][0]["start_position"][0] += 0.01
    write_gz(file, document)


def move_a_goal(folder):
    document = read_gz(file := episode_files(folder)[0])
    first = document["episodes"][0]
    if first["goals"]:
        first["goals"][0]["position"][2] += 0.01
    for objects in document.get("goals_by_category", {}).values():
        objects[0]["view_points"].pop()
    write_gz(file, document)


def drop_a_scene(folder):
    document = read_gz(file := episode_files(folder)[0])
    scene = document["episodes"][0]["scene_id"]
    if file.parent.name == "content":
        file.unlink()
    else:
        kept = [episode for episode in document["episodes"] if episode["scene_id"] != scene]
        write_gz(file, {**document, "episodes": kept or document["episodes"][1:]})


def add_a_stray_copy(folder):
    document = read_gz(episode_files(folder)[0])
    write_gz(
        folder / "content/copy.json.gz",
        {**document, "episodes": [{**document["episodes"][0], "episode_id": 0}]},
    )


def save_differently(folder):
    for file in folder.rglob("*.json.gz"):
        file.write_text(json.dumps(read_gz(file), indent=1, sort_keys=True))


def placed(source, root, dataset, split):
    """Copy a split's folder to where `dataset` has `split`."""
    folder = CORPORA[dataset].index_file(root, split).parent
    return shutil.copytree(source, folder, copy_function=shutil.copyfile)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts the sample in hm3d_v1 val's place, and says what is published of it."""

    def publish(*, digest):
        digests = {"val": CORPORA["sample"].digests["val"]} if digest else {}
        monkeypatch.delitem(CORPORA, "sample")
        corpus = dataclasses.replace(CORPORA["hm3d_v1"], counts={"val": Counts(30, 3)}, digests=digests)
        monkeypatch.setitem(CORPORA, "hm3d_v1", corpus)
        return placed((SAMPLE_ROOT / SAMPLE_INDEX).parent, tmp_path, "hm3d_v1", "val")

    return publish


def record_as_staged(root, standing):
    files = {
        file.relative_to(root).as_posix(): {"sha256": file_sha256(file), "archive": "episodes.zip"}
        for file in root.rglob("*.json.gz")
    }
    record = {"format_version": 1, "archives": {"episodes.zip": {"standing": standing}}, "files": files}
    (root / "objnav-data.json").write_text(json.dumps(record))


@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_the_samples_pass_in_silence(dataset):
    split = open_split(dataset)
    assert (split.identity.standing, split.warnings) == ("genuine", [])


@pytest.mark.parametrize(("dataset", "split"), PUBLIC)
def test_the_public_splits_pass_in_silence(dataset, split):
    opened = open_split(dataset, split, real_episodes_root())
    assert (opened.identity.standing, opened.warnings) == ("genuine", [])


@pytest.mark.slow
@pytest.mark.parametrize("change", [move_a_start, drop_a_scene, add_a_stray_copy])
@pytest.mark.parametrize(("dataset", "split"), PUBLIC)
def test_a_change_to_a_public_split_is_noticed(tmp_path, dataset, split, change):
    change(placed(CORPORA[dataset].index_file(real_episodes_root(), split).parent, tmp_path, dataset, split))
    (caveat,) = open_split(dataset, split, tmp_path).caveats
    assert caveat.mark is LabelKind.NOT_PUBLISHED


def test_v2_in_v1s_folder_is_called_by_its_name(tmp_path):
    placed(
        CORPORA["hm3d_v2"].index_file(real_episodes_root(), "val_mini").parent,
        tmp_path,
        "hm3d_v1",
        "val_mini",
    )
    caveats = open_split("hm3d_v1", "val_mini", tmp_path).caveats
    assert caveats == [(LabelKind.NOT_PUBLISHED, "these files are hm3d_v2 val_mini, not hm3d_v1 val_mini")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "by_digest", "by_counts", "by_record"),
    [
        (save_differently, "genuine", "genuine", "altered"),
        (move_a_start, "altered", "genuine", "altered"),
        (move_a_goal, "altered", "genuine", "altered"),
        (drop_a_scene, "altered", "altered", "altered"),
        (add_a_stray_copy, "altered", "altered", "altered"),
    ],
)
@pytest.mark.parametrize("evidence", ["digest", "counts", "record"])
def test_what_each_kind_of_evidence_notices(
    stand_in, tmp_path, evidence, change, by_digest, by_counts, by_record
):
    folder = stand_in(digest=evidence == "digest")
    if evidence == "record":
        record_as_staged(tmp_path, "official")
    assert open_split("hm3d_v1", "val", tmp_path).warnings == []
    change(folder)
    expected = {"digest": by_digest, "counts": by_counts, "record": by_record}[evidence]
    assert open_split("hm3d_v1", "val", tmp_path).identity.standing == expected


@pytest.mark.parametrize(("archive", "expected"), [("official", "genuine"), ("unofficial", "altered")])
def test_only_the_archive_with_the_published_hash_vouches_for_its_files(tmp_path, archive, expected):
    placed((SAMPLE_ROOT / SAMPLE_INDEX).parent, tmp_path, "hm3d_v1", "val")
    record_as_staged(tmp_path, archive)
    assert open_split("hm3d_v1", "val", tmp_path).identity.standing == expected


def test_a_cut_corpus_gets_both_counts_and_its_unread_file_is_named(tmp_path):
    folder = placed((SAMPLE_ROOT / SAMPLE_INDEX).parent, tmp_path, "hm3d_v1", "val")
    (folder / "content/scan.json.gz").rename(folder / "content/scan.json")
    split = open_split("hm3d_v1", "val", tmp_path)
    counts = "20 episodes in 2 scenes, where hm3d_v1 val has 2000 episodes in 20 scenes"
    assert split.caveats == [(LabelKind.NOT_PUBLISHED, counts)]
    assert "content/scan.json is skipped" in split.warnings[1]


@pytest.mark.parametrize(
    ("split", "mark"), [("val_unseen_en", LabelKind.NOT_PUBLISHED), ("test_challenge", LabelKind.UNCHECKED)]
)
def test_a_language_is_judged_by_its_whole_split_and_an_unknown_size_is_said(tmp_path, split, mark):
    document = read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)
    for episode in document["episodes"]:
        episode["instruction"]["language"] = "en-US"
    write_gz(CORPORA["rxr"].index_file(tmp_path, split), document)
    assert open_split("rxr", split, tmp_path).caveats[0].mark is mark
