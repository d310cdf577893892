import gzip
import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from click.testing import CliRunner

from objnav.benchmarks.episodes import open_split
from staging.cli import main
from tests.staging.helpers import (
    CONFIG,
    archives,
    instance_files,
    scene_files,
    served_path,
    tar_of,
    write_archives,
    zip_of,
)

MINI = ("--split", "val_mini")
SCENE = "scene_datasets/hm3d/minival/00800-TEEsavR23oF/TEEsavR23oF.basis.glb"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "split", "episodes"),
    [
        ("hm3d_v1", "val", 30),
        ("v1", "val_mini", 20),
        ("hm3d_v2", "val", 30),
        ("v2", "val_mini", 20),
        ("mp3d_v1", "val", 30),
        ("hm3d_ovon", "val_seen", 12),
        ("hm3d_ovon", "val_seen_synonyms", 12),
        ("hm3d_ovon", "val_unseen", 12),
        ("imagenav_v2", "val", 12),
        ("imagenav_v3", "val", 12),
        ("goat_bench", "val_unseen", 9),
        ("R2R-CE", "val_seen", 15),
        ("RxR-CE", "val_unseen_en", 15),
    ],
)
def test_an_empty_folder_becomes_ready_and_a_second_run_needs_nothing(stage, server, corpus, split, episodes):
    assert "is ready" in stage(corpus, "--split", split)
    staged = open_split(corpus, split, stage.root)
    assert len(staged) == episodes
    assert all(staged.scene_file(one).is_file() and staged.targets(one)[0].points for one in staged.episodes)
    tree = stage.tree()
    assert not any("train" in path for path in tree)
    assert {path: (entry["bytes"], entry["sha256"]) for path, entry in stage.record["files"].items()} == {
        path: (len(data), hashlib.sha256(data).hexdigest()) for path, data in tree.items()
    }

    server.requests.clear()
    assert "is ready" in stage(corpus, "--split", split, env={})
    assert "match their hashes" in stage("--check", env={})
    assert server.requests == []


def without_a_url_for_goat(stage):
    sources = json.loads(stage.sources.read_text())
    del sources["archives"]["goat_bench.zip"]
    stage.sources.write_text(json.dumps(sources))


def test_goat_bench_comes_from_a_local_zip_or_tar(stage, server, tmp_path):
    without_a_url_for_goat(stage)
    assert "give the file with --goat" in stage("goat_bench", status=2)
    assert server.requests == []
    file = tmp_path / "my download.tar.gz"
    file.write_bytes(gzip.compress(tar_of(instance_files("goat_bench", "v1/val_unseen"))))
    assert "9 episodes in 3 scenes" in stage("goat_bench", "--goat", file)
    assert file.exists()


def test_an_archive_with_two_copies_of_a_split_is_refused(stage, tmp_path):
    without_a_url_for_goat(stage)
    files = {**instance_files("goat_bench", "goat/val_unseen"), **instance_files("ovon", "ovon/val_unseen")}
    (tmp_path / "both.zip").write_bytes(zip_of(files))
    said = stage("goat_bench", "--goat", tmp_path / "both.zip", status=2)
    assert "goat/val_unseen, ovon/val_unseen" in said


def test_val_mini_takes_the_small_archives_with_the_token_test_first(stage, server):
    stage("hm3d_v2", *MINI)
    assert server.names == [
        "hm3d-minival-semantic-configs-v0.2.tar",
        "objectnav_hm3d_v2.zip",
        "hm3d-minival-habitat-v0.2.tar",
        "hm3d-minival-semantic-annots-v0.2.tar",
    ]
    assert [file.name for file in (stage.root / ".staging").iterdir()] == ["lock"]


def test_val_follows_val_mini_and_corpora_share_scenes(stage, server):
    stage("hm3d_v1", *MINI)
    stage("hm3d_v1")
    assert not (stage.root / "scene_datasets/hm3d/val").is_symlink()
    server.requests.clear()
    stage("hm3d_v2", env={})
    stage("hm3d_v2", *MINI, env={})
    assert set(server.names) == {"objectnav_hm3d_v2.zip"}
    assert stage("--check").count(" episodes in ") == 4


