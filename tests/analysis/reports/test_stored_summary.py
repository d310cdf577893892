"""Reports notice when a run's records and its summary.json disagree."""

import json
import shutil
from pathlib import Path

import pytest

from objnav import read_run
from objnav.analysis.reports.export import export
from objnav.analysis.reports.scoring import Scores, scores_of
from objnav.analysis.reports.scoring.stored_summary import StoredSummary
from objnav.analysis.reports.tables.comparison import Comparison
from objnav.analysis.reports.tables.formats import as_text
from objnav.analysis.reports.tables.paper import paper_table
from objnav.analysis.reports.tables.run_tables import scores_table
from objnav.runs import Tally, load_run
from tests.analysis.reports.helpers import failed, lines, save

LABEL = "records and summary disagree"


def with_summary(folder, run, records, summarised=None):
    """A folder with these records, and the summary of the first `summarised` of the run's own."""
    saved = save(folder, run.header, records)
    summary = Tally(run.header, list(run.episodes())[:summarised]).summary()
    (folder / "summary.json").write_text(json.dumps(summary))
    return saved


def with_a_failure_made_a_success(run):
    records = lines(run)
    assert records[1]["metrics"]["success"] == 0
    records[1]["metrics"]["success"] = 1.0
    return records


def exported_csv(run):
    export(run, "csv", run.folder / "out.csv")
    return (run.folder / "out.csv").read_text()


@pytest.mark.parametrize(
    "output_of",
    [
        lambda run: as_text(scores_table([Scores(run)])),
        lambda run: as_text(paper_table([Scores(run)])),
        lambda run: as_text(Comparison(*scores_of([run, run])).differences()),
        lambda run: str(read_run(run.folder).summary["labels"]),
        exported_csv,
    ],
)
def test_an_edited_record_is_reported_and_the_viewpoints_are_not_blamed(
    output_of, mixed_run, tmp_path, caplog
):
    run = with_summary(tmp_path, mixed_run, with_a_failure_made_a_success(mixed_run))
    assert "viewpoints off the navmesh" in str(run.summary["labels"])  # what the edit looks like
    text = " ".join(output_of(run).lower().split())
    edited, stored = (each.summary["metrics"]["success"] for each in (run, mixed_run))
    assert f"{LABEL}: success is {edited:g} in the records and {stored:g} in summary.json" in text
    assert "viewpoints off" not in text
    assert "objnav verify" in caplog.text


def test_a_removed_record_an_added_error_and_a_damaged_summary_are_reported(oracle_run, tmp_path):
    def label(run):
        return Scores(run).summary["labels"][0]

    records = lines(oracle_run)
    assert "episodes is 29 in the records and 30" in label(with_summary(tmp_path, oracle_run, records[1:]))
    records[0] = failed(oracle_run, records[0], "agent_error")
    run = with_summary(tmp_path, oracle_run, records)
    assert "errors is 1 in the records and 0" in label(run)
    (tmp_path / "summary.json").write_text("{")
    assert label(run) == f"{LABEL}: summary.json cannot be read"


@pytest.mark.parametrize(("recorded", "summarised"), [(30, 30), (30, 29), (12, 5), (12, 0), (0, 0)])
def test_a_summary_that_only_lags_is_not_reported(recorded, summarised, mixed_run, tmp_path, caplog):
    run = with_summary(tmp_path, mixed_run, lines(mixed_run)[:recorded], summarised)
    assert Scores(run).summary == run.summary
    assert not caplog.messages


def test_an_edit_is_noticed_in_a_killed_run(mixed_run, tmp_path):
    run = with_summary(tmp_path, mixed_run, with_a_failure_made_a_success(mixed_run)[:12], 5)
    assert LABEL in Scores(run).marks


def test_a_run_that_finishes_while_it_is_read_is_not_reported(mixed_run, tmp_path):
    stored = StoredSummary(with_summary(tmp_path, mixed_run, lines(mixed_run), 3))
    reordered = with_summary(tmp_path, mixed_run, lines(mixed_run)[::-1])
    assert stored.disagreements(reordered.summary) == []


@pytest.mark.parametrize("version", ["run-v1", "run-v2"])
def test_runs_of_earlier_versions_agree_with_their_summaries(version, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "stored" / version, tmp_path / "run")
    assert LABEL not in Scores(load_run(folder)).marks
