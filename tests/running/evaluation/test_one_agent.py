"""A run holds the results of one agent."""

import argparse
import shutil
import sys

import pytest

from objnav.agents.player import AgentRequest
from objnav.core.errors import InputError
from objnav.running.agent_process.definitions import definition_digests
from objnav.running.agent_process.spec import AgentSpec
from objnav.runs.identity.digests import agent_differences, as_now_recorded, digest, list_changes
from objnav.runs.merge import merge
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import editing, statuses

PROJECT = {
    "walker.py": """
import numpy, early
class Walker:
    def __init__(self, **settings): pass
    def reset(self, episode): pass
    def act(self, observation):
        import parts.late
        return 0
""",
    "early.py": "SPEED = 1\n",
    "unused.py": "",
    "parts/late.py": "DEPTH = 1\n",
}
CELL = """
import functools
LIMIT, LABELS, UNUSED = 3, {"a", "b", "c"}, 1
def choose(count): return 1 if count < LIMIT and count not in LABELS else 0
class Base:
    def reset(self, episode): self.turns = dict(left=2)
class Mine(Base):
    patience = 5
    @property
    def eager(self): return args.temperature > 1
    @functools.lru_cache
    def plan(self, depth=2): return [step * 7 for step in range(depth)]
    def act(self, observation): return choose(observation.step_count)
"""


@pytest.fixture
def walker(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / "code" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    return f"{tmp_path}/code/walker.py:Walker"


def defined(cell, file="cell-1", **arguments):
    namespace = {"__name__": "__main__", "args": argparse.Namespace(**{"temperature": 0, **arguments})}
    exec(compile(cell, file, "exec"), namespace)
    return namespace["Mine"]


def test_an_edited_module_is_refused_however_late_it_is_imported(play, walker, tmp_path):
    play(walker, limit=1)
    digests = load_run(tmp_path / "run").header["agent"]["digests"]
    assert set(digests) == {"module walker", "module early", "module parts.late"}
    moved = shutil.copytree(tmp_path / "code", tmp_path / "moved")
    (moved / "unused.py").write_text("NEW = 1\n")
    play(f"{moved}/walker.py:Walker", limit=1)
    for name in ("early.py", "parts/late.py"):
        (moved / name).write_text("EDITED = True\n")
    with pytest.raises(InputError, match=r"(?s)module early is not the same.*module parts\.late is not"):
        play(f"{moved}/walker.py:Walker", limit=1)


def test_a_late_module_off_the_path_is_caught_before_its_first_record(play, walker, tmp_path):
    source, hidden = tmp_path / "code/walker.py", tmp_path / "elsewhere"
    shutil.move(tmp_path / "code/parts", hidden / "parts")
    detour = f"import sys; sys.path.append({str(hidden)!r}); import parts.late"
    source.write_text(source.read_text().replace("import parts.late", detour))
    play(walker, limit=2)
    with editing(tmp_path / "run/episodes.jsonl") as lines:
        lines.pop()
    (hidden / "parts/late.py").write_text("EDITED = True\n")
    with pytest.raises(InputError, match=r"module parts\.late is not the same"):
        play(walker, limit=2)
    assert statuses(tmp_path / "run") == ["ok"]


def test_a_run_without_records_starts_again_with_the_mended_agent(play, run_copy):
    (run_copy / "episodes.jsonl").write_text("")
    assert play("oracle", limit=1, out=run_copy)["metrics"]["success"] == 1
    assert len(load_run(run_copy).header["launches"]) == 1


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("choose(observation.step_count)", "0", "Mine.act"),
        ("= 3,", "= 4,", "LIMIT"),
        ("count < LIMIT", "count > LIMIT", "choose"),
        ("left=2", "right=2", "Base.reset"),
        ("patience = 5", "patience = 6", "Mine"),
        ("patience = 5", "patience = 5\n    def reset(self, episode): pass", "Mine"),
        ("> 1", "> 2", "Mine.eager"),
        ("depth=2", "depth=3", "Mine.plan"),
        ("* 7", "* 8", "Mine.plan"),
    ],
)
def test_a_redefinition_is_named(old, new, name):
    before, after = (definition_digests(defined(cell)) for cell in (CELL, CELL.replace(old, new)))
    assert list_changes(before, after) == [f"the agent's definition {name} is not the same"]


