"""Following objnav's own advice loses no episode, and objnav touches only a run's own files."""

import pytest

from objnav import Action, Agent, open_run
from objnav.core.errors import InputError
from objnav.runs.reader import load_run, seed_folders
from tests.running.evaluation.helpers import records
from tests.support import run_objnav


class Interrupted(Agent):
    """Ctrl-C comes in the episode `at`."""

    at = None

    def __init__(self, action=0):
        self.action = action

    def act(self, observation):
        if observation.episode.episode_id == self.at:
            raise KeyboardInterrupt
        return Action.STOP if observation.step_count else self.action


def launches(folder):
    return len(load_run(folder).header["launches"])


def interrupt_overwrite(play, monkeypatch):
    play("random", limit=1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Interrupted, "at", "2")
        play(Interrupted(), limit=3, overwrite=True)


def test_the_same_command_continues_an_interrupted_overwrite(play, tmp_path, monkeypatch, caplog):
    interrupt_overwrite(play, monkeypatch)
    assert "The same command continues it" in caplog.text
    before = records(tmp_path / "run")
    assert play(Interrupted(), limit=3, overwrite=True)["complete"]
    assert (records(tmp_path / "run")[:2], launches(tmp_path / "run")) == (before, 2)

    play(Interrupted(), limit=3, overwrite=True, retry_errors=True)  # as the advice after errors says
    assert launches(tmp_path / "run") == 3
    play(Interrupted(), limit=3, overwrite=True)  # a finished run starts again, as asked
    assert launches(tmp_path / "run") == 1


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "limit"), [(Interrupted(action=2), 3), (Interrupted(), 4)])
def test_another_command_overwrites_an_interrupted_overwrite(play, tmp_path, monkeypatch, agent, limit):
    interrupt_overwrite(play, monkeypatch)
    play(agent, limit=limit, overwrite=True)
    assert launches(tmp_path / "run") == 1


def test_a_partial_run_that_overwrite_did_not_begin_is_overwritten(shared_server, tmp_path):
    for overwrite, remaining in ((False, 3), (True, 3), (True, 2)):
        with open_run(tmp_path, server=shared_server(), limit=3, overwrite=overwrite) as run:
            assert len(run.remaining) == remaining
            run.begin().step(Action.STOP)


SEEDED = """
import os, objnav
class Stopper(objnav.Agent):
    def act(self, observation):
        if str(observation.episode.seed) == os.environ.get("STOP_AT"):
            raise KeyboardInterrupt
        return 0
"""


@pytest.mark.slow
def test_overwriting_seeds_removes_them_all_once(shared_server, tmp_path):
    def evaluate(seeds, **env):
        agent = ("--agent", "seeded.py:Stopper", "--in-process", "--server", shared_server(), "--limit", 1)
        return run_objnav(
            "eval", *agent, "--seeds", seeds, "--overwrite", "--out", "run", cwd=tmp_path, env=env
        )

    (tmp_path / "seeded.py").write_text(SEEDED)
    out = tmp_path / "run"
    assert evaluate("0,1,2").returncode == 0
    (out / "seed-2/mine.txt").write_text("mine")
    second_seed = records(out / "seed-1")[0]["seed"]
    assert evaluate("0,1", STOP_AT=str(second_seed)).returncode == 130
    assert [folder.name for folder in seed_folders(out)] == ["seed-0", "seed-1"]
    assert (launches(out / "seed-0"), (out / "seed-2/mine.txt").read_text()) == (1, "mine")
    assert evaluate("0,1").returncode == 0
    assert [launches(folder) for folder in seed_folders(out)] == [2, 2]
    assert evaluate("0,1").returncode == 0
    assert [launches(folder) for folder in seed_folders(out)] == [1, 1]


def test_only_the_runs_own_temporary_files_are_removed(play, tmp_path):
    (folder := tmp_path / "run").mkdir()
    theirs = (".draft.tmp", ".run.json.old.tmp", ".notes.0123abcd.tmp", ".lock")
    for name in (*theirs, ".run.json.0123abcd.tmp"):
        (folder / name).write_text("mine")
    play(Interrupted(), limit=1)
    assert {file.name: file.read_text() for file in folder.glob(".*")} == dict.fromkeys(theirs, "mine")


@pytest.mark.parametrize("name", [".lock", "episodes.jsonl", "attempts.jsonl"])
@pytest.mark.parametrize("target_exists", [True, False])
def test_a_link_in_the_folder_is_never_written_through(play, tmp_path, name, target_exists):
    target = tmp_path / "precious"
    if target_exists:
        target.write_text("mine")
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / name).symlink_to(target)
    with pytest.raises(InputError, match=rf"{name}.*another --out"):
        play(Interrupted(), limit=1)
    assert (target.read_text() if target.exists() else None) == ("mine" if target_exists else None)
