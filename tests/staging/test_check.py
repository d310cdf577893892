import json
import shlex

import pytest
from click.testing import CliRunner

from staging.cli import main

MINI = ("hm3d_v2", "--split", "val_mini")
SCENE = "scene_datasets/hm3d/minival/00800-TEEsavR23oF/TEEsavR23oF.basis.glb"
EPISODES = "datasets/objectnav/hm3d/v2/val_mini/content/TEEsavR23oF.json.gz"
INDEX = "datasets/objectnav/hm3d/v2/val_mini/val_mini.json.gz"


def run_remedy(stage, output):
    program, *arguments = shlex.split(output.rpartition("run: ")[2])
    assert program == "objnav-stage"
    stage.server.requests.clear()
    stage(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize("path", [SCENE, EPISODES, INDEX])
@pytest.mark.parametrize("damage", ["is missing", "differs from the record"])
def test_the_remedy_that_check_names_repairs_the_tree(stage, server, path, damage):
    stage(*MINI)
    sound = stage.tree()
    (stage.root / path).unlink()
    if damage != "is missing":
        (stage.root / path).write_bytes(sound[path][::-1])
        sound[f"{path}.damaged"] = sound[path][::-1]
    output = stage("--check", status=1)
    assert f"{path} {damage}" in output
    run_remedy(stage, output)
    assert stage.tree() == sound
    assert not any("annots" in name for name in server.names)
    stage("--check")


@pytest.mark.parametrize(
    ("path", "problem"), [(SCENE, "lacks the scene"), (EPISODES, "has 10 episodes in 1")]
)
def test_a_tree_without_a_record_is_checked_and_completed(stage, path, problem):
    stage(*MINI)
    sound = stage.tree()
    (stage.root / "objnav-data.json").unlink()
    (stage.root / path).unlink()
    output = stage("--check", status=1)
    assert problem in output
    run_remedy(stage, output)
    assert stage.tree() == sound


def test_staging_notices_a_file_that_was_cut_short(stage):
    stage(*MINI)
    (stage.root / SCENE).write_bytes(b"glTF")
    run_remedy(stage, stage(*MINI, status=1))
    stage("--check")


def test_counts_that_are_not_the_known_ones_stop_the_run_before_the_scenes(stage, server):
    stage.edit_sources(counts={})
    for _ in range(2):
        assert "has 20 episodes in 2 scenes, not 30 in 2" in stage(*MINI, status=1)
    assert INDEX not in stage.tree()
    assert [name for name in server.names if "configs" not in name] == ["objectnav_hm3d_v2.zip"]


def test_check_needs_no_sources_file_and_says_that_data_is_unofficial(stage):
    stage(*MINI)
    result = CliRunner().invoke(main, ["--check", "--data-root", str(stage.root)])
    assert result.exit_code == 0
    assert "hm3d_v2 val_mini: 20 episodes in 2 scenes (unofficial)" in result.output


def test_nothing_staged_fails_the_check(stage):
    assert "Nothing is staged" in stage("--check", status=1)
    assert "objnav-stage hm3d_v2 --split val_mini" in stage(*MINI, "--check", status=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade objnav"),
        ({"files": []}, "Move it away"),
        ({"files": {"../x": {"bytes": 1, "sha256": "", "archive": None}}}, "not a file in the data root"),
    ],
)
def test_a_record_that_cannot_be_used_is_refused_and_kept(stage, change, message):
    stage("hm3d_example")
    text = json.dumps({**stage.record, **change})
    (stage.root / "objnav-data.json").write_text(text)
    assert message in stage("--repair", status=2)
    assert (stage.root / "objnav-data.json").read_text() == text
