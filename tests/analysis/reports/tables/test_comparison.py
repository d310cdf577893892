import copy
import csv
import io

import numpy as np
import pytest
from scipy import stats

from objnav.analysis.reports.scoring.scores import scores_of
from objnav.analysis.reports.tables.comparison import Comparison
from objnav.analysis.reports.tables.formats import as_csv, as_text
from objnav.core.errors import InputError
from tests.analysis.reports.helpers import (
    failed,
    give_up,
    lines,
    moved_start,
    oracle,
    part_of,
    play,
    save,
    without_goals,
)


def compare(a, b):
    return Comparison(*scores_of([a, b]))


def rows_of(table):
    return list(csv.DictReader(io.StringIO(as_csv(table))))


def test_differences_match_a_paired_t_interval_over_scenes(tmp_path, oracle_run):
    records = lines(oracle_run)
    lost = [0, 1, 2, 3, 4, 10, 11, 12, 20, 21]
    worse = [failed(oracle_run, r, "timeout") if i in lost else r for i, r in enumerate(records)]
    # Records in another order pair up all the same.
    table = compare(save(tmp_path, oracle_run.header, worse[::-1]), oracle_run).differences()
    rows = {row["metric"]: row for row in rows_of(table)}
    of_a, of_b = (
        np.reshape([r["metrics"]["spl"] for r in side], (3, 10)).mean(1) for side in (worse, records)
    )
    low, high = stats.ttest_rel(of_b, of_a).confidence_interval()
    measured = [float(rows["spl"][name]) for name in ("difference", "difference_low", "difference_high", "p")]
    assert measured == pytest.approx([np.mean(of_b - of_a), low, high, 0.25])
    assert (rows["success"]["episodes"], rows["distance_to_goal"]["episodes"]) == ("30", "20")
    assert "With 3 scenes, p cannot be below 0.25" in " ".join(as_text(table).split())


def test_each_runs_wins_are_listed_with_the_others_cause(tmp_path, oracle_run, mixed_run):
    records = lines(oracle_run)
    records[0] = failed(oracle_run, records[0], "agent_error")
    comparison = compare(mixed_run, save(tmp_path, oracle_run.header, records))
    wins = [tuple(row.values())[:5] for row in rows_of(comparison.wins())]
    assert wins[:2] == [
        ("A", "flat", "0", "success", "agent error"),
        ("B", "flat", "1", "stopped just short", "success"),
    ]
    failures = sum(not record["metrics"]["success"] for record in lines(mixed_run))
    assert f"Only A succeeds in 1 episode, only B in {failures}, and neither in 0." in comparison.tally()
    assert len(wins) == 1 + failures


def test_a_run_does_not_differ_from_itself(mixed_run):
    comparison = compare(mixed_run, mixed_run)
    assert {(row["difference"], row["p"]) for row in rows_of(comparison.differences())} == {("0.0", "1.0")}
    assert not comparison.wins().rows


def test_test_splits_compare_by_their_lengths(tmp_path):
    run = play(tmp_path / "run", give_up, dataset=without_goals(tmp_path / "data"))
    comparison = compare(run, run)
    assert [row["metric"] for row in rows_of(comparison.differences())] == ["path_length", "steps_taken"]
    assert "withheld" in comparison.tally()


def test_other_settings_are_named_in_every_form_of_the_table(tmp_path, oracle_run):
    table = compare(
        oracle_run, play(tmp_path, give_up, overrides={"max_steps": 9, "sliding": True})
    ).differences()
    named = "sliding is false in A and true in B; max_steps is 500 in A and 9 in B"
    assert named in " ".join(as_text(table).split())
    assert all(named in row["caution"] for row in rows_of(table))


def test_runs_that_differ_only_in_radius_are_scored_at_a_common_one(tmp_path, oracle_run):
    lax = play(tmp_path, oracle, overrides={"success_radius": 1.0})

    def successes(radius):
        comparison = Comparison(*scores_of([oracle_run, lax]), radius)
        row = next(row for row in rows_of(comparison.differences()) if row["metric"] == "success")
        return float(row["a"]), float(row["b"]), comparison.caution

    assert successes(None)[:2] == (1, 0)
    assert "re-scored at 0.1 m" in successes(None)[2]
    assert successes(1.0)[:2] == (1, 1)


def test_another_task_is_refused_by_name(oracle_run, troubled_run):
    with pytest.raises(InputError, match="objectnav in A and r2r in B"):
        compare(oracle_run, troubled_run)


def test_other_episodes_are_refused_by_name(tmp_path, oracle_run):
    partial = save(tmp_path, oracle_run.header, lines(oracle_run)[:-2])
    with pytest.raises(InputError, match=r"only A has 2 episodes: storeys/8, storeys/9; .*partial: 28 of 30"):
        compare(oracle_run, partial)


def test_the_same_ids_in_changed_data_are_refused(tmp_path, oracle_run):
    dataset = moved_start(tmp_path / "data", "flat", lambda goal: goal.points[0])
    with pytest.raises(InputError, match=r"differ: content/flat\.json\.gz\n"):
        compare(oracle_run, play(tmp_path / "moved", give_up, dataset=dataset))
    header = copy.deepcopy(oracle_run.header)
    header["scenes"]["scan"]["scene_sha256"] = header["scenes"]["flat"]["scene_sha256"]
    with pytest.raises(InputError, match="navmesh differs in: scan"):
        compare(oracle_run, save(tmp_path / "swapped", header, lines(oracle_run)))


def test_a_rerun_of_failures_is_compared_on_the_shared_episodes(tmp_path, mixed_run, oracle_run):
    failures = [index for index, record in enumerate(lines(mixed_run)) if not record["metrics"]["success"]]
    rerun = part_of(oracle_run, tmp_path, failures, ["failed in mixed"])
    for runs, scores in (((mixed_run, rerun), ("0.0", "1.0")), ((rerun, mixed_run), ("1.0", "0.0"))):
        comparison = compare(*runs)
        row = next(row for row in rows_of(comparison.differences()) if row["metric"] == "success")
        assert (int(row["episodes"]), row["a"], row["b"]) == (len(failures), *scores)
        for text in (row["caution"], " ".join(as_text(comparison.wins()).split())):
            assert f"over only the {len(failures)} episodes in both" in text
            assert "biases the comparison" in text


def test_subsets_are_compared_where_they_overlap(tmp_path, oracle_run):
    first = part_of(oracle_run, tmp_path / "first", [0, 1, 10, 20])
    comparison = compare(first, part_of(oracle_run, tmp_path / "second", [1, 10, 21]))
    assert comparison.caution == (
        "The runs have different episodes: 4 in A and 3 in B. "
        "Every figure here is over only the 2 episodes in both."
    )
    assert "With 2 scenes" in " ".join(as_text(comparison.differences()).split())
    assert compare(first, first).caution == ""
    with pytest.raises(InputError, match="no episode in common"):
        compare(first, part_of(oracle_run, tmp_path / "third", [2, 3]))
