"""Graphs under `objnav eval`."""

import json

import pytest

from objnav import Action
from objnav.agents.graphs.player import VLN_PROBE, GraphPlayer
from objnav.agents.player import AgentLog, AgentRequest
from tests.agents.graphs.helpers import KEY, Refusal, node_of, probe_document, save, unwire
from tests.support import run_objnav


def records(folder):
    return [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_a_quota_failure_is_an_error_status_that_can_be_retried(model, small_camera_url, tmp_path):
    command = ("eval", "--server", small_camera_url, "--agent", "probe", "--limit", 2, "--out", tmp_path)
    model.say("RIGHT", "STOP", "LEFT", Refusal(429, {"message": f"{KEY} is out of quota"}))
    printed = run_objnav(*command)
    good, failed = records(tmp_path)
    assert (good["status"], good["aids"], good["counters"]["prompt_tokens"]) == ("ok", [], 44)
    assert (failed["status"], failed["actions"]) == ("agent_error", [Action.LEFT])
    assert "out of quota" in failed["error"]
    calls = json.loads((tmp_path / good["transcript"]).read_bytes())["calls"]
    assert [call["reply"] for call in calls[1::2]] == ["RIGHT", "STOP"]
    assert "RIGHT\n" not in model.prompts[2]  # the first episode's history
    assert KEY not in printed.stdout + printed.stderr
    assert not [file for file in tmp_path.rglob("*.*") if KEY.encode() in file.read_bytes()]

    model.say("STOP")
    assert run_objnav(*command, "--retry-errors").returncode == 0
    assert [record["actions"] for record in records(tmp_path)] == [good["actions"], [Action.STOP]]


@pytest.mark.slow
def test_what_a_graph_makes_non_standard_is_recorded(model, tmp_path):
    document = {**json.loads(VLN_PROBE.read_bytes()), "step_budget": 2}
    node_of(document, "reset")["config"]["rgb_resolution"] = "64"
    data = ("--dataset", "sample_vln", "--backend", "embedded", "--limit", 1, "--max-steps", 4)
    done = run_objnav("eval", *data, "--agent", save(document, tmp_path), "--out", tmp_path / "run")
    (record,) = records(tmp_path / "run")
    assert record["deviations"] == {"task_overrides": {"rgb_height": 64, "rgb_width": 64}}
    assert "rgb_height" in done.stdout
    assert (len(record["actions"]), record["aids"]) == (4, [])
    assert "budget of 4 steps overrides the graph's step_budget" in done.stderr


def test_a_run_of_the_first_release_keeps_its_graphs_own_budget(model, counting, tmp_path):
    request = AgentRequest(save(probe_document(step_budget=2), tmp_path), {}, None, limits_graph_rounds=True)
    GraphPlayer.load(request).run(counting, counting.task(), notes := AgentLog())
    assert (len(counting.record()["actions"]), notes.deviations) == (2, {"step_budget": 2})


def test_a_faulty_graph_exits_2_before_any_model_call(model, small_camera_url, tmp_path):
    document = probe_document()
    unwire(document, "step.action")
    graph = save(document, tmp_path)
    done = run_objnav("eval", "--server", small_camera_url, "--agent", graph, "--out", tmp_path / "run")
    assert (done.returncode, model.requests) == (2, [])
    assert "Input step.action: it is required" in done.stderr
    assert "Traceback" not in done.stderr
