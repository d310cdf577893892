import socket
import sys
import threading
import traceback

import pytest

from objnav.agents.graphs.answer import ParsedAnswer
from objnav.agents.graphs.model import Model, ModelError, Question
from objnav.core.errors import InputError
from tests.agents.graphs.helpers import KEY, Refusal


def ask(on_text=None, **settings):
    return Model(None).ask(Question("Where to?", **settings), on_text)


def test_a_reply_comes_with_its_token_counts(model):
    model.say("LEFT")
    assert ask() == ParsedAnswer("LEFT", "stop", 11, 3)
    (request,) = model.requests
    assert (request["model"], request["authorization"]) == ("scripted", f"Bearer {KEY}")
    assert not {"temperature", "max_tokens", "stream"} & set(request)


def test_a_streamed_reply_arrives_in_pieces(model):
    model.say("Go on. LEFT")
    pieces = []
    assert ask(pieces.append) == ParsedAnswer("Go on. LEFT", "stop", 11, 3)
    assert pieces == ["Go ", "on. ", "LEFT"]


def test_a_stream_that_is_cut_is_no_reply(model):
    model.say(["Do not ", "STOP", None])
    with pytest.raises(ModelError, match="did not finish"):
        ask([].append)


def test_a_passing_fault_is_retried(model, monkeypatch):
    monkeypatch.setenv("OBJNAV_MODEL_RETRIES", "2")
    model.say(Refusal(503, {}), Refusal(429, {}), "LEFT")
    assert ask().reply == "LEFT"


@pytest.mark.parametrize(("status", "remedy"), [(429, "quota"), (401, "OPENAI_API_KEY"), (404, "name")])
def test_a_refusal_raises_without_the_key(model, status, remedy):
    model.say(Refusal(status, {"message": f"Not with {KEY}"}))
    with pytest.raises(ModelError, match=rf"answered {status} \(Not with \[key\]\).*{remedy}") as raised:
        ask()
    assert KEY not in "".join(traceback.format_exception(raised.type, raised.value, raised.tb))


def test_a_reply_that_is_not_text_raises(model):
    model.say({"unexpected": True})
    with pytest.raises(ModelError, match="broken reply"):
        ask()


def test_an_endpoint_that_is_down_raises(model, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match=r"^scripted at 127.0.0.1:\d+ cannot be reached"):
            ask()


def test_a_silent_endpoint_times_out(model, monkeypatch):
    monkeypatch.setenv("OBJNAV_MODEL_TIMEOUT", "1")
    released = threading.Event()
    model.decide = lambda request: released.wait(30) and "LEFT"
    with pytest.raises(ModelError, match=r"silent for 1 s. Raise OBJNAV_MODEL_TIMEOUT"):
        ask()
    released.set()


def test_the_newer_name_of_the_token_limit_is_used_where_the_older_is_refused(model):
    model.decide = lambda request: (
        Refusal(400, {"param": "max_tokens"}) if "max_tokens" in request else "LEFT"
    )
    assert ask(max_tokens=9).reply == "LEFT"
    assert model.requests[-1]["max_completion_tokens"] == 9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"OBJNAV_MODEL": ""}, "--model or OBJNAV_MODEL"),
        ({"OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""}, "Set OPENAI_BASE_URL"),
        ({"OPENAI_BASE_URL": "localhost:8000"}, "must look like http"),
        ({"OPENAI_API_KEY": "sk-\u201cquoted"}, "printable ASCII"),
        ({"OBJNAV_MODEL_TIMEOUT": "soon"}, "OBJNAV_MODEL_TIMEOUT must be a whole number"),
    ],
)
def test_settings_are_checked_before_any_call(model, monkeypatch, settings, message):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        Model(None)


def test_the_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match="-m pip install 'openai"):
        Model(None)
