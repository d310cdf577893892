"""No GPU is used here: agents only say which they were given, and nvidia-smi is a script."""

import os

import pytest

from objnav import evaluate
from objnav.core.errors import InputError
from objnav.running.agent_process import resources
from objnav.running.agent_process.resources import Memory, environment_for, shortages
from tests.running.evaluation.helpers import AGENTS

PLACED = f"{AGENTS.with_name('batching.py')}:Placed"
GB = 1e9


@pytest.mark.parametrize(
    ("visible", "each", "expected"),
    [
        ("3,5", None, ["3,5", "5,3", "3,5"]),
        ("0,1,2,3", None, ["0,1,2,3", "2,3,0,1"]),
        ("GPU-a, GPU-b,-1,7", 1, ["GPU-a", "GPU-b", "GPU-a"]),
        ("0,1,2,3", 2, ["0,1", "2,3", "0,1"]),
        ("0,1", 0, ["", ""]),
        ("", None, ["", ""]),
    ],
)
def test_gpus_are_dealt_from_those_that_are_visible(monkeypatch, visible, each, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    dealt = [environment_for(agent, len(expected), each) for agent in range(len(expected))]
    assert [each.get("CUDA_VISIBLE_DEVICES", visible) for each in dealt] == expected


def test_more_gpus_than_there_are_is_refused(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4")
    with pytest.raises(InputError, match="with 1 GPU visible"):
        environment_for(0, 1, 2)


@pytest.mark.slow
def test_agents_get_their_gpus_and_a_shortage_is_told(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,6")
    monkeypatch.setattr(resources, "SERVER_BYTES", 1e15)
    arguments = {"agent_args": {"folder": str(tmp_path)}, "backend": "embedded", "limit": 2}
    assert evaluate(PLACED, **arguments, workers=2, agent_gpus=1, out=tmp_path / "run")["complete"]
    assert [(tmp_path / f"{worker}.gpus").read_text() for worker in (0, 1)] == ["2", "6"]
    assert "GB and 2 servers need about 2000000" in caplog.text


def test_the_tightest_limit_counts(tmp_path, monkeypatch):
    files = {
        "proc/meminfo": "MemTotal: 99000000 kB\nMemAvailable: 50000000 kB\n",
        "proc/self/cgroup": "0::/slurm/job/step\n",
        "sys/fs/cgroup/slurm/job/step/memory.max": "max\n",
        "sys/fs/cgroup/slurm/job/memory.max": "8000000000\n",
        "sys/fs/cgroup/slurm/job/memory.stat": "anon 1000000000\nfile 6000000000\nanon_thp 5\n",
        "nvidia-smi": "#!/bin/sh\necho 1024; echo 2048\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert Memory.now(tmp_path) == (7 * GB, [2**30, 2**31])


@pytest.mark.parametrize(("agents", "expected"), [(2, []), (3, ["GPU"]), (9, ["memory", "GPU"])])
def test_a_shortage_is_foreseen_from_the_first_agent(monkeypatch, agents, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    before, after = Memory(20 * GB, [24 * GB, 24 * GB]), Memory(18 * GB, [9 * GB, 24 * GB])
    found = shortages(before, after, 2 * GB, agents, agents)
    assert ["GPU" if "share a GPU" in warning else "memory" for warning in found] == expected
