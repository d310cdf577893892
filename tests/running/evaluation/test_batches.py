"""With --envs one agent plays several episodes at once, and each ends as it would have alone."""

import contextlib

import psutil
import pytest

from objnav import BatchAgent, LocalServer, evaluate
from objnav.core.errors import InputError
from tests.running.evaluation.batching import Feeler
from tests.running.evaluation.helpers import (
    AGENTS,
    SAMPLE,
    assert_all_end,
    children,
    records,
    results,
    running,
    statuses,
    wait_for,
    wait_for_records,
)

FEELER = f"{AGENTS.with_name('batching.py')}:Feeler"
EPISODES = 7


@pytest.fixture(scope="module")
def servers(_own_environment):
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(LocalServer("sample", backend="embedded")) for _ in range(3)]
        yield [server.url for server in started]


@pytest.fixture(scope="module")
def alone(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    evaluate(FEELER, servers=servers[:1], limit=EPISODES, out=folder)
    assert statuses(folder) == ["ok"] * EPISODES
    assert len({tuple(record["actions"]) for record in records(folder)}) > 3
    return results(folder)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    log = tmp_path / "calls"
    log.touch()
    monkeypatch.setenv("BATCH_LOG", str(log))
    return lambda kind: [line.split()[1:] for line in log.read_text().splitlines() if line.startswith(kind)]


@pytest.fixture
def together(servers, tmp_path):
    def play(agent=FEELER, **arguments):
        evaluate(agent, servers=servers, envs=3, limit=EPISODES, out=tmp_path / "run", **arguments)
        return results(tmp_path / "run")

    return play


@pytest.mark.slow
def test_one_model_plays_them_together_and_the_records_are_the_same(together, alone, calls):
    assert together(agent_args={"seconds": 0.1}) == alone
    assert len(calls("load")) == 1
    assert max(map(len, calls("batch"))) == 3
    assert sum(map(len, calls("batch"))) == sum(len(record["actions"]) for record in alone)


@pytest.mark.slow
def test_an_instance_plays_batches_in_this_process(together, alone, calls):
    assert together(Feeler(seconds=0.05)) == alone
    assert max(map(len, calls("batch"))) > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mishap", "said", "loads"),
    [
        ("answer", "as an answer", 1),
        ("nonsense", "action must be one of", 1),
        ("reset", "in reset", 1),
        ("raise", "in act_batch", 3),
        ("crash", "exited with status 3", 3),
    ],
)
def test_a_mishap_fails_only_its_own_episode(together, alone, calls, mishap, said, loads):
    played = together(agent_args={"plan": {"1": mishap}, "seconds": 0.02})
    failed = played.pop(1)
    assert (failed["status"], said in failed["error"]) == ("agent_error", True)
    assert played == alone[:1] + alone[2:]
    assert len(calls("load")) == loads


@pytest.mark.slow
def test_a_hang_times_out_only_its_own_episode(together, alone):
    played = together(agent_args={"plan": {"1": "hang"}}, seconds_per_step=0.01)
    assert played.pop(1)["status"] == "timeout"
    assert played == alone[:1] + alone[2:]


@pytest.mark.slow
def test_a_killed_server_and_a_killed_evaluator_lose_nothing(alone, calls, tmp_path):
    folder = tmp_path / "run"
    command = ("eval", "--agent", FEELER, "--agent-arg", "seconds=0.2", *SAMPLE, "--limit", EPISODES)
    with running(*command, "--envs", 2, "--out", folder) as evaluator:
        wait_for(lambda: calls("batch"))
        children(evaluator, "objnav.serving.server")[0].kill()
        wait_for_records(evaluator, folder, 3)
        assert len(calls("load")) == 1
        started = evaluator.children(recursive=True)
        evaluator.kill()
    assert_all_end(started)
    assert len(records(folder)) < EPISODES
    with running(*command, "--envs", 2, "--workers", 2, "--out", folder) as evaluator:
        assert evaluator.wait(120) == 0, evaluator.stderr.read()
    assert results(folder) == alone


@pytest.mark.slow
@pytest.mark.parametrize("signals_all", [False, True])
def test_ctrl_c_ends_a_batch_that_hangs(calls, tmp_path, signals_all):
    agent = ("--agent", FEELER, "--agent-arg", "seconds=600")
    with running("eval", *agent, *SAMPLE, "--envs", 2, "--out", tmp_path / "run") as evaluator:
        wait_for(lambda: calls("batch"))
        started = evaluator.children(recursive=True)
        for process in [*started, evaluator] if signals_all else [evaluator]:  # as a scheduler does
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
        assert evaluator.wait(60) == 130
        said = evaluator.stderr.read()
    assert (said.splitlines()[-1], "Traceback" in said, "batch failed" in said) == (
        "Interrupted.",
        False,
        False,
    )
    assert_all_end(started)
    assert records(tmp_path / "run") == []


def test_too_few_answers_are_the_agents_error(play, tmp_path):
    class Mute(BatchAgent):
        def act_batch(self, observations):
            return []

    play(Mute(), limit=1)
    assert "one answer for each observation: 1, not 0" in records(tmp_path / "run")[0]["error"]


@pytest.mark.parametrize(
    ("agent", "arguments", "said"),
    [
        ("random", {"envs": 2}, "is for an objnav.BatchAgent"),
        (FEELER, {"envs": 0}, "--envs must be a whole number from 1"),
        (FEELER, {"envs": 2, "executor": "ray"}, "Leave out --executor"),
        (FEELER, {"envs": 2, "servers": ["127.0.0.1:1"]}, "needs as many servers, not 1"),
    ],
)
def test_what_cannot_be_batched_is_refused(agent, arguments, said, tmp_path):
    with pytest.raises(InputError, match=said):
        evaluate(agent, backend="embedded", out=tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()
