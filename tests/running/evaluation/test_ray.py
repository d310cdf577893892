import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from objnav import evaluate
from objnav.running.evaluation import starting
from objnav.running.evaluation.plan import WorkerLayout
from objnav.running.evaluation.worker import Worker
from tests.running.evaluation.helpers import (
    AGENTS,
    SAMPLE,
    assert_all_end,
    children,
    records,
    results,
    running,
    wait_for_records,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the `ray` extra"),
]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray on loopback
    # Without this file, Ray asks the cloud providers' metadata addresses where it is running.
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with tempfile.TemporaryDirectory() as short:  # a socket's path has a limit
        monkeypatch.setenv("RAY_TMPDIR", short)
        command = [sys.executable, str(Path(__file__).with_name("ray_cluster.py"))]
        with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
            address = next(line.split()[1] for line in owner.stdout if line.startswith("address "))
            monkeypatch.setenv("RAY_ADDRESS", address)
            yield owner


def test_a_two_node_cluster_gives_what_one_worker_gives(cluster, random_run, tmp_path):
    folder, gate = tmp_path / "run", tmp_path / "gate"
    agent = ("--agent", f"{AGENTS}:Gated", "--agent-arg", f"gate={gate}", "--seed", 7)
    with running("eval", *agent, *SAMPLE, "--executor", "ray", "--workers", 2, "--out", folder) as evaluator:
        wait_for_records(evaluator, folder, 29)
        actors = [
            process
            for process in cluster.children(recursive=True)
            if children(process, "objnav.serving.server")
        ]
        assert len({actor.ppid() for actor in actors}) == 2  # one under each node
        started = [process for actor in actors for process in actor.children(recursive=True)]
        for actor in actors:
            actor.kill()
        gate.touch()
        assert evaluator.wait(180) == 0, evaluator.stderr.read()
    assert_all_end(started)
    assert results(folder) == results(random_run)


@pytest.fixture
def two_gpus_a_node(monkeypatch):
    monkeypatch.setenv("GPUS_PER_NODE", "2")


def test_each_agent_is_given_a_gpu(two_gpus_a_node, cluster, tmp_path):
    """Ray deals out the GPUs that a node claims, whether or not they exist."""
    agent = ("--agent", f"{AGENTS.with_name('batching.py')}:Placed", "--agent-arg", f"folder={tmp_path}")
    rest = ("--executor", "ray", "--workers", 4, "--limit", 4, "--out", tmp_path / "run")
    with running("eval", *agent, *SAMPLE, *rest) as evaluator:
        assert evaluator.wait(180) == 0, evaluator.stderr.read()
    assert sorted(file.read_text() for file in tmp_path.glob("*.gpus")) == ["0", "0", "1", "1"]


@pytest.mark.parametrize(
    ("backend", "agent_gpus", "count", "expected"),
    [
        ("embedded", None, 2, (1, 1)),
        ("embedded", None, 8, (0.5, 0.25)),
        ("embedded", 0, 8, (1, 0)),
        ("habitat", 0, 4, (1, 0.5)),
        ("habitat", 2, 1, (1, 2)),
    ],
)
def test_workers_ask_for_what_fits_on_the_nodes_with_gpus(backend, agent_gpus, count, expected):
    from objnav.running.evaluation.ray_workers import shares

    plan = SimpleNamespace(
        layout=WorkerLayout(agent_gpus=agent_gpus), options=SimpleNamespace(backend=backend, gpu=None)
    )
    assert shares([{"CPU": 64}, {"CPU": 4, "GPU": 2}], plan, count) == expected


def test_running_out_of_memory_is_an_infrastructure_error(shared_server, monkeypatch, tmp_path):
    """No cluster is starved for this: the actors are workers in this process, and Ray's error is raised."""
    import ray

    from objnav.running.evaluation.ray_workers import _ActorWorker

    class Actor(SimpleNamespace):
        def __getattr__(self, name):
            return SimpleNamespace(remote=lambda *arguments: (self.worker, name, arguments))

    def get(call, timeout):
        worker, name, arguments = call
        if name == "play":
            listing, _seed, is_last_try = arguments
            if listing["episode_id"] == "1" or not is_last_try:
                raise ray.exceptions.OutOfMemoryError(
                    "Task was killed due to the node running low on memory."
                )
        return name == "__ray_ready__" or getattr(worker, name)(*arguments)

    def workers(plans):
        actors = SimpleNamespace(remote=lambda *arguments: Actor(worker=Worker(*arguments)))
        return [_ActorWorker(actors, plans[0], 0)]

    monkeypatch.setattr(ray, "get", get)
    monkeypatch.setattr(ray, "kill", lambda actor: actor.worker.close())
    monkeypatch.setattr(starting, "_make_workers", workers)
    evaluate("random", servers=[shared_server()], limit=2, retries=1, out=tmp_path)
    retried, lost = records(tmp_path)
    assert (retried["status"], retried["attempts"], lost["status"]) == ("ok", 2, "infrastructure_error")
    assert "memory ran out" in lost["error"]
