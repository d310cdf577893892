"""A pack holds no path, user, host or secret, and keeps every label."""

import getpass
import json
import shutil
import socket
from pathlib import Path

import pytest

from objnav import Action, ObjnavError, evaluate
from objnav.analysis.verification.verify import verify
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from tests.analysis.packing.helpers import documents_of, members_of, pack
from tests.running.evaluation.helpers import editing
from tests.support import SAMPLE_INDEX, copy_sample

PRIVATE = ("quokka", "node17", "sk-abcdefghijklmnop1234", "example.internal", "C:\\\\", "/home", "/scratch")


@pytest.fixture(autouse=True)
def _this_machine(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "quokka")
    monkeypatch.setattr(socket, "gethostname", lambda: "node17.example.internal")


class Careless:
    def __init__(self, weights="/home/quokka/default.pt", **_):
        pass

    def reset(self, episode):
        episode.notes.count("frontiers")
        episode.notes.count("read /scratch/quokka/map")
        episode.notes.count("sent to node17")
        episode.notes.text("where", "/home/quokka")

    def act(self, observation):
        if observation.step_count:
            raise RuntimeError("quokka@node17 cannot open /home/quokka/x with sk-abcdefghijklmnop1234")
        return Action.FORWARD


def leaks(file, *more):
    text = b"".join(members_of(file).values()).decode()
    return [word for word in (*PRIVATE, *map(str, more)) if word in text]


@pytest.mark.slow
def test_nothing_private_is_left_in_a_careless_run(tmp_path):
    root, run = copy_sample(tmp_path / "quokka's data"), tmp_path / "run"
    listed, checkpoint = tmp_path / "quokka.txt", tmp_path / "quokka.pt"
    listed.write_text("flat/0\nflat/1\n")
    checkpoint.write_bytes(b"weights")
    settings = {
        "checkpoint": str(checkpoint),
        "server": "http://node17.example.internal:8000",
        "owner": "quokka",
        "windows": "C:\\Users\\x",
        "nested": {"/scratch/x": 1},
        "api_key": "sk-abcdefghijklmnop1234",
        "temperature": 0.5,
    }
    arguments = {"data_root": root, "backend": "embedded", "episodes_file": listed, "out": run}
    evaluate(Careless, str(root / SAMPLE_INDEX), agent_args=settings, **arguments)
    with editing(run / "run.json") as header:
        launch = header["launches"][0]
        launch["command"] = ["objnav", "eval", "--out", "/scratch/quokka", "--set", "max_steps=500"]
        launch["packages"]["quokka-tools"] = "1"
        launch["image"] = launch["servers"][0]["image"] = {"name": "objnav", "uncommitted": "quokka.py"}

    out = pack(run, tmp_path / "a.zip")

    assert leaks(out, tmp_path, Path(__file__).parent) == []
    packed = load_run(out)
    assert packed.header["agent"]["settings"]["temperature"] == 0.5
    assert list(packed.header["agent"]["digests"]) == ["file checkpoint"]
    assert packed.header["launches"][0]["command"] == ["objnav", "eval", "--set", "max_steps=500"]
    assert (packed.summary["errors"], packed.summary["counters"]) == (2, {"frontiers": 2})
    assert "chosen episodes: listed in a file" in packed.summary["labels"]
    assert verify(packed, root.rename(tmp_path / "elsewhere")).is_whole


def test_a_recorded_run_keeps_its_label_for_several_scripts(tmp_path):
    run = shutil.copytree(Path(__file__).parents[2] / "stored/run-v2-recorded", tmp_path / "run")
    header = load_run(run).header
    first = {**header["launches"][0], "format_version": 3, "command": ["/home/quokka/run.py"]}
    header["launches"] = [
        {**first, "arguments": {"--ckpt": f"/home/quokka/{number}.pt", "--host": "node17"}}
        for number in (1, 2)
    ]
    write_json(run / "run.json", header)
    write_json(run / "summary.json", load_run(run).summary)
    out = pack(run, tmp_path / "a.zip")
    assert leaks(out) == []
    assert load_run(out).summary["labels"] == load_run(run).summary["labels"]
    assert "several scripts: the commands that added to this run differ in --ckpt" in json.dumps(
        documents_of(out)
    )


@pytest.mark.parametrize("name", ["/scratch/exp 3", "Quokka_nav", "run on node17", "~/a", "a@b.org", "C:\\a"])
def test_a_revealing_name_must_be_replaced(run_copy, tmp_path, name):
    with editing(run_copy / "run.json") as header:
        header["name"] = name
    with pytest.raises(ObjnavError, match="Give the method's public name as --name"):
        pack(run_copy, tmp_path / "a.zip")


def test_a_models_name_is_not_taken_for_a_path(run_copy, tmp_path):
    with editing(run_copy / "run.json") as header:
        header["name"] = "Qwen/Qwen2.5-VL w/o memory"
    assert load_run(pack(run_copy, tmp_path / "a.zip")).name == "Qwen/Qwen2.5-VL w/o memory"
