import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import run_objnav

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        shipped = set(archive.namelist())
    sources = (file for package in ("objnav", "staging") for file in (ROOT / package).rglob("*"))
    wanted = {
        str(file.relative_to(ROOT)) for file in sources if file.is_file() and "__pycache__" not in file.parts
    }
    assert wanted - shipped == set()

    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site"), "OBJNAV_PYTHON": ""}
    subprocess.run(
        [sys.executable, "-m", "objnav", "demo", "--out", "demo"], cwd=tmp_path, env=environment, check=True
    )
    summary = json.loads((tmp_path / "demo/summary.json").read_text())
    assert (summary["episodes"], summary["metrics"]["success"]) == (30, 1)
    assert list((tmp_path / "site").rglob("*.nbi")), "the kernels were compiled for another copy of objnav"


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def install(project, folder):
    """Gives the new environment's programs, and the megabytes that pip added to it."""
    venv.create(folder)
    before = megabytes(folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", project]
    subprocess.run(pip, check=True)
    return folder / "bin", megabytes(folder) - before


installs = pytest.mark.skipif(
    not os.environ.get("OBJNAV_TEST_INSTALLS"), reason="installs from an index: set $OBJNAV_TEST_INSTALLS=1"
)


@pytest.mark.slow
@installs
def test_the_default_install_is_small(tmp_path):
    _, size = install(ROOT, tmp_path / "venv")
    print(f"{size:.0f} MB")
    assert size < 350


@pytest.mark.slow
@installs
def test_the_client_alone_scores_an_agent_on_a_server(shared_server, tmp_path):
    programs, size = install(ROOT / "client", tmp_path / "venv")
    print(f"{size:.0f} MB")
    assert size < 120

    def objnav(*arguments):
        return subprocess.run([programs / "objnav", *arguments], cwd=tmp_path, capture_output=True, text=True)

    agent = f"{ROOT}/tests/running/evaluation/batching.py:Feeler"
    done = objnav("eval", "--agent", agent, "--server", shared_server(), "--limit", "2", "--out", "run")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "run/summary.json").read_text())["errors"] == 0
    assert (tmp_path / "run/report.html").is_file()
    assert run_objnav("verify", tmp_path / "run").returncode == 0
    for command in (["verify", "run"], ["eval", "--agent", "random", "--out", "here"], ["view", "run"]):
        refused = objnav(*command)
        assert (refused.returncode, "Traceback" in refused.stderr) == (2, False), refused.stderr
        assert "pip install" in refused.stderr
