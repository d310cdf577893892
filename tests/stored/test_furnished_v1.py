"""Version 1 of the furnished houses is no longer built. The sample's flat stands in for one of its homes."""

import json
import shutil

import pytest

from objnav import evaluate, read_run
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.benchmarks.episodes.catalogue import RECORD_NAME
from staging.manifest import Manifest, StagedEntry
from staging.targets import present_targets
from tests.running.evaluation.helpers import editing
from tests.support import SAMPLE_INDEX, read_gz, run_objnav, write_gz

INDEX = SAMPLE_ROOT / SAMPLE_INDEX
ORACLE = {"agent": "oracle", "split": "val_mini", "backend": "embedded", "limit": 2}


def lay_out(root, version, scene):
    shutil.copytree(SAMPLE_ROOT / "scene_datasets", root / "scene_datasets", dirs_exist_ok=True)
    folder = root / f"datasets/objectnav/furnished/{version}/val_mini"
    write_gz(folder / f"content/{scene}.json.gz", read_gz(INDEX.parent / "content/flat.json.gz"))
    return write_gz(folder / "val_mini.json.gz", read_gz(INDEX))


@pytest.fixture
def old_run(tmp_path):
    """A run that names version 1 as its release did."""
    lay_out(tmp_path / "data", "v1", "home-1-000")
    evaluate(dataset="furnished_v1", data_root=tmp_path / "data", out=tmp_path / "old", **ORACLE)
    with editing(tmp_path / "old/run.json") as header:
        header["data"]["dataset"] = "furnished"
    return tmp_path / "old"


@pytest.mark.slow
def test_its_run_resumes_and_verifies_beside_version_2_but_shares_no_table_with_it(old_run, tmp_path):
    root = tmp_path / "data"
    lay_out(root, "v2", "house-1-000")
    records = old_run / "episodes.jsonl"
    records.write_text(records.read_text().splitlines(keepends=True)[0])
    evaluate(dataset="furnished", data_root=root, out=old_run, **ORACLE)
    run = read_run(old_run)
    assert (run.header["data"]["dataset"], len(run.episodes)) == ("furnished_v1", 2)
    assert run_objnav("verify", old_run, "--data-root", root).returncode == 0

    evaluate(dataset="furnished", data_root=root, out=tmp_path / "new", **ORACLE)
    for command in ("report", "compare"):
        done = run_objnav(command, old_run, tmp_path / "new")
        assert (done.returncode, "some on furnished. The houses differ" in done.stderr) == (2, True)


@pytest.mark.slow
def test_without_its_files_the_message_names_the_commit_that_builds_them(old_run, tmp_path):
    done = run_objnav("verify", old_run, "--data-root", tmp_path / "empty")
    assert done.returncode == 2
    assert "commit e8b02d4" in done.stderr
    assert "objnav-stage furnished --split val_mini" in done.stderr


def test_a_root_with_only_version_1_says_how_to_play_it(tmp_path):
    lay_out(tmp_path, "v1", "home-1-000")
    done = run_objnav("episodes", "--dataset", "furnished", "--split", "val_mini", "--data-root", tmp_path)
    assert (done.returncode, "--dataset furnished_v1 plays" in done.stderr) == (2, True)


def test_its_entry_in_the_data_record_is_not_taken_for_version_2(tmp_path):
    record = Manifest(tmp_path)
    record.adopt(record.key(lay_out(tmp_path, "v1", "home-1-000")))
    record.staged["furnished val_mini"] = StagedEntry(30, 2, semantics=True)
    record.save()
    assert "furnished val_mini" in json.loads((tmp_path / RECORD_NAME).read_text())["staged"]
    assert list(map(str, present_targets(Manifest(tmp_path)))) == ["furnished_v1 val_mini"]
