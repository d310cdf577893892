"""Recording real habitat-sim without habitat-lab."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs import load_run
from tests.running.recording.test_habitat import lab, recorded, verifies
from tests.support import run_objnav

pytestmark = [pytest.mark.slow, pytest.mark.habitat]

FREE = ("--dataset", "sample", "--set", "free_moves=true", "--set", "stop_required=false")
VERSIONS = pytest.mark.parametrize("version", ["0.1", "0.2", "0.3"])


def their(version, scenario):
    return [lab(version), Path(__file__).with_name("their_simulator.py"), scenario, SAMPLE_ROOT]


def printed(output, word):
    return [json.loads(line[len(word) :]) for line in output.splitlines() if line.startswith(word)]


def distances(run):
    return {record.episode_id: record.metrics["distance_to_goal"] for record in run.episodes()}


def own_distances(output):
    return pytest.approx({told["id"]: told["distance"] for told in printed(output, "TOLD")}, abs=2e-3)


@VERSIONS
def test_free_moves_end_where_the_code_says_and_sliding_is_no_aid(tmp_path, version):
    run, output = recorded(tmp_path, their(version, "strides"), *FREE)
    assert distances(run) == own_distances(output)
    assert (run.summary["metrics"]["success"] >= 0.5, run.summary["aids"], verifies(run)) == (True, {}, True)
    task = run.task
    assert (task.rgb_width, task.hfov, task.camera_height, task.body_radius) == (32, 90, 1.2, 0.1)


@VERSIONS
def test_the_simulators_own_actions_need_no_free_moves(tmp_path, version):
    run, output = recorded(tmp_path, their(version, "actions"), "--dataset", "sample")
    assert [record.actions for record in run.episodes()] == [[1, 2, 1, 1, 3]] * 3
    assert distances(run) == own_distances(output)
    assert (run.task.turn_angle, run.summary["errors"], verifies(run)) == (10, 0, True)


@VERSIONS
def test_looking_around_is_an_aid_and_no_walk(tmp_path, version):
    run, output = recorded(tmp_path, their(version, "looking"), *FREE)
    records = list(run.episodes())
    assert [len(record.actions) for record in records] == printed(output, "CORNERS")
    assert [record.aids for record in records] == [[], ["panorama"], ["panorama"], ["panorama"]]
    assert (run.summary["metrics"]["spl"], verifies(run)) == (pytest.approx(1, abs=0.01), True)


def test_without_free_moves_a_jump_fails_verify_and_can_be_scored_again(tmp_path):
    run, _ = recorded(tmp_path, their("0.2", "looking"), "--dataset", "sample")
    assert ({record.status for record in run.episodes()}, verifies(run)) == ({"unreplayable"}, False)
    assert run_objnav("record", "--rescore", "run", "--out", "again", *FREE[2:], cwd=tmp_path).returncode == 0
    assert load_run(tmp_path / "again").summary["metrics"]["success"] == 1


def test_an_episode_that_cannot_be_identified_is_reported_and_not_scored(tmp_path):
    done = run_objnav("record", "--out", tmp_path, *FREE, "--", *their("0.2", "strangers"))
    assert [record.episode_id for record in load_run(tmp_path).episodes()] == ["0"]
    assert "at least 2 episodes that objnav could not identify" in done.stderr
    assert "began at the start of flat/1, but it faced another way" in done.stderr


def test_without_a_dataset_the_moves_are_kept_until_it_is_named(tmp_path):
    done = run_objnav("record", "--out", tmp_path, "--", *their("0.2", "actions"))
    assert (done.returncode, "Name them with --dataset" in done.stderr) == (0, True)
    assert run_objnav("record", "--out", tmp_path, "--dataset", "sample").returncode == 0
    assert [record.status for record in load_run(tmp_path).episodes()] == ["ok"] * 3


def test_an_error_that_closes_the_simulator_interrupts_its_episode(tmp_path):
    assert run_objnav("record", "--out", tmp_path, *FREE, "--", *their("0.2", "crashing")).returncode == 1
    assert [record.status for record in load_run(tmp_path).episodes()] == ["ok", "interrupted"]


@pytest.mark.parametrize(("how", "status"), [("killed", "interrupted"), ("by itself", "ok")])
def test_a_kill_that_a_pipe_hides_interrupts_its_episode(tmp_path, how, status):
    command = shlex.join(map(str, their("0.2", "exiting_at_once"))) + " | cat"
    run, _ = recorded(tmp_path, ["sh", "-c", command], *FREE, HOW=how)
    assert [record.status for record in run.episodes()] == [status]


def test_ctrl_c_interrupts_an_episode_even_if_the_script_catches_it(tmp_path):
    command = [sys.executable, "-m", "objnav", "record", "--out", tmp_path, *FREE, "--"]

    def heed_ctrl_c():  # which a test that runs in the background would ignore
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    subprocess.run(
        [*command, *their("0.2", "catching_ctrl_c")], start_new_session=True, preexec_fn=heed_ctrl_c
    )
    assert [record.status for record in load_run(tmp_path).episodes()] == ["interrupted"]


def test_workers_cope_with_a_fixed_number_of_indices(tmp_path):
    run, _ = recorded(tmp_path, their("0.2", "indexed"), *FREE, "--workers", "2")
    assert (run.summary["episodes"], run.summary["metrics"]["success"], verifies(run)) == (10, 1, True)
    assert {record.attempts for record in run.episodes()} == {1}


def test_after_a_kill_two_workers_play_only_the_rest(tmp_path, monkeypatch):
    whole, _ = recorded(tmp_path, their("0.2", "strides"), *FREE)
    out, command = tmp_path / "killed", ["--", *their("0.2", "strides")]
    with monkeypatch.context() as patch:
        patch.setenv("DIE_IN", "3")
        killed = subprocess.run(
            [sys.executable, "-m", "objnav", "record", "--out", out, *FREE, *command], start_new_session=True
        )
    assert killed.returncode == -signal.SIGKILL
    assert run_objnav("record", "--out", out, "--workers", "2", *FREE, *command).returncode == 0
    logs = "".join(file.read_text() for file in (out / "logs").iterdir())
    assert sorted(told["id"] for told in printed(logs, "TOLD")) == sorted(set(distances(whole)) - set("012"))
    assert (distances(load_run(out)), verifies(load_run(out))) == (distances(whole), True)
