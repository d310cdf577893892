"""How an agent's process ends, and what it leaves behind."""

import contextlib
import sys

import psutil
import pytest

from objnav import Client
from objnav.running.agent_process import process as agent_process
from tests.running.evaluation.helpers import (
    SCRIPTED,
    as_flags,
    is_alive,
    records,
    running,
    scripted,
    statuses,
    wait_for,
)


@pytest.mark.parametrize(("seconds", "finishes"), [(60, True), (0.1, False)])
def test_exit_handlers_finish_or_are_said_not_to(play, monkeypatch, caplog, tmp_path, seconds, finishes):
    monkeypatch.setattr(agent_process, "EXIT_SECONDS", seconds)
    play(SCRIPTED, agent_args=scripted(tmp_path, {"0": "flush_slowly"}), limit=1)
    assert (tmp_path / "flushed").exists() == finishes
    assert ("exit handlers may have left files unfinished" in caplog.text) != finishes


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_no_process_of_the_agents_outlives_the_run(play, tmp_path):
    plan = {"0": "start_daemon_and_crash", "1": "start_daemon"}
    play(SCRIPTED, agent_args=scripted(tmp_path, plan), limit=2)
    daemons = list(map(int, (tmp_path / "daemons").read_text().split()))
    assert len(daemons) == 2
    assert not any(is_alive(process) for process in psutil.process_iter() if process.pid in daemons)


def test_sigterm_to_every_process_records_nothing(shared_server, tmp_path):
    settings = as_flags(scripted(tmp_path, {"1": "heed_sigterm"}))
    command = ("eval", "--agent", SCRIPTED, *settings, "--server", shared_server(), "--limit", 2)
    with running(*command, "--out", tmp_path / "run") as evaluator:
        wait_for((tmp_path / "waiting").exists)
        for process in evaluator.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
        wait_for((tmp_path / "flushed").exists)  # the evaluator hears last
        evaluator.terminate()
        assert evaluator.wait(60) == 130
    assert statuses(tmp_path / "run") == ["ok"]
    assert not Client(shared_server()).request("GET", "/lease")["held"]


def test_an_episode_is_ok_exactly_when_its_actions_end_it(play, tmp_path):
    plan = {"0": "fail_after_the_end", "1": "doze_after_the_end", "2": "leave_after_the_end"}
    play(SCRIPTED, agent_args={"plan": plan}, limit=3, seconds_per_step=1.5 / 500)
    assert [(line["status"], line["actions"], line["aids"]) for line in records(tmp_path / "run")] == [
        ("ok", [1, 0], []),
        ("ok", [1, 0], ["world_pose"]),
        ("agent_error", [], []),
    ]
