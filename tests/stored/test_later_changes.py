"""A stored run outlives changes to objnav, which are tried on a copy of the package."""

import json
import shutil
from pathlib import Path

import pytest

import objnav
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import editing
from tests.support import run_objnav

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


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


def test_a_released_run_outlives_a_new_setting_and_a_new_metric(fork):
    declared = '    patience: int = setting("In steps.", Range(0, 9, whole=True), flag=True, default=3)\n\n'
    fork.edit(
        "benchmarks/tasks/settings.py",
        "    @property\n    def body(",
        declared + "    @property\n    def body(",
    )
    walked = 'Metric("walked", "Walked", "m", lambda state: state.length)'
    fork.edit(
        "benchmarks/tasks/builtin/objectnav.py", "(*COMMON, SOFT_SPL)", f"(*COMMON, SOFT_SPL, {walked})"
    )
    old = shutil.copytree(HERE / "run-v1", fork.folder / "old")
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
