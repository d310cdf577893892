import pytest

from objnav import Action
from objnav.agents.graphs.answer import ParsedAnswer
from objnav.agents.graphs.model import ModelError
from objnav.agents.graphs.player import OBJECTNAV_PROBE, GraphPlayer
from objnav.agents.player import AgentLog
from objnav.web.live.playback import Playback
from tests.agents.graphs.helpers import Reply, play

CUT_OFF = Reply("It is too early to STOP", "length")
UNUSABLE = [
    (Reply(None), "empty"),
    (" \n", "empty"),
    ("<think>Should I STOP?</think>\n", "empty"),
    ("<think>Should I STOP", "empty"),
    (Reply(None, refusal="No."), "a refusal"),
    (Reply("STOP", "content_filter"), "a refusal"),
    ("I’m sorry, but I can’t help with that, so I will stop here.", "a refusal"),
    (CUT_OFF, "cut off"),
    (Reply("", "MAX_TOKENS"), "cut off"),
]


@pytest.mark.parametrize(("reply", "fault"), UNUSABLE)
def test_it_is_asked_again_and_then_an_error(model, counting, reply, fault):
    model.say(reply, reply, "LEFT", reply)
    notes = AgentLog()
    with pytest.raises(ModelError, match=f"gave choose no usable reply in 3 tries. The last was {fault}"):
        play("probe", counting, notes)
    assert counting.record()["actions"] == [Action.LEFT]
    assert (notes.counters["unusable_replies"], notes.counters["unparsed_replies"]) == (5, 0)
    assert len(notes.transcript) == notes.counters["model_calls"] == len(model.requests) == 8


def test_a_caption_is_held_to_the_same_rule(model, counting):
    model.caption = ""
    with pytest.raises(ModelError, match="gave caption no usable reply"):
        play("probe", counting)


def test_a_watcher_is_told_why_a_streamed_reply_was_dropped(model, counting):
    model.say(CUT_OFF, Reply(None, refusal="No."), "LEFT", "STOP")
    watcher = Playback("probe", "here")
    GraphPlayer("probe", model=None).run(counting, counting.task(), AgentLog(), watcher)
    assert counting.record()["actions"] == [Action.LEFT, Action.STOP]
    shown = "".join(piece for *_, piece in watcher.describe(None, 0)["pieces"])
    assert "STOP\n[This reply was cut off by the token limit.]\n\n[This reply was a refusal.]\nLEFT" in shown


@pytest.mark.parametrize(
    ("spec", "limits"), [("probe", [None] * 4), (str(OBJECTNAV_PROBE), [512, 512, 2048, 8192])]
)
def test_a_reasoning_model_gets_room_to_answer(model, counting, spec, limits):
    model.say(CUT_OFF, CUT_OFF, "STOP")
    play(spec, counting)
    assert [request.get("max_tokens") for request in model.requests] == limits


@pytest.mark.parametrize(
    "reply",
    [
        "Sorry, I can't see a bed. LEFT",
        "I can't help but notice a door, so FORWARD",
        "I cannot assist with the person in view, but the way is clear.\nFORWARD",
        "<think>A wall.</think>LEFT",
    ],
)
def test_an_answer_that_only_resembles_one_is_used(reply):
    assert ParsedAnswer(reply, "stop").fault is None
