import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.core.errors import InputError
from objnav.runs.redaction import HIDDEN, Redactor
from tests.running.evaluation.helpers import AGENTS, as_flags, records
from tests.support import run_objnav

SECRET = "zq7xw9Lm2vB"
SETTINGS = {
    "api_keys": [f"{SECRET}1", f"{SECRET}2"],
    "backends": [{"name": "first", "apiKey": f"{SECRET}3"}],
    "credentials": {"login": {"word": f"{SECRET}4"}},
    "API_KEY_2": f"{SECRET}5",
    "token3": f"{SECRET}6\r",
    "headers": [["X-Api-Key", f"{SECRET}7"]],
    "flags": ["--fast", "--hf-token", f"{SECRET}8"],
    "url": f"postgres://me:{SECRET}/9@a@db/runs",
    "config": f"Config(size=3, password='{SECRET}a')",
    "pin": f"{SECRET}b",
}
VARIABLES = {
    "LEAKY_HF_TOKENS": f"{SECRET}c,{SECRET}d",
    "LEAKY_API_KEY": f"{SECRET}e\r",
    "LEAKY_API_KEY_BACKUP": f"{SECRET}f",
    "LEAKY_PROXY": f"http://me:{SECRET}g@proxy",
    "LEAKY_PASSWORD": f'{SECRET}h\\é"',
}


@pytest.mark.slow
def test_no_way_of_passing_a_secret_reaches_a_file_or_the_log(shared_server, tmp_path):
    agent = ("--agent", f"{AGENTS}:Indiscreet", *as_flags(SETTINGS), "--credential", "pin")
    done = run_objnav(
        "eval", *agent, "--server", shared_server(), "--limit", 1, "--out", tmp_path, env=VARIABLES
    )
    assert records(tmp_path)[0]["error"].count(HIDDEN) > 30
    written = "".join(file.read_text() for file in tmp_path.iterdir()) + done.stdout + done.stderr
    assert SECRET not in written
    assert hashlib.sha256(f"{SECRET}5".encode()).hexdigest()[:8] not in written


def test_a_key_that_the_agents_module_holds_is_kept_out_of_its_errors(play, tmp_path):
    (tmp_path / "keyed.py").write_text(
        f"API_KEY = {SECRET[::-1]!r}[::-1]\n"
        "class Keyed:\n"
        "    def __init__(self, ready): assert ready, API_KEY\n"
        "    def reset(self, episode): raise ValueError(API_KEY)\n"
        "    act = reset\n"
    )
    with pytest.raises(InputError, match=f"AssertionError: {HIDDEN}"):
        play(f"{tmp_path}/keyed.py:Keyed", agent_args={"ready": False})
    play(f"{tmp_path}/keyed.py:Keyed", agent_args={"ready": True}, limit=1)
    assert records(tmp_path / "run")[0]["error"].endswith(f"ValueError: {HIDDEN}")


@pytest.mark.parametrize(
    "text",
    [
        f"redis://:{SECRET}@host:6379/0 refused",
        f"https://me:p@{SECRET}@host/v1",
        f"{{'Authorization': 'Bearer {SECRET}'}}",
        json.dumps(json.dumps({"client_secret": SECRET})),
        f"GET /v1?user=me&password={SECRET}&n=1",
    ],
)
def test_an_unknown_secret_is_known_by_its_place(text):
    assert SECRET not in Redactor({}).hide(text)


def test_a_short_password_is_sought_as_a_word():
    redactor = Redactor({"url": "http://me:hunter2@host"})
    assert redactor.hide("hunter2 is wrong for hunter22") == f"{HIDDEN} is wrong for hunter22"


def test_what_is_no_secret_stays():
    settings = {
        "max_tokens": 512,
        "num_tokens": "64",
        "stop_tokens": [1, 2],
        "eos_token_id": 2,
        "key_frames": "every_second",
        "tokenizer": "bert-base-uncased",
        "first_pass_model": "small-model",
        "use_auth": True,
        "sensors": ["key", "depth", "rgb"],
        "url": "http://localhost:8000/models/a@b",
        "prompt": "Basic navigation: find the key. token = next(tokens)",
    }
    assert Redactor(settings).settings() == settings


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=12), st.sampled_from(["", "\r", "\n", " "]))
def test_a_secret_is_hidden_however_it_is_quoted(middle, ending):
    secret = f"{SECRET}{middle}{SECRET}{ending}"
    redactor = Redactor({"llm": [{"secrets": [secret]}]})
    assert SECRET not in redactor.hide(f"{secret} {secret!r} {json.dumps(secret)} {secret.encode()}")


@pytest.mark.slow
def test_a_private_servers_token_stays_out_of_a_run(shared_server, tmp_path):
    url = shared_server()
    (tmp_path / "nosy.py").write_text(
        "import os\n"
        "class Nosy:\n"
        "    def reset(self, episode): print(os.environ['SERVER'])\n"
        "    def act(self, observation): raise OSError(os.environ['SERVER'])\n"
    )
    arguments = ("--agent", f"{tmp_path}/nosy.py:Nosy", "--server", url, "--limit", 1)
    run_objnav("eval", *arguments, "--out", tmp_path / "run", env={"SERVER": url})
    assert records(tmp_path / "run")[0]["error"].endswith(f"/token-{HIDDEN}")
    written = b"".join(file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file())
    assert url.rpartition("-")[2].encode() not in written
