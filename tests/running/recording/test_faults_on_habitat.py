"""Recording real habitat while the disk fills, or while the user's code changes."""

import os

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.runs import load_run
from tests.running.recording.test_habitat import THEIR_CODE, lab, verifies
from tests.support import run_objnav

# A limit on the size of files makes the journal's writes fail as they do on a full disk.
SCRIPT = """
import os, resource, signal, habitat, their_code
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
with habitat.Env(their_code.config_for()) as env:
    for number in range(6):
        env.reset()
        import policy
        env.step(policy.ACTION)
        is_full = str(number) in os.environ.get("FULL_IN", "")
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]) if is_full else limits)
        env.step(0)
        if is_full:
            episode = env.current_episode
            print(f"{os.path.basename(episode.scene_id)[:-4]}/{episode.episode_id}")
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
"""


@pytest.fixture(params=["0.1", "0.2"])
def record(request, tmp_path):
    python = lab(request.param)
    (tmp_path / "run.py").write_text(SCRIPT)
    (tmp_path / "policy.py").write_text("ACTION = 2\n")
    path = os.pathsep.join(filter(None, [str(THEIR_CODE.parent), os.environ.get("PYTHONPATH")]))

    def run(**env):
        command = (python, "-B", "run.py", "unused", SAMPLE_ROOT)
        return run_objnav(
            "record", "--out", "run", "--", *command, cwd=tmp_path, env={"PYTHONPATH": path, **env}
        )

    return run


def test_the_episodes_that_a_full_disk_cost_are_named_last(record, tmp_path):
    done = record(FULL_IN="2 5")
    lost = done.stdout.split()
    run = load_run(tmp_path / "run")
    assert (done.returncode, len(lost)) == (0, 2), done.stderr[-3000:]
    assert done.stderr.splitlines()[-1].startswith("The run is partial: 2 episodes could not be recorded")
    assert done.stderr.splitlines()[-1].endswith(", ".join(lost))
    assert [record.status for record in run.episodes()] == ["ok"] * 4
    assert verifies(run)

    assert record().returncode == 0
    assert [record.status for record in load_run(tmp_path / "run").episodes()] == ["ok"] * 6


def test_an_edited_module_is_named_however_late_it_is_imported(record, tmp_path):
    record()
    (tmp_path / "policy.py").write_text("ACTION = 3\n")
    record()
    labels = load_run(tmp_path / "run").summary["labels"]
    assert "several scripts: the commands that added to this run differ in module policy" in labels
