import os

import pytest

from objnav.benchmarks.episodes import catalogue, open_split
from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE, Recipe
from objnav.benchmarks.tasks.corpus import Counts
from objnav.core.storage import file_sha256
from staging import furniture
from staging.archives import PUBLISHED
from tests.houses.furniture import real_furniture, write_package
from tests.support import run_objnav

ARGUMENTS = ("furnished", "--split", "val_mini")


@pytest.fixture
def published(stage, tmp_path):
    stage.publish(FURNITURE_FILE, write_package(tmp_path / "package").read_bytes())
    return stage


@pytest.mark.slow
def test_it_is_built_without_a_token_and_is_checked_and_repaired(published, monkeypatch):
    stage = published
    monkeypatch.setitem(catalogue.FURNISHED, "val_mini", Recipe(1, 1, 6))
    sizes = {"furnished": 6, "furnished_ovon": 6, "furnished_imagenav": 6, "furnished_goat": 1}
    stage.edit_sources(counts={name: {"val_mini": Counts(size, 1)._asdict()} for name, size in sizes.items()})
    assert "is to be built" in stage(*ARGUMENTS, "--dry-run", env={})
    assert not stage.root.exists()
    output = stage(*ARGUMENTS, env={})
    assert "6 episodes in 1 scene (generated;" in output
    assert "Adopting" not in output
    whole = stage.tree()
    assert b"objnav's tests" in whole["scene_datasets/furnished_v2/CREDITS.md"]
    assert open_split("furnished", "val_mini", stage.root).identity.standing == "altered"

    (stage.root / "scene_datasets/furnished_v2/house-1-000/house-1-000.semantic.txt").write_text("spoilt")
    assert "semantic.txt differs from the record" in stage("--check", status=1)
    stage("--repair", env={})
    assert whole.items() <= stage.tree().items()
    assert "Building" not in stage(*ARGUMENTS, env={})
    assert stage.server.names == [FURNITURE_FILE]

    monkeypatch.setitem(catalogue.FURNISHED, "val_100", Recipe(1, 1, 2))
    stage.edit_sources(counts={"furnished": {"val_100": Counts(2, 1)._asdict()}})
    assert "Building" not in stage("furnished", "--split", "val_100", env={})
    few, more = (open_split("furnished", split, stage.root).episodes for split in ("val_100", "val_mini"))
    assert [each.start_position for each in few] == [each.start_position for each in more[:2]]
    stage.edit_sources(counts={"furnished": {"val_mini": Counts(6, 1)._asdict()}})

    (stage.root / catalogue.RECORD_NAME).unlink()
    assert "Adopting" in stage(*ARGUMENTS, env={})


def test_version_1_is_refused_with_the_commit_that_builds_it(stage):
    assert "commit e8b02d4" in stage("furnished_v1", env={}, status=2)
    assert not stage.root.exists()


def test_furniture_with_another_hash_builds_nothing(published):
    published.edit_sources(FURNITURE_FILE, sha256="0" * 64)
    assert "is not the expected file" in published(*ARGUMENTS, env={}, status=2)
    assert not published.tree()
    done = run_objnav(
        "houses", "--seed", 1, "--out", published.root, env={"OBJNAV_SOURCES": str(published.sources)}
    )
    assert (done.returncode, "is not the expected file" in done.stderr) == (2, True)


@pytest.mark.parametrize("from_apt", ["the package", "another version", "nothing"])
def test_apt_is_asked_first_and_the_archive_otherwise(from_apt, published, tmp_path, monkeypatch):
    package = tmp_path / "package" / FURNITURE_FILE
    archive = furniture.Sources.given(published.sources, None).archives[FURNITURE_FILE]
    monkeypatch.setitem(PUBLISHED, FURNITURE_FILE, archive)
    gives = {"the package": f"cp '{package}' .", "another version": f"echo other >{FURNITURE_FILE}"}
    asked = '[ "$*" = "download sweethome3d-furniture=1.8-1" ]'
    (apt := tmp_path / "apt-get").write_text(f"#!/bin/sh\n{asked} && {gives.get(from_apt, 'false')}\n")
    apt.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (folder := tmp_path / "downloads").mkdir()
    assert file_sha256(furniture.furniture_file(archive, folder)) == file_sha256(package)
    assert published.server.names == [FURNITURE_FILE] * (from_apt != "the package")


@pytest.mark.slow
def test_the_real_furniture_gives_the_published_bytes(stage):
    stage.edit_sources(
        FURNITURE_FILE, bytes=PUBLISHED[FURNITURE_FILE].size, sha256=catalogue.FURNITURE_SHA256
    )
    stage(*ARGUMENTS, "--archives", real_furniture().parent, env={})
    for corpus in ("furnished", "furnished_ovon"):
        assert "has the digest" in open_split(corpus, "val_mini", stage.root).identity.reason
    hashes = {path: entry["sha256"] for path, entry in stage.record["files"].items()}
    scene = hashes["scene_datasets/furnished_v2/house-1-000/house-1-000.glb"]
    episodes = hashes["datasets/objectnav/furnished/v2/val_mini/content/house-1-001.json.gz"]
    assert scene == "6308ed1b8e8a59debf0b055cdd7ab17a76501256bb627c28e892e6d13e2e94cd"
    assert episodes == "cdc0216467f19d34284158995d6013f9c13c395376953dbfd914645dd030fcdd"
