"""The real models, in a house with the real furniture."""

import pytest

from objnav import evaluate, read_run
from objnav.baseline import Baseline
from tests.houses.furniture import real_house
from tests.support import run_objnav

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hub():
    pytest.importorskip("transformers", reason="needs objnav[baseline]")
    return pytest.importorskip("huggingface_hub")


@pytest.fixture(scope="module")
def house(hub, tmp_path_factory):
    for name in filter(lambda default: "/" in default, Baseline.__init__.__defaults__):
        try:
            hub.hf_hub_download(name, "config.json")
        except Exception as error:
            pytest.skip(f"needs to download {name}: {type(error).__name__}")
    return real_house(2, tmp_path_factory.mktemp("house"))


@pytest.mark.parametrize(("task", "goal"), [("objectnav", "sofa"), ("ovon", "bookcase")])
def test_it_finds_a_goal_with_no_aids(task, goal, house, tmp_path):
    evaluate("baseline", dataset=house[task], categories=[goal], limit=1, backend="embedded", out=tmp_path)
    (record,) = (run := read_run(tmp_path)).episodes
    assert (record.metrics["success"], record.aids) == (1, [])
    assert "detections" in {note["name"] for note in run.notes(record.scene, record.episode_id)}


def test_a_folder_that_holds_no_model_is_named(hub, tmp_path):
    done = run_objnav(
        "eval", "--agent", "baseline", "--agent-arg", f"detector={tmp_path}", "--out", tmp_path / "run"
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert f"Cannot load the model {tmp_path}" in done.stderr
