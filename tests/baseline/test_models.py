"""The real models, in a house with the real furniture."""

import inspect
import json
import re

import pytest

from objnav import evaluate, read_run
from objnav.baseline import Baseline
from objnav.benchmarks.episodes import open_split
from tests.houses.furniture import real_house
from tests.support import run_objnav

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def require_models():
    pytest.importorskip("transformers", reason="needs objnav[baseline]")
    hub = pytest.importorskip("huggingface_hub")

    def require(*arguments):
        for name in (inspect.signature(Baseline).parameters[argument].default for argument in arguments):
            try:
                hub.hf_hub_download(name, "config.json")
            except Exception as error:
                pytest.skip(f"needs to download {name}: {type(error).__name__}")

    return require


@pytest.fixture(scope="module")
def house(require_models, tmp_path_factory):
    require_models("detector")
    return real_house(2, tmp_path_factory.mktemp("house"))


@pytest.mark.parametrize(
    ("task", "goal", "agent_args", "models"),
    [
        ("objectnav", "chair", {"vlm": None}, []),
        ("objectnav", "sofa", {}, ["vlm"]),
        ("ovon", "piano", {}, ["vlm", "text_detector"]),
    ],
)
def test_it_finds_a_goal_with_no_aids(task, goal, agent_args, models, require_models, house, tmp_path):
    require_models(*models)
    episode = {"dataset": house[task], "categories": [goal], "limit": 1}
    evaluate("baseline", agent_args=agent_args, backend="embedded", out=tmp_path, **episode)
    (record,) = (run := read_run(tmp_path)).episodes
    assert (record.metrics["success"], record.aids) == (1, [])
    digests = json.loads((tmp_path / "run.json").read_text())["agent"]["digests"]
    revisions = [value for name, value in digests.items() if name.startswith("model ")]
    assert revisions
    assert all(re.fullmatch("[0-9a-f]{40}", revision) for revision in revisions)
    assert "detections" in {note["name"] for note in run.notes(record.scene, record.episode_id)}


def test_it_finds_the_object_in_a_photograph(require_models, house, tmp_path):
    require_models("vlm", "text_detector")
    split = open_split(house["imagenav"])
    beds = [episode for episode in split.episodes if split.targets(episode)[0].category == "bed"]
    nearest = min(beds, key=lambda episode: episode.stated_distance)
    evaluate("baseline", house["imagenav"], episodes=[str(nearest.key)], backend="embedded", out=tmp_path)
    (record,) = read_run(tmp_path).episodes
    assert (record.metrics["success"], record.aids) == (1, [])


@pytest.mark.parametrize(("argument", "remedy"), [("detector", "give its folder"), ("vlm", "vlm=None")])
def test_a_folder_that_holds_no_model_is_named(argument, remedy, require_models, tmp_path):
    settings = {argument: tmp_path}
    flags = [f"--agent-arg={name}={value}" for name, value in settings.items()]
    done = run_objnav("eval", "--agent", "baseline", *flags, "--out", tmp_path / "run")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert f"Cannot load the model {tmp_path}" in done.stderr
    assert remedy in done.stderr
