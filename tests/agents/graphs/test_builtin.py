import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav import Action
from objnav.agents.graphs.builtin import BUILT_IN, Template
from objnav.agents.graphs.format import NodeSpec
from objnav.agents.graphs.node import Playthrough
from objnav.agents.player import AgentLog
from objnav.core.errors import InputError

ACTIONS = ",".join(action.name for action in Action)


def make(kind, **config):
    return BUILT_IN[kind](NodeSpec("it", kind, "It", config))


def fresh():
    return Playthrough(None, AgentLog(), None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("STOP", Action.STOP),
        ("I could STOP here.\n**LEFT**\n\n", Action.LEFT),
        ("Turn right.\r\nThat is all.", Action.RIGHT),
        ("Not LEFT, so RIGHT", Action.RIGHT),
        ("FORWARD, since the door is on the left", Action.FORWARD),
        ("look up", Action.LOOK_UP),
        ('{"action": "MOVE_FORWARD"}', Action.FORWARD),
        ("unstoppable", None),
        ("UNSTOPPABLE, STOPPED, non-stop, left-hand, upright, leftovers", None),
        ("", None),
    ],
)
def test_choices_match_whole_words_from_the_last_line_up(text, expected):
    assert make("textParse", choices=ACTIONS).find(text) == expected


def test_a_choice_beats_a_shorter_one_within_it():
    assert make("textParse", choices="UP, GO_UP").find("GO_UP") == 1


@given(st.text(), st.sampled_from(Action))
def test_a_choice_alone_on_the_last_line_wins_whatever_came_before(reasoning, action):
    assert make("textParse", choices=ACTIONS).find(f"{reasoning}\n{action.name}") == action


def test_a_reply_without_a_choice_is_counted_and_needs_a_default():
    play = fresh()
    outputs = make("textParse", choices=ACTIONS, default="RIGHT").run({"text": "Hmm."}, play)
    assert (outputs, play.agent_log.counters["unparsed_replies"]) == ({"value": "RIGHT", "index": 3}, 1)
    with pytest.raises(InputError, match="Give that node a default"):
        make("textParse", choices=ACTIONS).run({"text": "Hmm."}, play)


def test_history_keeps_the_latest_entries_under_their_own_numbers():
    node, play = make("historyLog", max_entries=2, template="#{step} {entry}"), fresh()
    histories = [node.run({"entry": entry}, play)["history"] for entry in ("a", [1, 2], "c")]
    assert histories == ["#1 a", "#1 a\n#2 [1, 2]", "#2 [1, 2]\n#3 c"]


@given(st.text())
def test_a_value_is_never_read_as_a_template(text):
    assert Template("{a}|{b}", ["a", "b"]).fill({"a": text + "{b}"}) == text + "{b}|"


def test_odometry_is_put_into_words():
    inputs = {"caption": " A hall. ", "gps": [-1.234, -0.5], "compass": -math.pi / 2}
    assert make("basic_agent__obs_to_text").run(inputs, fresh())["observation"].splitlines() == [
        "View: A hall.",
        "Position from the start: 1.23 m back, 0.50 m left.",
        "Heading from the start: 90 degrees right.",
    ]