def test_only_what_the_code_reads_is_part_of_it():
    first = definition_digests(defined(CELL, shard=1))
    again = "\n# tidied\n" + CELL.replace('"c"}, 1', '"c"}, 2')
    assert definition_digests(defined(again, "cell-9", shard=2)) == first
    assert list_changes(first, definition_digests(defined(CELL, temperature=1)))


def test_a_class_redefined_in_a_notebook_is_refused(play, monkeypatch):
    monkeypatch.delattr(sys.modules["__main__"], "__file__", raising=False)
    cell = CELL.replace("@functools.lru_cache", "")
    play(defined(cell), limit=1)
    play(defined(cell, "cell-2"), limit=1)
    with pytest.raises(InputError, match="definition LIMIT is not the same"):
        play(defined(cell.replace("= 3,", "= 4,")), limit=1)


def test_a_hidden_setting_may_change_only_as_a_credential(play, walker, tmp_path):
    def attempt(eos_token, api_key, **more):
        play(walker, agent_args={"eos_token": eos_token, "llm": {"api_key": api_key}}, limit=1, **more)

    attempt("</s>", "first-key")
    with pytest.raises(
        InputError, match=r"(?s)setting eos_token is not.*add --credential llm\.api_key"
    ) as no:
        attempt("<eos>", "second-key")
    assert "second-key" not in str(no.value)
    attempt("</s>", "second-key", credentials=["llm.api_key"])
    assert "setting llm.api_key" not in load_run(tmp_path / "run").header["agent"]["digests"]
    with pytest.raises(InputError, match=r"name of a setting\. The agent has: eos_token, llm, llm\.api_key"):
        attempt("</s>", "second-key", credentials=["second-key"])


def test_what_is_copied_from_a_credential_in_the_environment_may_change(monkeypatch):
    def spec(value):
        monkeypatch.setenv("SOME_API_KEY", value)
        monkeypatch.setenv("EOS_TOKEN", f"<{value}>")
        agent = defined(CELL.replace("@functools.lru_cache", "").replace('"c"', repr(value)))
        return AgentSpec.of(AgentRequest(agent, {"login": value, "eos_token": f"<{value}>"}, None))

    first, second = spec("first-credential"), spec("second-credential")
    assert (first.credentials, first.definitions) == (["login"], second.definitions)


def test_shards_of_different_agents_do_not_merge(play, walker, tmp_path):
    for name, shard, token in (("a", 1, "</s>"), ("b", 2, "</s>"), ("c", 2, "<eos>")):
        play(walker, agent_args={"eos_token": token}, limit=2, shard=(shard, 2), out=tmp_path / name)
    with pytest.raises(InputError, match="setting eos_token is not the same"):
        merge([tmp_path / "a", tmp_path / "c"], tmp_path / "out")
    assert merge([tmp_path / "a", tmp_path / "b"], tmp_path / "out").summary["complete"]


def test_an_identity_without_digests_is_compared_by_what_it_shows():
    def stored(stop_tokens):
        settings = {"api_key": "<hidden>", "stop_tokens": stop_tokens}
        return {"name": "A", "kind": "class", "details": {}, "settings": settings}

    now = as_now_recorded(stored(["</s>"]))
    assert (now["settings"]["stop_tokens"], list(now["digests"])) == ("<hidden>", ["setting stop_tokens"])
    assert agent_differences(stored(["</s>"]), now) == []
    assert agent_differences(stored(["<eos>"]), now) != []


def test_a_file_that_is_only_a_password_has_no_quick_digest():
    contents = [("keys", b"PASSWORD = 'hunter2'"), ("TOKEN_2", b"'1234'"), ("keys", b"SPEED = 2")]
    assert [len(digest(*content)) for content in contents] == [8, 8, 64]
