"""What earlier releases stored still opens whole. Add a folder for each new format version; change none."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from objnav.evaluation import schema
from objnav.evaluation.run_folder import load_run
from objnav.evaluation.verify import verify
from objnav.reports.report import write_report
from staging import documents
from staging.record import RECORD_NAME, Record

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
    stored, record = json.loads((folder / RECORD_NAME).read_text()), Record(folder)
    for part in ("staged", "archives", "files"):
        loaded = {name: dataclasses.asdict(entry) for name, entry in getattr(record, part).items()}
        assert loaded == stored[part] != {}
