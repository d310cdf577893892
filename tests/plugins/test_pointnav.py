"""The example in examples/pointnav works as its README says."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from tests.plugins.helpers import install, with_path
from tests.running.evaluation.helpers import editing
from tests.support import DEVICE, run_objnav, skip_without_habitat

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/pointnav"
GYM = """
import sys, objnav
with objnav.LocalServer("sample_pointnav", backend=sys.argv[1], gpu=sys.argv[2]) as server:
    env = objnav.NavigationEnv(server.url)
    observation, _ = env.reset()
    assert observation in env.observation_space
    print(sorted(observation))
"""


def test_pip_installs_its_entry_points_and_its_episodes(tmp_path):
    pytest.importorskip("hatchling", reason="needs hatchling")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    env = with_path(tmp_path / "site")
    done = run_objnav(
        "eval",
        "--dataset",
        "sample_pointnav",
        "--agent",
        "beeliner",
        "--limit",
        1,
        "--out",
        "run",
        cwd=tmp_path,
        env=env,
    )
    assert (done.returncode, "PointNav on sample_pointnav val" in done.stdout) == (0, True), done.stderr
    assert "pointnav" in json.loads(run_objnav("tasks", "--json", env=env).stdout)["tasks"]


def test_it_is_served_evaluated_verified_and_reported(tmp_path, backend):
    skip_without_habitat(backend)
    site = tmp_path / "site"
    entries = {
        "tasks": {"pointnav": "objnav_pointnav.task:PointNav"},
        "agents": {"beeliner": "objnav_pointnav.agent:Beeliner"},
    }
    install(site, "objnav_pointnav", "1.0.0", **entries)
    shutil.copytree(EXAMPLE / "objnav_pointnav", site / "objnav_pointnav")
    # Only the command's own process is shown the package, so the server must be handed it.
    launcher = f"import sys; sys.path.append({str(site)!r}); "

    def run(*arguments, status=0):
        command = [
            sys.executable,
            "-c",
            launcher + "from objnav.cli import main; main()",
            *map(str, arguments),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    own = ("--dataset", site / "objnav_pointnav/episodes/val/val.json.gz", "--data-root", SAMPLE_ROOT)
    how = ("--backend", backend, "--gpu", DEVICE, "--scene", "flat")
    run("eval", "--agent", "oracle", "--out", "oracle", *own, *how)
    assert "Bumps" in run(
        "eval", "--agent", "beeliner", "--out", "beeliner", "--dataset", "sample_pointnav", *how
    )
    oracle, beeliner = (
        json.loads((tmp_path / name / "summary.json").read_text()) for name in ("oracle", "beeliner")
    )
    assert list(oracle["metrics"]) == ["distance_to_goal", "success", "spl", "bumps"]
    assert (oracle["metrics"]["success"], beeliner["errors"], beeliner["standard"]) == (1, 0, True)
    assert beeliner["metrics"]["bumps"] > 5
    plugins = json.loads((tmp_path / "beeliner/run.json").read_text())["plugins"]
    assert [(each["kind"], each["name"], each["version"]) for each in plugins] == [
        ("task", "pointnav", "1.0.0"),
        ("agent", "beeliner", "1.0.0"),
    ]

    assert "bumps" in run("verify", "beeliner", "--strict")
    assert "Bumps" in run("compare", "oracle", "beeliner")
    page = (tmp_path / "beeliner/report.html").read_text()
    assert ("Bumps" in page, "PointNav" in page, "flat" in page) == (True, True, True)
    assert "'beeline'" in subprocess.check_output(
        [sys.executable, "-c", launcher + GYM, backend, DEVICE], text=True
    )

    with editing(tmp_path / "beeliner/episodes.jsonl") as lines:
        lines[0]["metrics"]["bumps"] += 1
    assert "bumps" in run("verify", "beeliner", "--strict", status=1)
