import pytest

from objnav import Action
from objnav.agents.graphs.model import ModelError
from objnav.agents.graphs.player import GraphPlayer
from objnav.agents.player import AgentLog
from tests.agents.graphs.helpers import Refusal, node_of, play, probe_document, save, unwire, wire

OUT_OF_QUOTA = Refusal(429, {"message": "No quota is left."})


def test_no_history_leaks_into_the_next_episode(model, counting):
    driver = GraphPlayer("probe", model=None)
    for _ in range(2):
        counting.select(0)
        model.say("RIGHT", "LOOK_UP", "STOP")
        driver.run(counting, counting.task(), AgentLog())
    assert "1. RIGHT\n2. LOOK_UP" in model.prompts[2]
    assert "1. " not in model.prompts[3]
    assert model.prompts[3:] == model.prompts[:3]


def test_the_order_of_nodes_and_edges_in_the_file_does_not_matter(model, counting, tmp_path):
    document = probe_document()
    document.update(nodes=document["nodes"][::-1], edges=document["edges"][::-1])
    model.say("LEFT", "STOP")
    results, _ = play(save(document, tmp_path), counting)
    assert counting.record()["actions"] == [Action.LEFT, Action.STOP]
    assert results["metrics"]["success"] == 0


def test_any_true_edge_into_stop_ends_the_loop(model, counting, tmp_path):
    document = probe_document()
    config = {"choices": "MORE,ENOUGH", "default": "MORE"}
    document["nodes"].append({"id": "tired", "type": "textParse", "config": config})
    wire(document, "choose.response tired.text", "tired.index again.stop")
    model.say("LEFT", "ENOUGH\nRIGHT", "STOP")
    play(save(document, tmp_path), counting)
    assert counting.record()["actions"] == [Action.LEFT, Action.RIGHT]
    assert counting.calls["evaluate"] == 1


def test_the_loop_ends_with_the_episode_though_nothing_is_wired_to_stop(model, counting, tmp_path):
    document = probe_document()
    unwire(document, "again.stop")
    model.say("STOP")
    play(save(document, tmp_path), counting)
    assert (counting.calls["step_discrete"], counting.calls["evaluate"]) == (1, 1)


def with_last_step(**changes):
    """The probe, with one more step after the loop."""
    document = probe_document(**changes)
    document["nodes"] += [
        {"id": "sum_up", "type": "llmCall", "config": {"template": "Done?", "ports": [{"name": "go"}]}},
        {"id": "last", "type": "textParse", "config": {"choices": "STOP", "default": "STOP"}},
        {"id": "halt", "type": "env_objnav__step_discrete"},
    ]
    wire(document, "again.final_stop sum_up.go", "sum_up.response last.text", "last.index halt.action")
    return document


def test_the_part_after_the_loop_can_move(model, counting, tmp_path):
    play(save(with_last_step(step_budget=2), tmp_path), counting)
    assert counting.record()["actions"] == [Action.LEFT, Action.LEFT, Action.STOP]


def test_after_a_failure_the_last_part_runs_once_and_moves_nothing(model, counting, tmp_path):
    model.say("LEFT", OUT_OF_QUOTA, "STOP")
    notes = AgentLog()
    with pytest.raises(ModelError, match="No quota is left"):
        play(save(with_last_step(), tmp_path), counting, notes)
    assert counting.record()["actions"] == [Action.LEFT]
    assert counting.calls["evaluate"] == 1
    assert [entry["reply"] for entry in notes.transcript if entry["node"] == "choose"] == ["LEFT", None]


@pytest.mark.parametrize(
    ("edge", "aids"),
    [
        ("first_look.pose format.pose", {"world_pose"}),
        ("step.info spy.entry", {"world_pose"}),
        ("step.info look.trigger", set()),
        ("step.info show_actions.action", set()),
    ],
)
def test_a_world_pose_that_can_steer_is_an_aid(model, counting, tmp_path, edge, aids):
    document = probe_document()
    if "spy" in edge:
        document["nodes"].append({"id": "spy", "type": "historyLog"})
    unwire(document, edge.split()[1])
    wire(document, edge)
    model.say("STOP")
    _, notes = play(save(document, tmp_path), counting)
    assert notes.aids == aids
    assert ("World pose: x " in model.prompts[0]) == ("format" in edge)


def test_a_model_call_takes_images_and_its_settings(model, counting, tmp_path):
    document = probe_document(step_budget=1)
    config = node_of(document, "choose")["config"]
    config["ports"].append({"name": "around", "wire_type": "IMAGE"})
    config.update(template='{object_category} as {"move": 1}', system_prompt="Be brief.", temperature=0.5)
    around = {"representation": "composite", "n_views": 4}
    document["nodes"].append({"id": "around", "type": "env_objnav__observe_panorama", "config": around})
    wire(document, "loop.iterout_rgb around.trigger", "around.composite choose.around")
    _, notes = play(save(document, tmp_path), counting)
    request = model.requests[-1]
    system, user = request["messages"]
    assert (system["content"], request["temperature"], request["max_tokens"]) == ("Be brief.", 0.5, 512)
    assert user["content"][0]["image_url"]["url"].startswith("data:image/png;base64,")
    assert user["content"][1]["text"] == counting.status()["object_category"] + ' as {"move": 1}'
    assert notes.transcript[-1]["images"][0]["width"] == 64
