"""The publishers' own episodes and config archive, with stand-ins for the licensed scenes."""

import os
from pathlib import Path, PurePosixPath

import pytest

from objnav.benchmarks.episodes import CORPORA, open_split
from staging.archives import EPISODES_OF, PUBLISHED
from tests.staging.helpers import CONFIG, served_path, zip_of

REAL = Path(os.environ.get("OBJNAV_TEST_EPISODES") or "unset")
pytestmark = pytest.mark.skipif(not REAL.is_dir(), reason="$OBJNAV_TEST_EPISODES is not set")


def test_the_real_config_archive_matches_the_published_hash(stage, server):
    name = "hm3d-example-semantic-configs-v0.2.tar"
    server.files[served_path(name)] = (REAL / "archives" / name).read_bytes()
    stage.edit_sources(name, sha256=PUBLISHED[name].sha256, bytes=PUBLISHED[name].size)
    stage("hm3d_example")
    assert stage.record["archives"][name]["standing"] == "official"
    config = (stage.root / "scene_datasets/hm3d" / CONFIG).stat()
    assert (config.st_size, config.st_mode & 0o777, config.st_uid) == (24801, 0o644, os.getuid())
    assert (
        "scene_datasets/hm3d/example/hm3d_annotated_example_basis.scene_dataset_config.json" in stage.tree()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "split", "top", "summary"),
    [
        ("hm3d_v1", "val_mini", "objectnav_hm3d_v1/", "30 episodes in 2 scenes"),
        ("hm3d_v2", "val_mini", "objectnav_hm3d_v2/", "30 episodes in 2 scenes"),
        ("mp3d_v1", "val_mini", "", "30 episodes in 1 scene"),
        ("r2r", "val_unseen", "R2R_VLNCE_v1-3_preprocessed/", "1839 episodes in 11 scenes"),
    ],
)
def test_real_episodes_stage_with_the_known_counts(stage, corpus, split, top, summary):
    folder = REAL / CORPORA[corpus].folder
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.gz")}
    stage.publish(EPISODES_OF[corpus], zip_of({top + name: data for name, data in files.items()}))
    scans = {PurePosixPath(episode.scene_id).stem for episode in open_split(corpus, split, REAL).episodes}
    meshes = {f"mp3d/{scan}/{scan}{suffix}": b"x" for scan in scans for suffix in (".glb", ".navmesh")}
    stage.publish("mp3d_habitat.zip", zip_of(meshes))
    stage.edit_sources(counts={})

    assert summary in stage(corpus, "--split", split, "--no-semantics")
    assert {name: stage.tree()[f"{CORPORA[corpus].folder}/{name}"] for name in files} == files
    stage("--check")
