import pytest

from objnav import Action, evaluate
from tests.analysis.packing.conftest import _steady_timing, random_pack, random_run, seeds_pack, seeds_run  # noqa: F401
from tests.analysis.packing.helpers import pack


class Quitter:
    def reset(self, episode):
        pass

    def act(self, observation):
        return Action.STOP


@pytest.fixture(scope="session")
def packs(shared_server, tmp_path_factory):
    """Packs on the whole sample, by name."""
    folder, server = tmp_path_factory.mktemp("packs"), [shared_server()]
    for seed in (0, 1):
        evaluate(Quitter, servers=server, seed=seed, out=folder / "quitter" / f"seed-{seed}")
    evaluate("oracle", servers=server, out=folder / "oracle")
    evaluate(Quitter, "sample", backend="embedded", overrides={"hfov": 90}, name="wide", out=folder / "wide")
    return {name: pack(folder / name, folder / f"{name}.zip") for name in ("quitter", "oracle", "wide")}
