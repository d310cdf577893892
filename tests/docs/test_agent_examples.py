"""Saves the files of docs/agents.md and runs its commands, as a reader would."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from objnav import Action
from tests.agents.graphs.conftest import model  # noqa: F401

PAGE = (Path(__file__).parents[2] / "docs/agents.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"Save \w+ as `(\S+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
COMMANDS = re.findall(r"```sh\n(.*?)\n```", PAGE, re.DOTALL)

pytestmark = pytest.mark.slow


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs the command that uses a file. Gives what it printed, and the records that it wrote."""
    for variable in ("OBJNAV_PYTHON", "VLNCE_PYTHON"):
        monkeypatch.delenv(variable, raising=False)

    def run(name):
        (tmp_path / name).write_text(FILES[name], encoding="utf-8")
        ((program, *arguments),) = (shlex.split(command) for command in COMMANDS if name in command)
        python = [sys.executable] if program == "python" else [sys.executable, "-m", program]
        done = subprocess.run(
            [*python, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stderr
        files = tmp_path.glob("runs/*/episodes.jsonl")
        return done.stdout, [json.loads(line) for file in files for line in file.read_text().splitlines()]

    return run


def test_every_block_on_the_page_is_run_here():
    assert list(FILES) == [
        "wanderer.py",
        "explorer.py",
        "batched.py",
        "glance.json",
        "own_loop.py",
        "gym_loop.py",
    ]
    assert PAGE.count("```") == 2 * (len(FILES) + len(COMMANDS)) == 4 * len(FILES)


def test_a_class(follow):
    _, records = follow("wanderer.py")
    assert [(r["status"], len(r["actions"]), r["aids"]) for r in records] == [("ok", 21, [])] * 2
    assert all(Action.FORWARD in record["actions"] for record in records)


def test_waypoints_and_panoramas(follow):
    _, (record,) = follow("explorer.py")
    assert (record["status"], record["aids"]) == ("ok", ["navmesh_follower", "panorama"])
    assert record["actions"].count(Action.FORWARD) >= 5


def test_batches(follow):
    _, records = follow("batched.py")
    assert [(r["status"], Action.FORWARD in r["actions"]) for r in records] == [("ok", True)] * 3


def test_a_graph(follow, model):  # noqa: F811
    model.caption = "A door is to one side.\nRIGHT"
    _, (record,) = follow("glance.json")
    assert (record["status"], record["actions"], record["aids"]) == ("ok", [Action.RIGHT] * 5, [])
    assert {request["model"] for request in model.requests} == {"my-model"}
    assert len({json.dumps(request["messages"]) for request in model.requests}) == 5  # a new view each round


def test_a_loop(follow):
    printed, records = follow("own_loop.py")
    assert printed.endswith(" 0.0\n2 episodes\n")
    assert [(r["status"], len(r["actions"])) for r in records] == [("ok", 13)] * 2


def test_gymnasium(follow):
    printed, _ = follow("gym_loop.py")
    assert printed == "Looking for: chair\nSPL: 0.0\n"
