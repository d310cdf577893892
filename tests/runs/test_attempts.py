"""Every attempt leaves a trace. A second chance is labelled, and an ordinary resume is not."""

import json
import subprocess
import sys

import pytest

from objnav import Action, LocalServer, open_run
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError
from objnav.runs.attempts import History
from objnav.runs.merge import merge
from objnav.runs.reader import load_run
from objnav.runs.writer import write_json
from tests.running.evaluation.helpers import SCRIPTED, editing, scripted
from tests.runs import second_chances
from tests.runs.second_chances import BatchLostOnce, LostOnce

MEMORISER = f"{second_chances.__file__}:Memoriser"
RETRIED = "retried episodes"


def retry_label(summary):
    return next((label for label in summary["labels"] if label.startswith(RETRIED)), None)


def follow_oracle(episode):
    while not episode.done:
        episode.step(episode.observation.oracle_action())


@pytest.fixture
def retried(play, tmp_path):
    """Two of four episodes failed at first, and were won when they were retried."""
    agent = LostOnce(str(tmp_path), lost=["1", "3"])
    first = play(agent, limit=4)
    assert (first["metrics"]["success"], retry_label(first)) == (0.5, None)
    play(agent, limit=4, retry_errors=True)
    return first, load_run(tmp_path / "run")


def test_a_retry_after_the_agents_error_gives_the_first_attempts_score(retried, tmp_path):
    first, run = retried
    assert run.summary["metrics"]["success"] == 1
    assert retry_label(run.summary) == (
        f"{RETRIED}: 2 played again after the agent's own error or result; "
        f"first attempts give success 50.0% and SPL {first['metrics']['spl']:.1%}"
    )
    assert [record.attempts for record in run.episodes()] == [1, 2, 1, 2]
    verdict = verify(run)
    assert (verdict.faults, retry_label(run.summary) in verdict.to_text()) == ([], True)

    (run.folder / "attempts.jsonl").unlink()  # the records carry the label into any copy
    merged = merge([run.folder], tmp_path / "merged")
    assert (merged.summary, verify(load_run(merged.folder)).faults) == (run.summary, [])


def test_a_record_that_hides_its_first_attempt_fails(retried):
    _, run = retried
    with editing(run.folder / "episodes.jsonl") as lines:
        lines[1]["first_attempt"] = None
    write_json(run.folder / "summary.json", load_run(run.folder).summary)
    assert verify(load_run(run.folder)).faults == [
        "episode flat/1: its first_attempt is not the one in attempts.jsonl"
    ]


def test_a_retry_that_was_interrupted_is_labelled_when_a_plain_resume_finishes_it(shared_server, tmp_path):
    options = {"server": shared_server(), "limit": 2}
    with open_run(tmp_path, **options) as run:
        run.begin()  # and skipped, which is an error
        follow_oracle(run.begin())
    assert run.summary["metrics"]["success"] == 0.5
    with open_run(tmp_path, **options, retry_errors=True):
        pass
    with open_run(tmp_path, **options) as run:
        follow_oracle(run.begin())
    assert run.summary["metrics"]["success"] == 1
    assert "1 played again" in retry_label(run.summary)
    assert "success 50.0%" in retry_label(run.summary)


def test_deleting_a_failure_to_play_it_again_is_a_retry(shared_server, tmp_path):
    with open_run(tmp_path, server=shared_server(), limit=1) as run:
        run.begin().step(Action.STOP)
    (tmp_path / "episodes.jsonl").write_text("")
    with open_run(tmp_path, server=shared_server(), limit=1) as run:
        follow_oracle(run.begin())
    assert "success 0.0%" in retry_label(run.summary)


def test_a_retry_after_an_infrastructure_error_needs_no_label(play, tmp_path):
    arguments = {"agent_args": scripted(tmp_path, {"0": "die_once"}), "limit": 1, "retries": 0}
    assert play(SCRIPTED, **arguments)["statuses"]["infrastructure_error"] == 1
    summary = play(SCRIPTED, **arguments, retry_errors=True)
    assert (summary["errors"], retry_label(summary)) == (0, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "is_labelled"), [(RuntimeError, True), (KeyboardInterrupt, False), (SystemExit, False)]
)
def test_a_loops_aids_count_in_every_attempt(shared_server, tmp_path, error, is_labelled):
    way = []
    with pytest.raises(error), open_run(tmp_path, server=shared_server(), limit=1) as run:
        episode = run.begin()
        while (action := episode.observation.oracle_action()) != Action.STOP:
            way.append(action)
            episode.step(action)
        raise error
    with open_run(tmp_path, server=shared_server(), limit=1) as run:
        episode = run.begin()
        for action in (*way, Action.STOP):
            episode.step(action)
    (record,) = load_run(tmp_path).episodes()
    assert (record.metrics["success"], record.aids, record.attempts) == (1, ["oracle"], 2)
    assert bool(retry_label(run.summary)) == is_labelled
    verdict = verify(load_run(tmp_path))
    assert (verdict.faults, "begun more than once: 1" in verdict.to_text()) == ([], True)

    with editing(tmp_path / "episodes.jsonl") as lines:
        lines[0]["aids"] = []
    assert (
        "episode flat/0: its aids lack oracle, which attempts.jsonl lists"
        in verify(load_run(tmp_path)).faults
    )


def test_an_aid_is_on_disk_before_a_loop_can_be_killed(shared_server, tmp_path):
    script = (
        "import objnav, os, sys\n"
        "objnav.open_run('run', server=sys.stdin.read(), limit=1).begin().observation.pose\n"
        "os.kill(os.getpid(), 9)"
    )
    with LocalServer("sample", backend="embedded") as server:  # its lease outlives the loop
        killed = subprocess.run([sys.executable, "-c", script], input=server.url, text=True, cwd=tmp_path)
    assert killed.returncode == -9
    with open_run(tmp_path / "run", server=shared_server(), limit=1) as run:
        run.begin().step(Action.STOP)
    assert (run.summary["aids"], retry_label(run.summary)) == ({"world_pose": 1}, None)


def test_an_aid_outlives_the_agents_process(play, tmp_path):
    summary = play(MEMORISER, agent_args={"memory": str(tmp_path)}, limit=1)
    assert (summary["metrics"]["success"], summary["aids"]) == (1, {"oracle": 1})
    assert [record.attempts for record in load_run(tmp_path / "run").episodes()] == [2]


@pytest.mark.slow
def test_a_batch_that_fails_only_once_is_a_second_chance(play, shared_server, tmp_path):
    with LocalServer("sample", backend="embedded") as second:
        agent = BatchLostOnce(str(tmp_path), lost=["0"])
        summary = play(agent, servers=[shared_server(), second.url], envs=2, limit=2)
    assert (summary["metrics"]["success"], retry_label(summary) is None) == (1, False)
    assert next(load_run(tmp_path / "run").episodes()).first_attempt.status == "agent_error"


@pytest.mark.slow
def test_a_torn_line_of_the_history_is_dropped_and_a_damaged_one_is_named(play, run_copy):
    file = run_copy / "attempts.jsonl"
    whole = file.read_bytes()
    file.write_bytes(whole + b'{"scene":"fl')
    play("random", seed=7, out=run_copy)
    assert len(list(History.read(load_run(run_copy)))) == 30
    file.write_bytes(json.dumps({"scene": 5}).encode() + b"\n" + whole)
    with pytest.raises(DataError, match=r"attempts\.jsonl, line 1 is damaged"):
        play("random", seed=7, out=run_copy)
