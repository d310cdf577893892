import contextlib
import errno
import fcntl
import random
import time

import psutil
import pytest

from objnav import LocalServer, evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError, InputError
from objnav.runs.opening import lock_folder
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import (
    AGENTS,
    SAMPLE,
    SCRIPTED,
    assert_all_end,
    children,
    read_json,
    records,
    results,
    running,
    statuses,
    wait_for,
    wait_for_records,
)
from tests.support import SAMPLE_INDEX, copy_sample, read_gz, write_gz


def test_a_torn_last_line_is_played_again_and_nothing_else(play, random_run, run_copy):
    lines = (run_copy / "episodes.jsonl").read_bytes().splitlines(keepends=True)
    (run_copy / "episodes.jsonl").write_bytes(b"".join(lines[:28]) + lines[28][:100])
    assert load_run(run_copy).summary["labels"] == ["partial: 28 of 30 episodes"]
    assert play("random", seed=7, out=run_copy) == read_json(random_run / "summary.json")
    assert results(run_copy) == results(random_run)
    assert records(run_copy)[:28] == records(random_run)[:28]


def test_changed_settings_are_refused_with_the_difference(play, run_copy):
    before = {file: file.read_bytes() for file in run_copy.iterdir()}
    with pytest.raises(InputError) as refusal:
        play("oracle", seed=8, limit=3, out=run_copy)
    for difference in ('agent.name was "random", now "oracle"', "seed was 7, now 8", "limit was null, now 3"):
        assert difference in str(refusal.value)
    assert {file: file.read_bytes() for file in run_copy.iterdir()} == before


def test_an_edited_agent_is_refused(play, tmp_path):
    source = tmp_path / "edited.py"
    source.write_bytes(AGENTS.read_bytes())
    play(f"{source}:Scripted", limit=1)
    source.write_bytes(AGENTS.read_bytes() + b"TUNED = True\n")
    with pytest.raises(InputError, match=r"agent\.details\.sha256 was"):
        play(f"{source}:Scripted", limit=1)


@pytest.mark.slow
def test_changed_data_is_refused(tmp_path):
    root = copy_sample(tmp_path / "data")

    def attempt(server):
        evaluate("random", servers=[server.url], limit=1, out=tmp_path / "run")

    with LocalServer(root / SAMPLE_INDEX, backend="embedded") as server:
        attempt(server)
        scenes = root / "scene_datasets/reference"
        (scenes / "flat/flat.glb").write_bytes((scenes / "scan/scan.glb").read_bytes())
        with pytest.raises(DataError, match=r"(?s)scene flat is not the one.*scene_sha256 was"):
            attempt(server)
    write_gz(root / SAMPLE_INDEX, {**read_gz(root / SAMPLE_INDEX), "note": "edited"})
    with pytest.raises(InputError, match=r"episode_files\.val\.json\.gz was"):
        evaluate("random", root / SAMPLE_INDEX, backend="embedded", limit=1, out=tmp_path / "run")


@pytest.mark.slow
def test_errors_are_played_again_only_when_asked(play, tmp_path):
    arguments = {"agent_args": {"plan": {"1": "fail_once"}, "notes": str(tmp_path)}, "limit": 3}
    assert play(SCRIPTED, **arguments)["errors"] == 1
    assert play(SCRIPTED, **arguments)["errors"] == 1
    play(SCRIPTED, **arguments, retry_errors=True)
    assert statuses(tmp_path / "run") == ["ok"] * 3
    assert [launch["retried_errors"] for launch in load_run(tmp_path / "run").header["launches"]] == [0, 0, 1]


def test_a_folder_that_is_in_use_or_foreign_is_left_alone(play, tmp_path):
    with lock_folder(tmp_path / "run"), pytest.raises(InputError, match="Another objnav is writing"):
        play("random")
    (tmp_path / "run/summary.json").write_text("mine")
    with pytest.raises(InputError, match=r"holds a summary\.json but no run\.json"):
        play("random")
    assert (tmp_path / "run/summary.json").read_text() == "mine"


def test_a_file_system_without_locks_gets_a_warning(play, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert play("random", limit=1)["complete"]
    assert "cannot be locked (No locks available)" in caplog.text


@pytest.mark.slow
def test_twenty_kills_change_nothing(random_run, tmp_path):
    chance, folder, gate = random.Random(20), tmp_path / "run", tmp_path / "gate"
    command = ("eval", "--agent", f"{AGENTS}:Gated", "--agent-arg", f"gate={gate}", *SAMPLE, "--seed", 7)
    command += ("--retries", 20, "--out", folder)
    host = "objnav.running.agent_process.main"
    victims = ["evaluator"] * 7 + ["everything"] * 3 + ["objnav.serving.server"] * 5 + [host] * 4
    chance.shuffle(victims)
    # A kill comes a moment after so many records exist. Equal numbers put some kills into a restart.
    moments = sorted(chance.randrange(29) for _ in victims)
    family, durable = set(), []

    with contextlib.ExitStack() as stack:
        evaluator = stack.enter_context(running(*command))
        for victim, count in zip(victims, moments):
            wait_for_records(evaluator, folder, count)
            time.sleep(chance.uniform(0, 0.1))
            doomed = [evaluator]
            if victim.startswith("objnav."):
                doomed = wait_for(lambda parent=evaluator, module=victim: children(parent, module))
            descendants = evaluator.children(recursive=True)
            family.update(descendants)
            for process in doomed + descendants * (victim == "everything"):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            assert_all_end(doomed)
            if evaluator in doomed:
                assert evaluator.wait() == -9
                assert records(folder)[: len(durable)] == durable
                durable = records(folder)
                assert not durable or verify(load_run(folder)).passed
                evaluator = stack.enter_context(running(*command))
        # The twentieth is sure to interrupt an episode, which a kill at a chance moment is not.
        wait_for(lambda: any((tmp_path / f"waiting-{p.pid}").exists() for p in evaluator.children(True)))
        family.update(evaluator.children(recursive=True))
        (server,) = children(evaluator, "objnav.serving.server")
        server.kill()
        assert_all_end([server])
        gate.touch()
        assert evaluator.wait(180) == 0, evaluator.stderr.read()

    assert_all_end(family)
    assert results(folder) == results(random_run)
    assert read_json(folder / "summary.json") == read_json(random_run / "summary.json")
    assert records(folder)[-1]["attempts"] > 1
