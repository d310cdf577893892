"""An agent's life and notes, debugging it, and managing its runs."""

import os
import shutil
import subprocess
import sys
import threading
import types

import pytest

from objnav import Action, Notes, ObjnavError, open_run, read_run
from objnav.analysis.verification.verify import verify
from objnav.runs import load_run
from objnav.runs.header import commit_of
from objnav.runs.merge import merge
from tests.running.evaluation.helpers import NOTING, SAMPLE, read_json, results
from tests.running.evaluation.noting import Noting
from tests.support import run_objnav

SPEC = f"{NOTING}:Noting"
SECRET = "hunter2-hunter2"


def test_notes_and_prints_are_kept_by_step_and_survive_an_error_and_a_merge(
    play, tmp_path, monkeypatch, capfd
):
    monkeypatch.setenv("MY_API_KEY", SECRET)
    summary = play(SPEC, agent_args={"say": f"key {SECRET}", "fails_in": 1}, limit=2)
    assert (summary["counters"], summary["errors"]) == ({"looks": 10}, 1)
    assert "printed at 2" in capfd.readouterr().out
    run = read_run(merge([tmp_path / "run"], tmp_path / "merged").folder)
    notes = [(n["step"], n["kind"], n["name"] or n["value"]) for n in run.notes("flat", "0")]
    assert notes[4:8] == [
        (1, "printed", "printed at 1\n"),
        (1, "count", "looks"),
        (1, "text", "key <hidden> at 1"),
        (1, "image", "ramp"),
    ]
    assert notes[-1] == (3, "text", "finished with 3 steps")
    assert {note["step"] for note in run.notes("flat", "1")} == {0, 1}
    assert not verify(load_run(run.folder)).faults
    assert not any(SECRET in file.read_text() for file in run.folder.rglob("*.json*"))


@pytest.mark.slow
def test_each_worker_knows_its_number_and_is_finished_and_closed(tmp_path):
    arguments = ("--agent", SPEC, "--agent-arg", f"diary={tmp_path / 'diary'}", "--workers", 2, "--limit", 12)
    assert run_objnav("eval", *SAMPLE, *arguments, "--out", tmp_path / "run").returncode == 0
    diary = (tmp_path / "diary").read_text().splitlines()
    assert (sorted(diary[:2]), diary[-2:]) == (["made by 0", "made by 1"], ["closed"] * 2)
    assert sorted(line[2:] for line in diary[2:-2]) == sorted(
        f"finished {record.key} False" for record in read_run(tmp_path / "run").episodes
    )
    assert {line[0] for line in diary[2:-2]} <= {"0", "1"}


def test_an_instance_plays_on_the_callers_thread_as_its_class_does_elsewhere(play, tmp_path):
    agent = Noting(diary=tmp_path / "diary")
    agent.lock = threading.Lock()  # which could not be sent to a worker
    play(agent, limit=2)
    assert agent.place == (os.getpid(), threading.current_thread())
    assert agent.result.metrics == read_run(tmp_path / "run").episodes[-1].metrics
    assert "closed" not in agent.diary.read_text()
    play(SPEC, limit=2, out=tmp_path / "apart")
    assert results(tmp_path / "run") == results(tmp_path / "apart")
    assert play(agent, limit=3)["episodes"] == 3
    agent.say = "something else"
    with pytest.raises(ObjnavError, match='say was "hello"'):
        play(agent, limit=3)
    with pytest.raises(ObjnavError, match="plays on one server"):
        play(agent, servers=[], workers=2)


def test_a_breakpoint_gets_the_terminal_and_leaving_it_records_nothing(shared_server, tmp_path):
    agent = ["--agent", SPEC, "--agent-arg", "pauses=True", "--in-process", "--episode", "scan/4"]
    command = [sys.executable, "-m", "objnav", "eval", *agent, "--server", shared_server(), "--out", tmp_path]
    typed = "p self.episode.scene, step\nc\np step\nq\ny\n"
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)
    assert ("('scan', 0)" in done.stdout, "(Pdb) 1\n" in done.stdout) == (True, True)
    assert (done.returncode, "Traceback" in done.stderr, results(tmp_path)) == (130, False, [])


class Unrelated:
    """It does not inherit from `Agent`."""

    def reset(self, episode): ...

    def act(self, observation):
        return Action.STOP


