"""Secrets that only their place gives away: in command lines, printed text and a script's variables."""

import argparse
import json
import shlex
import string
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.runs.identity.digests import agent_differences, setting_digests
from objnav.runs.redaction import HIDDEN, Redactor
from objnav.serving.wire.private_url import new_token

SECRET = "zq7xw9Lm2vB"

CREDENTIAL_NAMES = st.sampled_from(
    ["api_key", "apiKey", "API_KEY", "OPENAI_API_KEY", "api-key", "password", "db_passwd", "client_secret"]
)
SUSPECT_NAMES = st.sampled_from(["KEY", "TOKEN", "WANDB_KEY", "github_token", "hf_token_2"])
SECTIONS = st.sampled_from(["", "llm.", "LLM.", "habitat_baselines.rl.policy."])
OPTION_FORMS = [
    ["{name}", "{value}"],
    ["--{name}", "{value}"],
    ["-{name}", "{value}"],
    ["{name}={value}"],
    ["--{name}={value}"],
    ["+{name}={value}"],
    ["++{name}={value}"],
    ["--set", "{name}={value}"],
    ["--set={name}={value}"],
    ["env", "{name}={value}"],
]
TEXT_FORMS = [
    "{name}: {value}",
    "{name}:{value}",
    "{name} = {value}",
    "{name}={value}",
    "{name}      : {value}",
    "{name}\t=\t{value}",
    "{name} => {value}",
    "{name}: str = '{value}'",
    '"{name}": "{value}"',
    "environ['{name}'] = '{value}'",
    "Config({name}={value}, size=3)",
]


def wrapped_secrets(alphabet):
    """Both ends are marked, so that a secret which is hidden only in part is noticed."""
    return st.text(alphabet, max_size=80).map(lambda middle: f"zq7x{middle}w9Lm")


@given(
    SECTIONS,
    CREDENTIAL_NAMES | SUSPECT_NAMES,
    st.sampled_from(OPTION_FORMS),
    wrapped_secrets(string.printable),
    st.integers(0, 2),
)
def test_a_secret_in_a_command_is_hidden_and_the_rest_stays(section, name, form, secret, shells):
    option = [part.format(name=section + name, value=secret) for part in form]
    command = ["run.py", "--seed", "31", *option, "--split", "val_mini"]
    for _ in range(shells):
        command = ["bash", "-c", shlex.join(command)]
    shown = " ".join(Redactor({}).command(command))
    assert "zq7x" not in shown
    assert "w9Lm" not in shown
    assert all(part in shown for part in ("run.py --seed 31", name, "--split val_mini"))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("LLM.API_KEY abc LLM.MODEL small", "LLM.API_KEY <hidden> LLM.MODEL small"),
        ("--api-keys abc def --seed 1", "--api-keys <hidden> <hidden> --seed 1"),
        ("--use-auth --api-key -abc", "--use-auth --api-key <hidden>"),
        ("--password my_secret run.py", "--password <hidden> run.py"),
        ("sh -c 'API_KEY=abc python run.py;ls'", "sh -c 'API_KEY=<hidden> python run.py;ls'"),
        ("'--opts=LLM.API_KEY abc SEED 1'", "'--opts=LLM.API_KEY <hidden> SEED 1'"),
        ("-c 'password = abc'", "-c 'password = <hidden>'"),
        ("llm={api_key:abc,model:small}", "llm={api_key:<hidden>,model:small}"),
        ("""--llm '{"api_key": "a b", "n": 1}'""", """--llm '{"api_key": "<hidden>", "n": 1}'"""),
        ("-H 'Authorization: Bearer abc'", "-H 'Authorization: Bearer <hidden>'"),
    ],
)
def test_only_the_secret_of_a_command_is_hidden(command, expected):
    assert Redactor({}).command(shlex.split(command)) == shlex.split(expected)


@pytest.mark.parametrize(
    "command",
    [
        "LLM.MAX_TOKENS 512 --max-tokens 5 llm.max_tokens=5 +key_frames=all",
        "--category key chair --tokenizer bert-base-uncased",
        "--credential llm.api_key runs/a --credential=pin",
        """--prompt "Find the key, and don't pass the door" --out 'my runs'""",
    ],
)
def test_a_command_without_secrets_stays(command):
    assert Redactor({}).command(shlex.split(command)) == shlex.split(command)


