"""A run holds one method: the files that its settings name, its modules and its models are part of it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import objnav
from objnav import Action, Agent, open_run
from objnav.core.errors import InputError
from objnav.runs.identity import files
from objnav.runs.identity.files import NamedFiles
from objnav.runs.merge import merge
from objnav.runs.reader import load_run


class Stopper(Agent):
    revision = "aaa"

    def __init__(self, source=None, log=None, threshold=0.5):
        if log:
            with Path(log).open("a") as file:
                file.write("loaded\n")

    def act(self, observation):
        return Action.STOP

    def model_revisions(self):
        return {"some/model": self.revision}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "named"),
    [("latest.pt", "latest.pt"), ("prompt.txt", "prompt.txt"), ("model/weights.safetensors", "model")],
)
def test_a_file_that_changed_is_refused(play, tmp_path, file, named):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("epoch 1")
    arguments = {"agent_args": {"source": {"policy": [str(tmp_path / named)]}}, "in_process": True}
    play(Stopper, limit=1, **arguments)
    (tmp_path / file).write_text("epoch 1")  # saved again, with the same content
    play(Stopper, limit=2, **arguments)
    (tmp_path / file).write_text("epoch 2")
    with pytest.raises(InputError, match=r"setting source\.policy\.0 names has other content"):
        play(Stopper, limit=3, **arguments)


def test_shards_with_different_checkpoints_do_not_merge(play, tmp_path):
    checkpoint = tmp_path / "latest.pt"
    for shard in (1, 2):
        checkpoint.write_text(f"epoch {shard}")
        chosen = {"limit": 2, "shard": (shard, 2), "out": tmp_path / str(shard)}
        play(Stopper, agent_args={"source": checkpoint}, in_process=True, **chosen)
    with pytest.raises(InputError, match="setting source names has other content"):
        merge([tmp_path / "1", tmp_path / "2"], tmp_path / "all")


class Replaced(Stopper):
    """Training replaces its checkpoint during the first episode, in which it then fails."""

    def __init__(self, source):
        self.source = Path(source)

    def act(self, observation):
        self.source.write_text("epoch 2")
        raise RuntimeError


def test_an_agent_is_not_restarted_on_another_checkpoint(play, tmp_path):
    (tmp_path / "latest.pt").write_text("epoch 1")
    with pytest.raises(InputError, match=r"(?s)changed during the run.*setting source names"):
        play(Replaced, agent_args={"source": tmp_path / "latest.pt"}, in_process=True, limit=2)


@pytest.mark.parametrize("exists", [False, True])
def test_a_file_that_the_agent_writes_may_change(play, tmp_path, exists):
    if exists:
        (tmp_path / "agent.log").write_text("from another day\n")
    for limit in (1, 2, 3):
        summary = play(Stopper, agent_args={"log": tmp_path / "agent.log"}, in_process=True, limit=limit)
    assert summary["episodes"] == 3


def test_text_that_is_no_path_and_a_keys_file_are_left_out(tmp_path):
    (tmp_path / "key").write_text("s3cret")
    settings = {"prompt": "Go! " * 2000, "odd": "a\0b", "user": "~nobody-here", "pipe": "/dev/stdin"}
    named = NamedFiles.in_settings({**settings, "api_key_file": str(tmp_path / "key")})
    assert (named.digests(), named.outputs()) == ({}, {})


def test_a_large_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch, empty_cache):
    hashed = []
    monkeypatch.setattr(
        files, "file_sha256", lambda file, real=files.file_sha256: hashed.append(file) or real(file)
    )
    checkpoint = tmp_path / "large.pt"
    checkpoint.write_bytes(bytes(2 << 20))

    def digests():
        return NamedFiles({"checkpoint": str(checkpoint)}).digests()

    first = digests()
    assert (digests(), len(hashed)) == (first, 1)
    (entry,) = (tmp_path / "empty/file-hashes").iterdir()
    entry.write_text("0" * 8 + entry.read_text()[8:])
    assert (digests(), len(hashed)) == (first, 2)

    before = checkpoint.stat()
    checkpoint.write_bytes(b"\1" * (2 << 20))
    os.utime(checkpoint, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` does
    assert digests() != first


def test_defaults_and_model_revisions_are_recorded_and_a_new_revision_is_refused(play, tmp_path, monkeypatch):
    play(Stopper, agent_args={"log": None}, in_process=True, limit=1)
    agent = load_run(tmp_path / "run").header["agent"]
    assert (agent["defaults"], agent["digests"]["model some/model"]) == (
        {"source": None, "threshold": 0.5},
        "aaa",
    )
    monkeypatch.setattr(Stopper, "revision", "bbb")
    with pytest.raises(InputError, match="model some/model is not the same"):
        play(Stopper, agent_args={"log": None}, in_process=True, limit=2)


def test_a_loops_checkpoint_is_part_of_it(shared_server, tmp_path):
    checkpoint = tmp_path / "latest.pt"
    checkpoint.write_text("epoch 1")
    with open_run(tmp_path / "run", server=shared_server(), settings={"weights": checkpoint}) as run:
        run.begin().step(Action.STOP)
    checkpoint.write_text("epoch 2")
    with pytest.raises(InputError, match="setting weights names has other content"):
        open_run(tmp_path / "run", server=shared_server(), settings={"weights": checkpoint})


LOOP = """
import sys, objnav, early
API_KEY = "kept-in-the-script-42"
with objnav.open_run("run", server=input()) as run:
    episode = run.begin()
    import late
    episode.notes.text("calling with", API_KEY)
    episode.step(0)
