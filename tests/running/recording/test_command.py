"""The watched command behaves as if objnav were not there. None of this needs habitat."""

import ast
import json
import os
import signal
import subprocess
import sys

import pytest

from objnav import evaluate
from objnav.running.recording.command import HOOK_FOLDER
from tests.support import run_objnav

RECORD = (sys.executable, "-m", "objnav", "record", "--out")
COUNTING = """
import signal, sys, time
seen = []
signal.signal(int(sys.argv[1]), lambda *_: seen.append(1))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.6)
sys.exit(40 + len(seen))
"""


def test_it_keeps_its_arguments_input_output_and_status(tmp_path):
    script = "import sys; print(sys.argv[1:], input()); print('aside', file=sys.stderr); sys.exit(7)"
    command = [*RECORD, tmp_path, "--", sys.executable, "-c", script, "--out", "-h", "$HOME *"]
    done = subprocess.run(command, input="typed\n", capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (7, "['--out', '-h', '$HOME *'] typed\n")
    assert done.stderr == "aside\nThe command failed before it played an episode.\n"


@pytest.mark.slow
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_objnav_or_to_the_group_reaches_it_once(tmp_path, send, number):
    command = [*RECORD, tmp_path, "--", sys.executable, "-c", COUNTING, str(int(number))]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, number)
        assert recorder.wait(30) == 41


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_its_death_by_a_signal_is_ours_too(tmp_path, number):
    assert (
        run_objnav("record", "--out", tmp_path, "--", "sh", "-c", f"kill -{number:d} $$").returncode
        == -number
    )


def test_its_own_sitecustomize_runs_and_its_import_path_is_as_it_was(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("THEIRS = 1")
    command = (sys.executable, "-c", "import sitecustomize, sys; print(sitecustomize.THEIRS, sys.path)")
    env = {"PYTHONPATH": str(tmp_path)}
    alone = subprocess.check_output(command, env={**os.environ, **env}, text=True)
    done = run_objnav("record", "--out", tmp_path / "run", "--", *command, env=env)
    assert (done.returncode, done.stdout) == (0, alone)
    assert "No episode was played" in done.stderr


def test_the_packages_on_its_pythonpath_do_not_reach_objnav(tmp_path):
    (tmp_path / "numpy.py").write_text("print('theirs')")
    command = (sys.executable, "-c", "import numpy")
    done = run_objnav("record", "--out", tmp_path / "run", "--", *command, env={"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (0, "theirs\n")


def test_a_habitat_that_cannot_be_watched_still_imports(tmp_path):
    (tmp_path / "habitat/core").mkdir(parents=True)
    (tmp_path / "habitat/core/env.py").write_text("OTHER = 5")
    command = (sys.executable, "-c", "from habitat.core import env; print(env.OTHER)")
    done = run_objnav("record", "--out", "run", "--", *command, cwd=tmp_path)
    assert (done.returncode, done.stdout, "cannot watch this habitat" in done.stderr) == (0, "5\n", True)


@pytest.mark.slow
def test_mistakes_are_told_before_the_command_runs(tmp_path, shared_server):
    evaluate("random", servers=[shared_server()], limit=1, out=tmp_path / "evaluated")
    before = json.loads((tmp_path / "evaluated/run.json").read_text())
    for arguments, message in [
        (("--out", "evaluated", "--", "touch", "ran"), "holds a run of the built-in agent random"),
        (("--out", "new", "--dataset", "hm3d_v3", "--", "touch", "ran"), "Did you mean"),
        (("--out", "new", "--", "no-such-program"), "Cannot run no-such-program"),
        (("--out", "new"), "Give the command"),
    ]:
        done = run_objnav("record", *arguments, cwd=tmp_path)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "ran").exists()
    assert json.loads((tmp_path / "evaluated/run.json").read_text()) == before


@pytest.mark.parametrize("file", sorted(HOOK_FOLDER.glob("*.py")), ids=lambda file: file.name)
def test_the_hook_is_python_3_6_and_imports_only_the_standard_library(file):
    nodes = list(ast.walk(ast.parse(file.read_text(), feature_version=(3, 6))))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert "__future__" not in names
    bare = [sys.executable, "-I", "-S", "-B", "-c"]
    subprocess.run(
        [*bare, f"import sys; sys.path.append({str(HOOK_FOLDER)!r}); import {', '.join(names)}"], check=True
    )


@pytest.mark.slow
def test_a_worker_that_never_plays_is_not_restarted_for_ever(tmp_path):
    done = run_objnav("record", "--out", tmp_path, "--workers", "1", "--", "sh", "-c", "echo broken; exit 7")
    assert (done.returncode, "it is not restarted" in done.stderr) == (7, True)
    assert (tmp_path / "logs/worker-0.log").read_text() == "broken\n" * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--resume", "need the command"),
        ("--limit 3 -- touch ran", "only with --resume or --workers"),
        ("--set stop_requird=false -- touch ran", "stop_required"),
        ("--preset vlmnv -- touch ran", "vlmnav"),
        ("--rescore nowhere -- touch ran", "runs no command"),
    ],
)
def test_a_mistake_in_the_options_is_told_before_the_command_runs(tmp_path, options, message):
    done = run_objnav("record", "--out", "run", *options.split(), cwd=tmp_path)
    assert (done.returncode, message in done.stderr, (tmp_path / "ran").exists()) == (2, True, False)
