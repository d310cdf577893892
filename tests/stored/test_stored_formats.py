"""What earlier releases stored still opens whole. Add a folder for each new format version; change none."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from objnav import evaluate
from objnav.analysis.reports.page.render import write_report
from objnav.analysis.verification.verify import verify
from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.benchmarks.episodes.catalogue import RECORD_NAME
from objnav.runs import schema
from objnav.runs.merge import merge
from objnav.runs.migrations import upgrade_summary
from objnav.runs.reader import load_run
from staging import documents
from staging.manifest import Manifest
from tests.running.evaluation.helpers import editing
from tests.support import SAMPLE_INDEX

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, schema.FORMAT_VERSION + 1))
def test_a_run_made_on_habitat_verifies_and_reports(version, tmp_path):
    run = load_run(shutil.copytree(HERE / f"run-v{version}", tmp_path / "run"))
    verdict = verify(run)
    assert (verdict.faults, verdict.replayed) == ([], 3)
    assert "storeys" in write_report(run).read_text()


@pytest.mark.parametrize("version", range(1, documents.FORMAT_VERSION + 1))
def test_a_data_record_keeps_every_entry(version):
    folder = HERE / f"data-v{version}"
    stored, record = json.loads((folder / RECORD_NAME).read_text()), Manifest(folder)
    for part in ("staged", "archives", "files"):
        loaded = {name: dataclasses.asdict(entry) for name, entry in getattr(record, part).items()}
        assert loaded == stored[part] != {}


def test_a_recorded_run_of_version_2_verifies_although_its_labels_were_reworded():
    folder = HERE / "run-v2-recorded"
    run = load_run(folder)
    stored = json.loads((folder / "summary.json").read_text())["labels"]
    assert len(set(stored) - set(run.summary["labels"])) == 3
    verdict = verify(run)
    assert (verdict.faults, verdict.is_whole) == ([], True)


@pytest.mark.parametrize(
    ("released", "today"),
    [
        ("preset apexnav but for max_steps", "preset apexnav except for max_steps"),
        (
            "unparsed replies: 4 of the model's fell back to a default",
            "unparsed replies: 4 of the model's replies fell back to a default action",
        ),
        (
            "not the shipped navmesh: 1 scene had none, so objnav built one",
            "not the shipped navmesh: objnav built the navmesh for 1 scene that had none",
        ),
        (
            "goals missing: 1 of 3 episodes have none, so scores are over 2",
            "goals missing: 1 of 3 episodes have no goal, so scores are over the other 2",
        ),
        (
            "viewpoints off the navmesh: re-scored with them dropped onto it, success would be 90.0%",
            "viewpoints off the navmesh: with the viewpoints moved onto the navmesh, success would be 90.0%",
        ),
        (
            "not replayable: 1 episode with moves that the task lacks, scored 0",
            "not replayable: 1 episode with moves that the task does not allow, scored 0",
        ),
    ],
)
def test_the_labels_of_version_2_get_todays_wording(released, today):
    summary = {"format_version": 2, "labels": [released]}
    upgrade_summary(summary)
    assert summary["labels"] == [today]


def resumable_copy(version, tmp_path):
    """Its server is said to be an embedded one, so that it resumes without habitat."""
    folder = shutil.copytree(HERE / f"run-v{version}", tmp_path / "run")
    with editing(folder / "run.json") as header:
        header["backend"] = "embedded"
        header["launches"][0]["servers"][0]["simulator"] = {"simulator": "objnav 0.1.0"}
    return folder


@pytest.fixture
def first_run(tmp_path):
    return resumable_copy(1, tmp_path)


@pytest.mark.parametrize("version", range(2, schema.FORMAT_VERSION + 1))
def test_a_later_run_resumes_merges_and_verifies(version, shared_server, tmp_path):
    folder = resumable_copy(version, tmp_path)
    whole = load_run(folder).summary
    with editing(folder / "episodes.jsonl") as lines:
        del lines[1]
    summary = evaluate("random", servers=[shared_server()], seed=4, subset=3, out=folder)
    assert summary["metrics"] == pytest.approx(whole["metrics"])
    assert summary["labels"] == whole["labels"]
    for run in (load_run(folder), merge([folder], tmp_path / "merged")):
        verdict = verify(run)
        assert (verdict.faults, verdict.is_whole) == ([], True)


def test_a_run_of_version_1_resumes_merges_and_verifies(first_run, shared_server, tmp_path):
    whole = load_run(first_run).summary
    with editing(first_run / "episodes.jsonl") as lines:
        del lines[1]
    summary = evaluate("random", servers=[shared_server()], seed=4, subset=3, out=first_run)
    assert summary["metrics"] == pytest.approx(whole["metrics"])
    assert (summary["format_version"], summary["success_ceiling"]) == (schema.FORMAT_VERSION, None)
    for run in (load_run(first_run), merge([first_run], tmp_path / "merged")):
        verdict = verify(run)
        assert (verdict.faults, verdict.is_whole, verdict.to_json()["scores"]["success_ceiling"]) == (
            [],
            True,
            1,
        )


def test_a_run_of_version_1_on_a_cut_corpus_gains_its_label(first_run):
    with editing(first_run / "run.json") as header:
        header["data"]["dataset"] = "hm3d_v1"
    run = load_run(first_run)
    label = "not the published split: 30 episodes, where hm3d_v1 val has 2000"
    assert label in run.summary["labels"]
    verdict = verify(run, SAMPLE_ROOT, str(SAMPLE_ROOT / SAMPLE_INDEX))
    assert (verdict.faults, "[not the published split" in verdict.to_text()) == ([], True)
