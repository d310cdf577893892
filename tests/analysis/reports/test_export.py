import csv
import json
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from objnav.analysis.reports.export import export
from objnav.benchmarks.tasks import Action
from objnav.benchmarks.tasks.leaderboards import CLOSED_NOTICE, Track, rxr_submission
from objnav.core.errors import InputError
from objnav.core.geometry import wrap_angle
from tests.analysis.reports.helpers import MARKUP, failed, give_up, lines, oracle, play, repeating, save
from tests.reference.replay import RECORDINGS
from tests.support import SAMPLE_VLN_INDEX, copy_sample, read_gz, run_objnav, write_gz


def exported(run, form, *arguments, status=0):
    out = run.folder.parent / f"exported.{form}"
    done = run_objnav("export", run.folder, "--format", form, "--out", out, *arguments)
    assert (done.returncode, out.exists()) == (status, not status), done.stderr
    return out.read_text() if not status else None, done.stderr


def test_r2r_has_the_poses_that_real_habitat_had_on_the_same_walks(tmp_path):
    traces = {
        str(t["episode_id"]): t for t in read_gz(RECORDINGS / "traces/r2r.json.gz") if t["policy"] == "detour"
    }

    def as_recorded(live):
        for action in traces[live.episode.episode_id]["actions"]:
            live.step(Action(action))

    text, warning = exported(play(tmp_path / "run", as_recorded, dataset="sample_vln"), "r2r")
    submission = json.loads(text)
    assert (submission.keys(), warning) == (traces.keys(), f"{CLOSED_NOTICE}\n")
    for name, trace in traces.items():
        assert [entry["stop"] for entry in submission[name]] == [False] * len(trace["actions"]) + [True]
        for entry, state in zip(submission[name], trace["states"]):
            x, _, z = (
                Rotation.from_quat(state["rotation"]).inv().apply([0, 0, -1])
            )  # habitat's heading sensor
            assert abs(wrap_angle(entry["heading"] - math.atan2(x, -z))) < 3e-6
            assert entry["position"] == pytest.approx(state["position"], abs=1e-6)


def test_rxr_is_sorted_by_instruction_and_drops_repeats_even_without_goals(tmp_path):
    index = copy_sample(tmp_path / "data") / SAMPLE_VLN_INDEX
    document = read_gz(index)
    for episode, number in zip(document["episodes"], range(110, 0, -5)):
        episode["instruction"].update(language="en-US", instruction_id=str(number))
        episode["goals"] = None
    run = play(tmp_path / "run", repeating(*map(Action, (2, 1, 3, 0))), dataset=write_gz(index, document))
    moved = (tmp_path / "data").rename(tmp_path / "moved")
    entries = list(map(json.loads, exported(run, "rxr", "--data-root", moved)[0].splitlines()))
    assert [entry["instruction_id"] for entry in entries] == list(range(40, 115, 5))
    assert np.array(entries[-1]["path"]) == pytest.approx(np.array(lines(run)[0]["path"]), abs=1e-3)
    assert len(entries[-1]["path"]) < 5


def test_a_partial_run_with_an_error_exports_with_a_warning(tmp_path):
    run = play(tmp_path / "run", oracle, dataset="sample_vln", only=[0, 1, 2], overrides={"turn_angle": 30})
    first, second, _ = lines(run)
    text, warning = exported(
        save(run.folder, run.header, [first, failed(run, second, "infrastructure_error")]), "r2r"
    )
    assert [len(entries) for entries in json.loads(text).values()] == [len(first["actions"]) + 1, 1]
    assert all(label in warning for label in ("partial: 2 of 3", "turn_angle=30", "1 infrastructure error"))


def test_csv_has_one_flat_row_for_each_episode_and_text_stays_text(tmp_path, mixed_run):
    records = lines(mixed_run)
    records[1] = {**failed(mixed_run, records[1], "agent_error", MARKUP), "counters": {"tokens": 7}}
    rows = list(
        csv.DictReader(exported(save(tmp_path / "run", mixed_run.header, records), "csv")[0].splitlines())
    )
    assert [(row["scene"], row["episode_id"]) for row in rows] == [
        (r["scene"], r["episode_id"]) for r in records
    ]
    assert (float(rows[0]["spl"]), int(rows[0]["steps"])) == (
        records[0]["metrics"]["spl"],
        len(records[0]["actions"]),
    )
    assert (rows[1]["error"], rows[1]["distance_to_goal"], rows[1]["counter_tokens"]) == (
        "'" + MARKUP,
        "",
        "7.0",
    )


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path):
    assert "exports only as: csv" in exported(play(tmp_path / "find", give_up, only=[0]), "r2r", status=2)[1]
    run = play(tmp_path / "run", oracle, dataset="sample_vln", only=[0])
    (record,) = lines(run)
    assert (
        "does not replay"
        in exported(save(run.folder, run.header, [{**record, "actions": [0]}]), "r2r", status=2)[1]
    )
    done = run_objnav("export", run.folder, "--format", "csv", "--out", run.folder / "run.json")
    assert (done.returncode, "is part of the run" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("dataset", "language", "refused", "allowed"),
    [
        ("sample", None, ["r2r", "rxr"], "csv"),
        ("sample_ovon", None, ["r2r", "rxr"], "csv"),
        ("sample_vln", None, ["rxr"], "r2r, csv"),
        ("sample_vln", "en-US", ["r2r"], "rxr, csv"),
    ],
)
def test_another_tasks_format_is_refused(dataset, language, refused, allowed, tmp_path):
    if language:
        index = copy_sample(tmp_path / "data") / SAMPLE_VLN_INDEX
        document = read_gz(index)
        for episode in document["episodes"]:
            episode["instruction"]["language"] = language
        dataset = write_gz(index, document)
    run = play(tmp_path / "run", give_up, dataset=dataset, only=[0])
    for form in refused:
        with pytest.raises(InputError, match=f"--format {form} is for another task.* only as: {allowed}"):
            export(run, form, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_episode_ids_are_not_passed_off_as_instruction_ids_in_silence(caplog):
    assert json.loads(rxr_submission([Track("4", "9", [], stopped=True)]))["instruction_id"] == 9
    assert not caplog.messages
    assert json.loads(rxr_submission([Track("4", None, [], stopped=True)]))["instruction_id"] == 4
    assert "no instruction_id" in caplog.text
