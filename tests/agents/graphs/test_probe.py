"""The probe, played against a scripted model."""

import json
import shutil

import pytest

from objnav import Action, Client, LocalServer
from objnav.agents.graphs.player import OBJECTNAV_PROBE, VLN_PROBE
from objnav.benchmarks.episodes import CORPORA
from tests.agents.graphs.helpers import CAPTION, KEY, play, probe_document, save
from tests.support import SAMPLE_INDEX, copy_sample


def oracle_replies(client, episode=0):
    """What a model that knew the way would say. The episode is left freshly seated."""
    client.select(episode)
    while not client.step(client.oracle_action()).done:
        pass
    replies = [f"That way.\n{Action(action).name}" for action in client.record()["actions"]]
    client.select(episode)
    return replies


def test_a_budget_of_8_resets_once_observes_9_times_steps_8_times_and_evaluates_once(
    model, counting, tmp_path
):
    _, notes = play(save(probe_document(step_budget=8), tmp_path), counting)
    assert counting.calls == {"reset": 1, "observe_egocentric": 9, "step_discrete": 8, "evaluate": 1}
    assert counting.record()["actions"] == [Action.LEFT] * 8
    assert notes.deviations == {"step_budget": 8}


def test_stop_at_the_goal_is_a_success_without_aids(model, counting):
    replies = oracle_replies(counting)
    model.say(*replies)
    results, notes = play("probe", counting)
    record = counting.record()
    assert results["metrics"] == record["metrics"]
    assert record["metrics"]["success"] == 1
    assert record["terminated"]
    assert len(record["actions"]) == len(replies)
    assert (record["aids"], notes.aids, notes.deviations) == ([], set(), {})


@pytest.mark.slow
def test_500_steps_end_truncated_with_metrics(model, counting):
    results, notes = play("probe", counting)
    record = counting.record()
    assert (record["truncated"], record["terminated"], len(record["actions"])) == (True, False, 500)
    assert results["metrics"]["success"] == 0
    assert results["metrics"]["distance_to_goal"] > 0
    assert (counting.calls["step_discrete"], counting.calls["evaluate"]) == (500, 1)
    assert notes.counters["model_calls"] == 1000
    assert "\n480. LEFT" in model.prompts[-1]
    assert "\n479. LEFT" not in model.prompts[-1]


def test_prompts_replies_and_tokens_are_kept(model, counting):
    model.say("An unstoppable urge.", "STOP")
    _, notes = play("probe", counting)
    assert counting.record()["actions"] == [Action.FORWARD, Action.STOP]
    assert notes.counters == {
        "model_calls": 4,
        "prompt_tokens": 44,
        "completion_tokens": 12,
        "unparsed_replies": 1,
    }
    caption, choice = notes.transcript[2:]
    assert (caption["round"], caption["reply"], caption["images"][0]["width"]) == (2, CAPTION, 32)
    assert (choice["prompt"], choice["reply"]) == (model.prompts[1], "STOP")
    assert counting.status()["object_category"] in choice["prompt"]
    assert "Position from the start: 0.00 m ahead, 0.00 m right." in model.prompts[0]
    saved = json.dumps(notes.transcript, allow_nan=False)
    assert KEY not in saved
    assert "base64" not in saved


def test_the_same_file_runs_on_a_tree_laid_out_as_mp3d(model, tmp_path):
    root = copy_sample(tmp_path / "data")
    shutil.move((root / SAMPLE_INDEX).parent, root / CORPORA["mp3d_v1"].folder / "val")
    with LocalServer("mp3d_v1", "val", root, backend="embedded") as server, Client(server.url) as client:
        model.say(*oracle_replies(client))
        results, _ = play(str(OBJECTNAV_PROBE), client)
        assert client.status()["dataset"] == "mp3d_v1"
    assert results["metrics"]["success"] == 1


def test_the_probe_follows_an_instruction_on_vlnce(model, vln_client):
    model.say(*oracle_replies(vln_client))
    results, notes = play("probe", vln_client)
    assert results["metrics"]["success"] == 1
    assert vln_client.status()["instruction"] in model.prompts[0]
    assert notes.aids == set()


@pytest.mark.parametrize("path", [OBJECTNAV_PROBE, VLN_PROBE], ids=lambda path: path.name)
def test_a_probe_names_no_dataset_and_stops_at_either_end(path):
    text = path.read_text()
    assert not [name for name in ("hm3d", "mp3d", "r2r", "rxr") if name in text.lower()]
    stops = {edge["sourceHandle"] for edge in json.loads(text)["edges"] if edge["targetHandle"] == "stop"}
    assert stops == {"terminated", "truncated"}
