import pytest

from objnav import evaluate
from tests.analysis.packing.helpers import pack
from tests.running.evaluation.conftest import _steady_timing, play, random_run, run_copy  # noqa: F401


@pytest.fixture(scope="session")
def random_pack(random_run, tmp_path_factory):  # noqa: F811
    """Do not change it."""
    return pack(random_run, tmp_path_factory.mktemp("pack") / "random.zip")


@pytest.fixture(scope="session")
def seeds_run(shared_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    for seed in (0, 1):
        evaluate("random", servers=[shared_server()], seed=seed, limit=3, out=folder / f"seed-{seed}")
    return folder


@pytest.fixture(scope="session")
def seeds_pack(seeds_run, tmp_path_factory):
    return pack(seeds_run, tmp_path_factory.mktemp("pack") / "seeds.zip")
