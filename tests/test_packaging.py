import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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
