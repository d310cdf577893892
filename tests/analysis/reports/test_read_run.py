import json

import pytest

from objnav import ObjnavError, read_run
from tests.analysis.reports.helpers import MARKUP


def test_the_table_is_flat_and_agrees_with_the_summary(troubled_run):
    run = read_run(str(troubled_run.folder))
    rows = run.table()
    assert json.loads(json.dumps(rows)) == rows
    assert {type(value) for row in rows for value in row.values()} <= {str, int, float, type(None)}
    assert [(row["scene"], row["episode_id"]) for row in rows] == [record.key for record in run.episodes]
    assert sum(row["spl"] for row in rows) / len(rows) == pytest.approx(run.summary["metrics"]["spl"])
    first = rows[0]
    assert (first["outcome"], first["path_length"], first["error"], run.name) == (
        "agent error",
        None,
        MARKUP,
        MARKUP,
    )
    assert "partial" in first["labels"]
    assert run.notes(first["scene"], first["episode_id"]) == []


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(ObjnavError, match="is not a run"):
        read_run(tmp_path)
