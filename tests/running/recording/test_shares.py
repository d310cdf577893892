"""`--resume` and `--workers`, on real habitat."""

import dataclasses
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs import load_run
from tests.running.recording.test_habitat import lab, verifies
from tests.support import run_objnav

pytestmark = [pytest.mark.slow, pytest.mark.habitat]

LOOPS = Path(__file__).with_name("their_loops.py")


def words(version, loop, options):
    return ["record", "--out", "run", *options.split(), "--", lab(version), LOOPS, loop, SAMPLE_ROOT]


def record(folder, version, loop, options="", **env):
    folder.mkdir(exist_ok=True)
    done = run_objnav(*words(version, loop, options), cwd=folder, env=env)
    assert done.returncode == 0, done.stderr
    return load_run(folder / "run"), done.stderr


def start(folder, version, loop, options="", **env):
    command = [sys.executable, "-m", "objnav", *words(version, loop, options)]
    return subprocess.Popen(command, cwd=folder, env={**os.environ, **env}, start_new_session=True)


def played(folder):
    return (folder / "played").read_text().split() if (folder / "played").exists() else []


def timeless(run):
    return {each.key: dataclasses.replace(each, seconds=0, watched=None) for each in run.episodes()}


@pytest.mark.parametrize(
    ("version", "loop"),
    [
        *(("0.1", loop) for loop in ("listed", "counted")),
        *(
            ("0.2", loop)
            for loop in ("counted", "chosen", "indexed", "by_scene", "sampled", "benchmark", "vector")
        ),
        ("0.3", "counted"),
    ],
)
def test_workers_play_each_episode_once_and_give_the_records_of_one_process(tmp_path, version, loop):
    alone, _ = record(tmp_path / "alone", version, loop)
    shared, said = record(tmp_path / "shared", version, loop, "--workers 2")
    assert sorted(played(tmp_path / "shared")) == sorted(played(tmp_path / "alone"))
    assert (timeless(shared), shared.summary["labels"]) == (timeless(alone), alone.summary["labels"])
    assert ("cover only that worker's share" in said, "Restarting" in said) == (True, False)
    assert verifies(shared)


def test_each_worker_has_a_gpu_and_a_log_without_secrets(tmp_path):
    secret = "sk-1234567890abcdefghij"
    record(tmp_path, "0.2", "listed", "--workers 2", CUDA_VISIBLE_DEVICES="3,5", MODEL_API_KEY=secret)
    first, second = ((tmp_path / f"run/logs/worker-{number}.log").read_text() for number in range(2))
    assert ("TOTAL 15 GPU 3" in first, "TOTAL 15 GPU 5" in second, secret in first) == (True, True, False)


@pytest.mark.parametrize(("version", "loop"), [("0.1", "listed"), ("0.2", "counted"), ("0.2", "by_scene")])
def test_after_a_kill_only_the_unfinished_episodes_are_played(tmp_path, version, loop):
    assert start(tmp_path, version, loop, DIE_AFTER="12").wait() == -signal.SIGKILL
    run, said = record(tmp_path, version, loop, "--resume")
    plays = played(tmp_path)
    assert (len(plays), plays.count(plays[11])) == (run.summary["expected"] + 1, 2)
    assert (run.summary["complete"], run.tally.marks(), verifies(run)) == (True, ["recorded"], True)
    assert "Skipping 11 finished episodes" in said

    _, said = record(tmp_path, version, loop, "--resume")
    assert (played(tmp_path), "the command is not run" in said) == (plays, True)


def test_workers_end_when_only_the_recorder_is_killed(tmp_path):
    recorder = start(tmp_path, "0.2", "counted", "--workers 2")
    while len(played(tmp_path)) < 4 and recorder.poll() is None:
        time.sleep(0.02)
    workers = psutil.Process(recorder.pid).children()
    recorder.kill()
    recorder.wait()
    run, _ = record(tmp_path, "0.2", "counted", "--resume")
    assert [each for each in workers if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
    assert (run.summary["complete"], run.tally.marks()) == (True, ["recorded"])
    assert len(played(tmp_path)) <= 32


def test_a_crashed_worker_is_restarted_and_its_second_attempt_is_labelled(tmp_path):
    run, said = record(tmp_path, "0.2", "listed", "--workers 2", CRASH_IN="flat/4", CRASHES="1")
    assert (len(played(tmp_path)), said.count("Restarting"), run.summary["errors"]) == (31, 1, 0)
    assert (run.summary["complete"], "retried episodes" in run.tally.marks()) == (True, True)


def test_a_crash_that_a_pipe_hides_is_still_a_crash(tmp_path):
    command = shlex.join([lab("0.2"), str(LOOPS), "listed", str(SAMPLE_ROOT)]) + " | tee out.txt"
    env = {"CRASH_IN": "flat/4", "CRASHES": "1"}
    done = run_objnav(
        "record", "--out", "run", "--workers", "1", "--", "sh", "-c", command, cwd=tmp_path, env=env
    )
    run = load_run(tmp_path / "run")
    assert (done.returncode, all(record.terminated for record in run.episodes())) == (0, True)
    assert (run.summary["complete"], "retried episodes" in run.tally.marks()) == (True, True)


def test_an_episode_that_always_crashes_does_not_block_the_rest(tmp_path):
    run, _ = record(tmp_path, "0.2", "listed", "--workers 1", CRASH_IN="flat/4", CRASHES="99")
    assert (played(tmp_path).count("flat/4"), run.summary["complete"]) == (2, True)
    assert (run.summary["statuses"]["interrupted"], verifies(run)) == (1, True)


def test_a_limit_keeps_the_scripts_first_episodes_even_with_idle_workers(tmp_path):
    run, said = record(tmp_path, "0.2", "counted", "--workers 3 --limit 2")
    assert (sorted(played(tmp_path)), run.summary["episodes"]) == (["flat/0", "flat/1"], 2)
    assert "Restarting" not in said