class FailsLate(Noting):
    def finish(self, result):
        raise ValueError("no report")

    def close(self):
        raise ValueError("no exit")


def test_the_optional_methods_may_be_absent_and_late_failures_change_no_score(play, tmp_path, caplog):
    assert play(Unrelated, in_process=True, limit=1)["errors"] == 0
    assert not caplog.messages
    assert play(FailsLate, in_process=True, limit=1, out=tmp_path / "late")["errors"] == 0
    assert [message.splitlines()[-1] for message in caplog.messages] == [
        "ValueError: no report",
        "ValueError: no exit",
    ]


def test_torch_is_seeded_if_the_agent_has_imported_it(play, monkeypatch, tmp_path):
    seeds = []
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(manual_seed=seeds.append))
    play(Unrelated(), limit=2)
    assert seeds == [record.seed for record in read_run(tmp_path / "run").episodes] != []


def test_something_that_only_poses_as_a_module_is_passed_over(play, monkeypatch):
    poser = type("Lib", (), {"__slots__": (), "__class__": types.ModuleType})()
    monkeypatch.setitem(sys.modules, "_cffi_made.lib", poser)
    assert play(Unrelated(), limit=1)["errors"] == 0


class HabitatsKind:
    notes = Notes()

    def reset(self): ...

    def act(self, observations):
        self.notes.count("frames")
        return "stop"


def test_habitats_kind_and_a_loop_take_notes_too(play, shared_server, tmp_path):
    assert play(HabitatsKind(), limit=2)["counters"] == {"frames": 2}
    with open_run(tmp_path / "loop", server=shared_server(), episodes=["scan/2"]) as run:
        for episode in run:
            episode.step(Action.LEFT)
            episode.notes.count("turns")
            episode.step(Action.STOP)
    assert run.summary["counters"] == {"turns": 1}
    assert read_run(tmp_path / "loop").notes("scan", 2) == [
        {"step": 1, "kind": "count", "name": "turns", "value": 1}
    ]


def test_overwriting_removes_only_the_runs_own_files_and_only_once_all_is_well(play, tmp_path):
    play(Noting(), limit=2)
    folder = tmp_path / "run"
    for name in ("plan.txt", "notes/mine.json"):
        (folder / name).write_text("mine")
    before = results(folder)
    with pytest.raises(ObjnavError, match="has no scene"):
        play(Unrelated(), scenes=["flta"], overwrite=True)
    with pytest.raises(ObjnavError, match="--failed-in and --out are both"):
        play(Unrelated(), failed_in=folder, overwrite=True)
    assert results(folder) == before
    play(Unrelated(), episodes=["scan/0"], overwrite=True)
    assert [record["scene"] for record in results(folder)] == ["scan"]
    assert [file.name for file in (folder / "notes").iterdir()] == ["mine.json"]
    assert (folder / "plan.txt").read_text() == "mine"
    (folder / "run.json").write_text('{"another": "program\'s"}')
    with pytest.raises(ObjnavError, match="damaged"):
        play(Unrelated(), overwrite=True)
    assert "another" in (folder / "run.json").read_text()


def test_a_name_is_kept_and_can_be_changed(play, tmp_path):
    for name, expected in [("Ours", "Ours"), (None, "Ours"), ("Ours,\nbetter", "Ours, better")]:
        play(Unrelated(), limit=1, name=name)
        assert read_run(tmp_path / "run").name == expected
    assert read_run(tmp_path / "run").table()[0]["agent"] == "Ours, better"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_of_the_agents_code_is_recorded(play, tmp_path):
    def git(*arguments):
        command = ["git", "-C", code, "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    (code := tmp_path / "code").mkdir()
    file = shutil.copy(NOTING, code)
    assert commit_of(code / NOTING.name) is None
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*arguments)
    play(f"{file}:Noting", limit=1, out=code / "runs")
    (code / "helper.py").touch()
    play(f"{file}:Noting", limit=1, out=code / "runs")
    commits = [launch["agent_git"] for launch in read_json(code / "runs/run.json")["launches"]]
    assert commits == [{"commit": git("rev-parse", "HEAD"), "modified": each} for each in (False, True)]
    play("random", limit=1)
    assert "agent_git" not in read_json(tmp_path / "run/run.json")["launches"][0]