@given(
    SECTIONS,
    CREDENTIAL_NAMES | SUSPECT_NAMES,
    st.sampled_from(TEXT_FORMS),
    wrapped_secrets(string.ascii_letters + string.digits + "-_./+=!@#$%^*"),
    st.sampled_from([str, repr, json.dumps]),
)
def test_a_secret_in_text_is_hidden_and_the_rest_stays(section, name, form, secret, quoted):
    line = form.format(name=section + name, value=secret).expandtabs()
    shown = Redactor({}).hide(quoted(f"step 31 {line} goal: chair"))
    assert "zq7x" not in shown
    assert "w9Lm" not in shown
    assert all(part in shown for part in ("step 31", name, "goal: chair"))
    assert Redactor({}).hide(shown) == shown


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("password = {}", "swordfish"),
        ("api_key:\t{}\nmodel: small", "abc"),
        ("Using API key: {}.", "abcdef"),
        ("password: '{}' was refused", "correct horse battery"),
        ("password = {}", "p@ss;w(rd&!"),
        ("api_key {}", SECRET),
        ("token: {}", SECRET),
        ("GET /v1?key={}&size=3", f"{SECRET}+{SECRET}/="),
        ("Command '['run', '--password', '{}']' failed", "hunter2"),
        ("$ run LLM.API_KEY {} SEED 1", SECRET),
        ("Max retries exceeded with url: /token-{}/episode", new_token().removeprefix("token-")),
    ],
    ids=range(11),
)
def test_only_the_secret_of_a_text_is_hidden(template, secret):
    assert Redactor({}).hide(template.format(secret)) == template.format(HIDDEN)


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens: 5, prompt_tokens = 123456789",
        "key: chair, key = chest_of_drawers, goal_key: television",
        "eos_token: </s>, token: 50256, first pass: 3 frontiers",
        "api_key: None, use_auth_token: True, password_length: 12",
        "No answer from http://secret:8000/v1",
        "api_key_env: MY_VARIABLE",
        "api_key = os.environ['MY_VARIABLE']; password = getpass()",
        "if password == other: raise KeyError: 'chair'",
        "Pass --api-key or set the password in $HOME. The key 00800-TEEsavR23oF is missing.",
        "Enter the password:\nthank you",
    ],
)
def test_innocent_text_stays(text):
    assert Redactor({}).hide(text) == text


@pytest.mark.parametrize(
    "piece", ["a=", "key:", "key=f(", "://a:", "token ", " ", "a", "a.", "\\", "'", '\\"']
)
def test_a_long_repetitive_text_is_searched_to_its_end(piece):
    text = f"{piece * 5_000} \npassword = {SECRET}"
    assert SECRET not in Redactor({}).hide(text)
    assert SECRET not in Redactor({}).command([text])[0]


@pytest.mark.parametrize(
    "variables",
    [
        {"API_KEY": SECRET},
        {"KEY": SECRET},
        {"API_KEYS": ("other-credential", SECRET)},
        {"CONFIG": {"llm": {"api_key": SECRET}, 3: None}},
        {"args": argparse.Namespace(password=SECRET)},
    ],
)
def test_a_scripts_own_secret_is_hidden_wherever_it_appears(variables):
    innocent = {"GOAL_KEY": "objectgoal", "memory": {"key": "scene_00800"}}
    redactor = Redactor({}, (), {**variables, **innocent})
    assert redactor.hide(f"{SECRET} objectgoal scene_00800") == f"{HIDDEN} objectgoal scene_00800"


def test_a_secret_from_the_command_line_is_hidden_wherever_it_appears(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["loop.py", "LLM.API_KEY", SECRET, "--goal-key", "objectgoal"])
    assert Redactor({}).hide(f"{SECRET} objectgoal") == f"{HIDDEN} objectgoal"


def test_a_run_that_stored_a_secret_in_its_settings_is_still_the_same_agent():
    def identity(settings, shown):
        agent = {"name": "A", "kind": "class", "details": {}, "settings": shown}
        return {**agent, "digests": setting_digests(agent, settings)}

    settings, other = ({"opts": ["LLM.API_KEY", secret, "SEED", "1"]} for secret in (SECRET, "another"))
    assert Redactor(settings).settings() == {"opts": ["LLM.API_KEY", HIDDEN, "SEED", "1"]}
    stored = identity(settings, shown=settings)
    assert agent_differences(stored, identity(settings, Redactor(settings).settings())) == []
    assert agent_differences(stored, identity(other, Redactor(other).settings())) != []