def test_val_mini_uses_the_scenes_of_val(stage, server):
    stage("hm3d_v1", "hm3d_v2")
    stage("hm3d_v2", *MINI, env={})
    assert server.names.count("hm3d-val-habitat-v0.2.tar") == 1
    assert not any("minival" in name for name in server.names)


def test_mp3d_unpacks_only_the_scans_in_use_and_is_downloaded_once(stage, server):
    stage("mp3d_v1", *MINI, "--no-semantics", env={})
    scenes = [path for path in stage.tree() if path.startswith("scene_datasets")]
    assert sorted(scenes) == sorted(scene_files("flat", "scene_datasets/mp3d/x8F5xyUWy9e/x8F5xyUWy9e"))
    stage("r2r", "rxr", env={})
    assert len(list(stage.root.glob("scene_datasets/mp3d/*/*_semantic.ply"))) == 3
    assert server.names.count("mp3d_habitat.zip") == 1


def test_mp3d_episodes_come_from_m3d(stage, server):
    path = served_path("objectnav_mp3d_v1.zip")
    assert requests.get(server.url + path.replace("/m3d/", "/mp3d/")).status_code == 403
    stage("mp3d_v1", *MINI)
    assert "/m3d/" in server.requests[1].target


def test_without_semantics_the_config_is_still_staged(stage, server):
    stage("hm3d_v1", *MINI, "--no-semantics")
    assert f"scene_datasets/hm3d/{CONFIG}" in stage.tree()
    stage("--repair")
    assert not any("annots" in name for name in server.names)
    assert "--no-semantics" in stage("hm3d_v1", *MINI, env={}, status=2)
    stage("hm3d_v1", *MINI)
    assert SCENE.replace("basis", "semantic") in stage.tree()


def test_the_example_scene_needs_no_token(stage, server):
    assert "hm3d_example: 1 scene" in stage("hm3d_example", env={})
    assert "scene_datasets/hm3d/example/00861-GLAQ4DNUx5U/GLAQ4DNUx5U.basis.glb" in stage.tree()
    assert "hm3d_example" in stage("--check")


def test_the_tree_can_be_moved_and_read_by_anyone(stage, tmp_path):
    umask = os.umask(0o077)
    try:
        stage("hm3d_v2", *MINI)
    finally:
        os.umask(umask)
    stage.root = stage.root.rename(tmp_path / "moved")
    assert (stage.root / "scene_datasets/hm3d_v0.2").readlink() == Path("hm3d")
    assert (stage.root / "scene_datasets/hm3d_v0.2" / CONFIG).is_file()
    for path in (stage.root, *stage.root.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o777 == (0o755 if path.is_dir() else 0o644)
        assert path.stat().st_uid == os.getuid()
    stage("--check")


def test_top_folders_and_mac_litter_are_tolerated(stage, tmp_path):
    stem = "00861-GLAQ4DNUx5U/GLAQ4DNUx5U.basis"
    files = {**scene_files("flat", f"./hm3d/example/{stem}"), "hm3d/example/._litter": b"x"}
    stage.publish("hm3d-example-habitat-v0.2.tar", tar_of(files))
    shutil.unpack_archive(write_archives(tmp_path / "zips") / "objectnav_mp3d_v1.zip", tmp_path / "zip/top")
    members = {str(file.relative_to(tmp_path / "zip")): file for file in tmp_path.glob("zip/**/*.gz")}
    stage.publish("objectnav_mp3d_v1.zip", zip_of({name: members[name].read_bytes() for name in members}))
    stage("hm3d_example", "mp3d_v1")
    assert {f"scene_datasets/hm3d/example/{stem}.glb", "datasets/objectnav/mp3d/v1/val/val.json.gz"} < set(
        stage.tree()
    )
    assert not list(stage.root.rglob("._*"))


def test_a_folder_of_archives_needs_no_token_or_network(stage, server, tmp_path):
    folder = write_archives(tmp_path / "archives")
    stage("hm3d_v2", "mp3d_v1", "--archives", folder, env={})
    assert server.requests == []
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == archives()
    standings = {name: entry["standing"] for name, entry in stage.record["archives"].items()}
    assert standings["hm3d-val-habitat-v0.2.tar"] == "unverified"
    assert standings["objectnav_hm3d_v2.zip"] == "unofficial"


def forget_staging(stage):
    (stage.root / "objnav-data.json").unlink()
    shutil.rmtree(stage.root / ".staging")
    stage.server.requests.clear()


def test_an_existing_tree_is_adopted_without_a_download(stage, server):
    stage("hm3d_v2", *MINI)
    forget_staging(stage)
    before = stage.tree()
    assert "unrecorded" in stage("--check")
    assert "(adopted)" in stage("hm3d_v2", *MINI, env={})
    assert (server.requests, stage.tree()) == ([], before)
    assert stage.record["files"][SCENE]["archive"] is None
    (stage.root / SCENE).write_bytes(b"changed")
    assert f"{SCENE} differs" in stage("--check", status=1)
    stage("--repair")
    assert stage.tree()[SCENE] == before[SCENE]


def test_existing_scenes_need_only_their_episodes(stage, server):
    stage("hm3d_v2", "mp3d_v1")
    forget_staging(stage)
    shutil.rmtree(stage.root / "datasets")
    stage("hm3d_v1", "r2r", env={})
    assert server.names == ["objectnav_hm3d_v1.zip", "R2R_VLNCE_v1-3_preprocessed.zip"]


def test_existing_files_are_never_overwritten(stage):
    own = {SCENE: b"my own mesh", "scene_datasets/hm3d_v0.2/notes.txt": b"notes"}
    for path, data in own.items():
        (stage.root / path).parent.mkdir(parents=True)
        (stage.root / path).write_bytes(data)
    assert "Kept 1 existing" in stage("hm3d_v2", *MINI)
    assert {path: (stage.root / path).read_bytes() for path in own} == own
    stage("--check")


def test_a_broken_absolute_link_is_explained_and_left(stage, tmp_path):
    link = stage.root / "scene_datasets/hm3d"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "gone")
    assert "Make the link relative" in stage("hm3d_v1", *MINI, status=2)
    assert link.is_symlink()


