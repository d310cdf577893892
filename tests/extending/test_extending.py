"""The recipes of docs/architecture.md work, each tried on a copy of the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import objnav
from objnav.episodes import SAMPLE_ROOT
from objnav.runs.reader import load_run
from tests.evaluation.helpers import editing
from tests.support import BACKENDS, SAMPLE_VLN_INDEX, read_gz, run_objnav, skip_without_habitat, write_gz

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
AGENT = """
import objnav

class Charger(objnav.Agent):
    def act(self, observation):
        assert 0 < observation.beeline < 50
        return objnav.Action.STOP if observation.step_count == 40 else objnav.Action.FORWARD
"""
GYM = """
import sys, objnav
with objnav.LocalServer(sys.argv[1], backend=sys.argv[2], gpu="cpu", data_root=sys.argv[3]) as server:
    env = objnav.NavigationEnv(server.url)
    observation, _ = env.reset()
    assert observation in env.observation_space
    print(sorted(observation))
"""


class Fork:
    """A copy of objnav to edit. Python finds it first, since commands run in its folder."""

    def __init__(self, folder):
        self.folder = folder
        self.package = shutil.copytree(Path(objnav.__file__).parent, folder / "objnav")

    def edit(self, file, old, new):
        source = (self.package / file).read_text()
        assert source.count(old) == 1
        (self.package / file).write_text(source.replace(old, new))

    def run(self, *arguments, status=0):
        done = run_objnav(*arguments, cwd=self.folder)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def fork(tmp_path):
    return Fork(tmp_path)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_task_in_one_file_is_served_evaluated_verified_and_reported(fork, backend):
    skip_without_habitat(backend)
    shutil.copy(HERE / "pointnav.py", fork.package / "tasks")
    kept = ("episode_id", "scene_id", "start_position", "start_rotation", "goals")
    entries = read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)["episodes"][:3]
    episodes = write_gz(
        fork.folder / "points.json.gz", {"episodes": [{k: e[k] for k in kept} for e in entries]}
    )
    (fork.folder / "charger.py").write_text(AGENT)
    source = ("--dataset", episodes, "--data-root", SAMPLE_ROOT, "--backend", backend, "--gpu", "cpu")

    fork.run("eval", "--agent", "oracle", "--out", "oracle", *source)
    assert "Bumps" in fork.run("eval", "--agent", "charger:Charger", "--out", "charger", *source)
    oracle, charger = (
        json.loads((fork.folder / run / "summary.json").read_text()) for run in ("oracle", "charger")
    )
    assert list(oracle["metrics"]) == ["distance_to_goal", "success", "spl", "bumps"]
    assert (oracle["metrics"]["success"], charger["errors"], charger["labels"]) == (1, 0, [])
    assert charger["metrics"]["bumps"] > 5

    check = ("--strict", "--dataset", episodes, "--data-root", SAMPLE_ROOT)
    assert "bumps" in fork.run("verify", "charger", *check)
    assert "Bumps" in fork.run("compare", "oracle", "charger")
    page = (fork.folder / "charger/report.html").read_text()
    assert ("Bumps" in page, "PointNav" in page, "flat" in page) == (True, True, True)
    command = [sys.executable, "-c", GYM, episodes, backend, SAMPLE_ROOT]
    assert "'beeline'" in subprocess.check_output(command, cwd=fork.folder, text=True)

    with editing(fork.folder / "charger/episodes.jsonl") as lines:
        lines[0]["metrics"]["bumps"] += 1
    assert "bumps" in fork.run("verify", "charger", *check, status=1)


def test_a_released_run_outlives_a_new_setting_and_a_new_metric(fork):
    declared = '    patience: int = setting("In steps.", Range(0, 9, whole=True), flag=True, default=3)\n\n'
    fork.edit(
        "tasks/settings.py",
        "    @property\n    def definition(",
        declared + "    @property\n    def definition(",
    )
    walked = 'Metric("walked", "Walked", "m", lambda walk: walk.length)'
    fork.edit("tasks/objectnav.py", "(*COMMON, SOFT_SPL)", f"(*COMMON, SOFT_SPL, {walked})")
    old = shutil.copytree(HERE.parent / "stored/run-v1", fork.folder / "old")
    released = load_run(old)

    assert "walked" not in fork.run("verify", "old", "--strict")
    fork.run("report", "old")

    with editing(old / "run.json") as header:  # so that it resumes without habitat
        header["backend"] = "embedded"
        header["launches"][0]["servers"][0]["simulator"] = {"simulator": "objnav 0.1.0"}
    with editing(old / "episodes.jsonl") as lines:
        del lines[1]
    same = ("eval", "--agent", "random", "--seed", 4, "--subset", 3, "--backend", "embedded")
    fork.run(*same, "--out", "old")
    fork.run("merge", "old", "--out", "merged")
    for folder in (old, fork.folder / "merged"):
        fork.run("verify", folder, "--strict")
        assert load_run(folder).summary["metrics"] == pytest.approx(released.summary["metrics"])

    assert "Walked" in fork.run(*same, "--out", "new")
    assert "patience" in fork.run(*same, "--patience", 4, "--out", "changed")
    fork.run("compare", "old", "new")
    prints = [
        json.loads((fork.folder / run / "run.json").read_text())["task_fingerprint"]
        for run in ("old", "merged", "new", "changed")
    ]
    assert prints[:3] == [released.task.fingerprint] * 3 != prints[1:]
