"""Naming an agent, and what becomes of one that fails."""

import signal
import subprocess
import sys

import psutil
import pytest

from objnav import evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import InputError
from objnav.core.storage import file_sha256
from objnav.core.values import parse_value
from objnav.running import servers
from objnav.runs.reader import load_run
from tests.running.evaluation.agents import Rambler
from tests.running.evaluation.helpers import (
    AGENTS,
    SCRIPTED,
    assert_all_end,
    records,
    running,
    statuses,
    wait_for,
)
from tests.support import run_objnav


def hung_processes(folder):
    wait_for((folder / "pids").exists)
    return [int(pid) for pid in (folder / "pids").read_text().split()]


@pytest.mark.parametrize(
    ("agent", "arguments", "message"),
    [
        ("orakle", {}, "Did you mean 'oracle'"),
        ("no_such_module:Agent", {}, "No module named 'no_such_module'"),
        ("absent.py:Agent", {}, "absent.py is not a file"),
        ("absent.json", {}, "absent.json"),
        (f"{AGENTS}:Scriptd", {}, "Did you mean 'Scripted'"),
        ("pathlib:Path", {}, "`reset` and `act`"),
        (SCRIPTED, {"colour": 1}, "colour"),
        (f"{AGENTS}:Unbuildable", {}, r"OSError: no checkpoint \(.*agents.py, line"),
    ],
)
def test_a_bad_agent_is_refused_before_any_server_starts(monkeypatch, tmp_path, agent, arguments, message):
    monkeypatch.setattr(servers, "ServerProcess", None)
    with pytest.raises(InputError, match=message):
        evaluate(agent, "sample", backend="embedded", agent_args=arguments, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_module_in_the_working_directory_gets_its_settings_and_keeps_its_secrets(shared_server, tmp_path):
    (tmp_path / "mine.py").write_bytes(AGENTS.read_bytes())
    settings = ("--agent-arg", 'plan={"1": "fail"}', "--agent-arg", "api_key=very-private-value")
    done = run_objnav(
        *("eval", "--agent", "mine:Scripted", *settings, "--server", shared_server()),
        *("--limit", 2, "--out", "run"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert statuses(tmp_path / "run") == ["ok", "agent_error"]
    assert load_run(tmp_path / "run").header["agent"]["details"]["sha256"] == file_sha256(AGENTS)
    assert "subset" in done.stdout
    written = [file.read_text() for file in (tmp_path / "run").iterdir()]
    assert len(written) == 6
    assert not any("very-private-value" in text for text in (*written, done.stdout, done.stderr))


def test_a_plain_script_can_evaluate_its_own_class(shared_server, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import random, sys\n"
        "from objnav import evaluate\n"
        "class Mine:\n"
        "    def reset(self, episode): pass\n"
        "    def act(self, observation): return random.randint(1, 3) if observation.step_count < 20 else 0\n"
        "for out in 'ab':\n"
        "    print(evaluate(Mine, servers=[sys.argv[1]], limit=2, out=out)['statuses']['ok'])\n"
    )
    printed = subprocess.check_output([sys.executable, script, shared_server()], cwd=tmp_path, text=True)
    assert printed.split() == ["2", "2"]
    assert load_run(tmp_path / "a").header["agent"]["details"]["sha256"] == file_sha256(script)
    first, second = ([record["actions"] for record in records(tmp_path / out)] for out in "ab")
    assert first == second
    assert first[0] != first[1]


def test_each_failure_has_its_status_and_stays_in_the_denominator(play, tmp_path):
    plan = {"0": "peek", "1": "fail", "2": "leave", "3": "die_once"}
    summary = play(SCRIPTED, agent_args={"plan": plan, "notes": str(tmp_path)}, limit=5)
    peeked, raised, left, died, _ = lines = records(tmp_path / "run")
    assert statuses(tmp_path / "run") == ["ok", "agent_error", "agent_error", "ok", "ok"]
    assert peeked["aids"] == ["panorama", "world_pose"]
    assert "RuntimeError: the model refused" in raised["error"]
    assert (raised["actions"], raised["metrics"]["soft_spl"]) == ([1], 0)
    assert "exited with status 3" in left["error"]
    assert (died["attempts"], died["actions"], died["terminated"]) == (2, [1, 0], True)
    assert (summary["episodes"], summary["errors"]) == (5, 2)
    assert summary["metrics"]["soft_spl"] == pytest.approx(sum(r["metrics"]["soft_spl"] for r in lines) / 5)
    assert verify(load_run(tmp_path / "run")).passed


@pytest.mark.slow
def test_a_hung_agent_is_stopped_with_its_children(play, tmp_path):
    arguments = {"plan": {"0": "doze", "1": "hang"}, "notes": str(tmp_path)}
    play(SCRIPTED, agent_args=arguments, limit=3, seconds_per_step=2.5 / 500)
    dozed, hung, _ = records(tmp_path / "run")
    assert statuses(tmp_path / "run") == ["timeout", "timeout", "ok"]
    assert "time budget of 2.5 s" in hung["error"]
    assert "--seconds-per-step" in hung["error"]
    assert "in doze" in dozed["error"]
    pids = hung_processes(tmp_path)
    assert_all_end([process for process in psutil.process_iter() if process.pid in pids])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_a_hung_agent_never_outlives_the_evaluator(shared_server, tmp_path, number, status):
    arguments = ("eval", "--agent", SCRIPTED, "--server", shared_server(), "--out", tmp_path / "run")
    settings = ("--agent-arg", 'plan={"1": "hang"}', "--agent-arg", f"notes={tmp_path}", "--limit", 2)
    with running(*arguments, *settings) as evaluator:
        hung_processes(tmp_path)
        family = evaluator.children(recursive=True)
        evaluator.send_signal(number)
        assert evaluator.wait(60) == status
        assert_all_end(family)
        assert "Traceback" not in evaluator.stderr.read()
    assert not load_run(tmp_path / "run").stored_summary()["complete"]
    # Another agent is refused, but not before the evaluator has taken its own lease back and released it.
    with pytest.raises(InputError, match=r"agent\.name"):
        evaluate("random", servers=[shared_server()], limit=2, out=tmp_path / "run")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("False", False),
        ("True", True),
        ("None", None),
        ("false", False),
        ("{'greedy': False, 'stop': [None]}", {"greedy": False, "stop": [None]}),
        ('"False"', "False"),
        ("none", "none"),
        ("1,2", "1,2"),
        ("{goal}", "{goal}"),
        ("NaN", "NaN"),
    ],
)
def test_a_setting_may_be_written_as_in_python(text, value):
    assert repr(parse_value(text)) == repr(value)


@pytest.mark.parametrize("has_init", [True, False])
def test_a_file_with_relative_imports_is_imported_as_part_of_its_package(play, tmp_path, has_init):
    (package := tmp_path / "my-method").mkdir()
    (package / "agent.py").write_text(
        "import objnav\nfrom .policy import ACTION\n"
        "class Mine(objnav.Agent):\n    def act(self, observation): return ACTION\n"
    )
    (package / "policy.py").write_text("ACTION = 0\n")
    if has_init:
        (package / "__init__.py").touch()
    assert play(f"{package}/agent.py:Mine", limit=1)["errors"] == 0
    assert "module my-method.policy" in load_run(tmp_path / "run").header["agent"]["digests"]


def test_turn_and_walk_in_objectnav_is_refused_in_the_users_terms(play, tmp_path):
    play(Rambler(), limit=1)
    (record,) = load_run(tmp_path / "run").episodes()
    assert record.error.endswith("so return an Action or a Waypoint.")
    assert "TurnAndWalk is for VLN-CE" in record.error