def test_a_dry_run_prints_urls_sizes_and_destinations(tmp_path):
    root = tmp_path / "data"
    result = CliRunner().invoke(main, ["hm3d_v1", "mp3d_v1", "--dry-run"], env={"OBJNAV_DATA": str(root)})
    assert result.exit_code == 0
    assert (
        "hm3d-val-habitat-v0.2.tar (about 3.30GB, needs the token)\n"
        "  from https://api.matterport.com/resources/habitat/hm3d-val-habitat-v0.2.tar\n"
        f"  to   {root}/scene_datasets/hm3d/val\n"
    ) in result.output
    assert "--mp3d" in result.output
    assert not root.exists()


def test_settings_come_from_the_environment_and_empty_ones_are_unset(stage):
    settings = {"OBJNAV_CORPORA": "mp3d_v1 hm3d_example", "OBJNAV_SPLIT": "val_mini", "OBJNAV_SEMANTICS": "0"}
    stage(env={**settings, "OBJNAV_ARCHIVES": "", "OBJNAV_MP3D": "", "OBJNAV_MP3D_FILE": ""})
    assert stage.record["staged"]["mp3d_v1 val_mini"] == {"episodes": 10, "scenes": 1, "semantics": False}
    assert "hm3d_example" in stage.record["staged"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a corpus"),
        (["hm3d_v3"], "Did you mean"),
        (["hm3d_v1", "--split", "train"], "Choose from: val, val_mini"),
        (["hm3d_v1", "--check", "--dry-run"], "Give one of them"),
        (["r2r", "--mp3d", "no-such.zip"], "no-such.zip is not a file"),
    ],
)
def test_mistakes_exit_2_and_leave_nothing(stage, arguments, message):
    assert message in stage(*arguments, status=2)
    assert not stage.root.exists()


def test_staging_imports_only_what_its_image_has():
    code = "import sys, staging.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "msgpack"} & set(modules.split())
    used = {name.split(".")[1] for name in modules.split() if name.startswith("objnav.")}
    assert used <= {"benchmarks", "core", "version"}


@pytest.mark.parametrize(("corpus", "split"), [("r2r", "test"), ("rxr", "test_challenge_en")])
def test_a_test_split_is_warned_of_before_any_download(stage, corpus, split):
    assert "leaderboards are closed" in stage(corpus, "--split", split, "--dry-run")
    assert "leaderboards are closed" not in stage(corpus, "--dry-run")