"""


@pytest.mark.slow
def test_a_loops_modules_are_part_of_it_and_its_secrets_stay_out(shared_server, tmp_path):
    def run_loop():
        command = [sys.executable, "-B", "loop.py", "--ckpt", "latest.pt"]
        return subprocess.run(command, input=shared_server(), capture_output=True, text=True, cwd=tmp_path)

    for name, text in {"loop.py": LOOP, "early.py": "", "late.py": "", "latest.pt": "epoch 1"}.items():
        (tmp_path / name).write_text(text)
    assert run_loop().returncode == 0
    assert objnav.read_run(tmp_path / "run").notes("flat", "0")[0]["value"] == "calling with <hidden>"
    for name in ("early", "late"):
        (tmp_path / f"{name}.py").write_text("EDITED = True")
        assert f"module {name} is not the same" in run_loop().stderr
        (tmp_path / f"{name}.py").write_text("")
    (tmp_path / "latest.pt").write_text("epoch 2")
    assert run_loop().returncode == 0
    labels = load_run(tmp_path / "run").summary["labels"]
    assert "several scripts: the commands that added to this run differ in --ckpt" in labels


@pytest.mark.slow
def test_all_the_baselines_code_is_part_of_it(shared_server, tmp_path):
    """objnav is copied, so that the test can edit it."""
    package = shutil.copytree(Path(objnav.__file__).parent, tmp_path / "site-packages/objnav")

    def run_baseline(limit):
        command = [sys.executable, "-B", "-m", "objnav", "eval", "--agent", "baseline", "--limit", str(limit)]
        command += ["--agent-arg=detector=semantic", "--agent-arg=vlm=None", "--server", shared_server()]
        command += ["--out", tmp_path / "run"]
        return subprocess.run(command, capture_output=True, text=True, cwd=package.parent)

    assert run_baseline(1).returncode == 0
    agent = load_run(tmp_path / "run").header["agent"]
    assert (agent["defaults"]["dtype"], agent["details"]["version"]) == ("float32", 2)
    with (package / "baseline/search.py").open("a") as source:
        source.write("EDITED = True\n")
    assert "module objnav.baseline.search is not the same" in run_baseline(2).stderr
