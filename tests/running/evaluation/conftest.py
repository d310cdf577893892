import shutil

import pytest

from objnav import evaluate
from objnav.running.evaluation import pool, worker


@pytest.fixture(autouse=True)
def _steady_timing(monkeypatch):
    """No signal is on its way, and a busy machine must not make a server miss the start."""
    monkeypatch.setattr(worker, "SIGNAL_LAG_SECONDS", 0)
    monkeypatch.setattr(pool, "_STRAGGLER_SECONDS", 120)


@pytest.fixture(scope="session")
def random_run(shared_server, tmp_path_factory):
    """The seeded random agent on the whole sample, with one worker. Do not change it."""
    folder = tmp_path_factory.mktemp("random")
    evaluate("random", servers=[shared_server()], seed=7, out=folder)
    return folder


@pytest.fixture
def run_copy(random_run, tmp_path):
    return shutil.copytree(random_run, tmp_path / "copy")


@pytest.fixture
def play(shared_server, tmp_path):
    """Evaluates on the shared server, into `tmp_path / "run"`."""

    def on_shared_server(agent, **arguments):
        return evaluate(agent, **{"servers": [shared_server()], "out": tmp_path / "run", **arguments})

    return on_shared_server
