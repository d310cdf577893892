"""Workers' servers: started or given, leased, lost and brought back."""

import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from objnav import Client, LocalServer, evaluate
from objnav.analysis.verification.verify import verify
from objnav.core.errors import ConflictError, DataError, InputError, ServerError
from objnav.core.storage import file_sha256
from objnav.running.evaluation import pool
from objnav.running.servers import replicas
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import (
    AGENTS,
    SAMPLE,
    SCRIPTED,
    as_flags,
    assert_all_end,
    children,
    editing,
    records,
    results,
    running,
    scripted,
    statuses,
    wait_for,
)
from tests.support import SAMPLE_INDEX, copy_sample, run_objnav

pytestmark = pytest.mark.slow


def test_three_workers_give_what_one_gives(random_run, tmp_path):
    before = set(psutil.Process().children())
    evaluate("random", "sample", backend="embedded", workers=3, seed=7, out=tmp_path)
    assert results(tmp_path) == results(random_run)
    assert set(psutil.Process().children()) <= before


def test_a_second_evaluator_cannot_disturb_the_first(play, shared_server, tmp_path):
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(play, SCRIPTED, agent_args=scripted(tmp_path, {"0": "wait"}), limit=1)
        try:
            wait_for((tmp_path / "waiting").exists)
            with pytest.raises(ConflictError, match="leased to objnav eval of run"):
                play("random", out=tmp_path / "second")
        finally:
            (tmp_path / "go").touch()
    assert first.result()["errors"] == 0
    assert not Client(shared_server()).request("GET", "/lease")["held"]


def test_servers_must_agree(play, shared_server):
    with pytest.raises(InputError, match=r"(?s)do not serve the same thing.*task\.name"):
        play("random", servers=[shared_server(), shared_server("sample_vln")])


@pytest.mark.parametrize(
    ("fault", "retries", "expected"), [("suspend", 1, "ok"), ("kill", 0, "infrastructure_error")]
)
def test_a_hung_or_dead_server_is_restarted(tmp_path, fault, retries, expected):
    settings = ("--agent-arg", 'plan={"0": "wait"}', "--agent-arg", f"notes={tmp_path}", "--limit", 2)
    limits = ("--retries", retries, "--server-timeout", 5)
    with running(
        "eval", "--agent", SCRIPTED, *SAMPLE, *settings, *limits, "--out", tmp_path / "run"
    ) as evaluator:
        wait_for((tmp_path / "waiting").exists)
        (server,) = children(evaluator, "objnav.serving.server")
        getattr(server, fault)()
        (tmp_path / "go").touch()
        said = evaluator.stderr.read()
        assert (evaluator.wait(120), "The server was killed" in said) == (0, fault == "kill"), said
    assert_all_end([server])
    assert statuses(tmp_path / "run") == [expected, "ok"]
    assert records(tmp_path / "run")[0]["attempts"] == retries + 1
    assert verify(load_run(tmp_path / "run")).passed


def test_an_idle_worker_takes_the_episode_of_one_that_died(play, shared_server, random_run, tmp_path):
    gate, folder = tmp_path / "gate", tmp_path / "run"
    with LocalServer("sample", backend="embedded") as doomed, ThreadPoolExecutor(1) as thread:
        shutil.copytree(random_run, folder, ignore=shutil.ignore_patterns("attempts.jsonl"))
        with editing(folder / "episodes.jsonl") as lines:
            del lines[-1]
        with editing(folder / "run.json") as header:
            details = {"module": "agents", "class": "Gated", "sha256": file_sha256(AGENTS)}
            header["agent"].update(name="Gated", kind="class", details=details, settings={"gate": str(gate)})
        # The last server named gets the one episode that is left. Waiting for it would take an hour.
        arguments = {"servers": [shared_server(), doomed.url], "seed": 7, "server_timeout": 3600}
        run = thread.submit(play, f"{AGENTS}:Gated", agent_args={"gate": str(gate)}, **arguments)
        try:
            wait_for(lambda: run.done() or Client(doomed.url).status()["episode_index"] == 29)
            doomed.process.kill()
        finally:
            gate.touch()
        assert run.result()["errors"] == 0
    assert results(folder) == results(random_run)
    assert records(folder)[-1]["attempts"] == 2


def test_a_run_starts_on_the_servers_that_answer(play, shared_server, monkeypatch, caplog):
    monkeypatch.setattr(pool, "_STRAGGLER_SECONDS", 0.5)
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        absent = [f"http://127.0.0.1:{each.getsockname()[1]}" for each in (closed, mute)]
        assert play("random", servers=[*absent, shared_server()], limit=3, server_timeout=3600)["errors"] == 0
    assert f"No answer from {absent[0]}" in caplog.text


def test_sigterm_does_not_wait_for_a_hung_server(tmp_path):
    settings = as_flags(scripted(tmp_path, {"0": "wait"}))
    with LocalServer("sample", backend="embedded") as server:
        command = ("eval", "--agent", SCRIPTED, *settings, "--server", server.url, "--server-timeout", 3600)
        with running(*command, "--out", tmp_path / "run") as evaluator:
            wait_for((tmp_path / "waiting").exists)
            server.process.send_signal(signal.SIGSTOP)
            (tmp_path / "go").touch()
            evaluator.terminate()
            assert evaluator.wait(15) == 130
        server.process.kill()
    assert records(tmp_path / "run") == []


def test_a_url_where_nothing_answers_is_told_at_once(play):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ServerError, match="No answer from"):
            play("random", servers=[f"127.0.0.1:{unheard.getsockname()[1]}"])


def test_a_name_with_several_addresses_is_several_servers(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname_ex", lambda name: (name, [], ["127.0.0.3", "127.0.0.2"]))
    assert replicas(["objnav:8000"]) == ["http://127.0.0.2:8000", "http://127.0.0.3:8000"]
    assert replicas(["https://objnav"]) == ["https://objnav"]


def test_overrides_reach_a_given_server_and_mark_the_run(tmp_path):
    with LocalServer("sample", backend="embedded") as server:
        done = run_objnav(
            "eval", "--agent", "oracle", "--server", server.url, "--max-steps", 3, "--out", tmp_path
        )
    assert done.returncode == 0, done.stderr
    assert "non-standard" in done.stdout
    assert load_run(tmp_path).stored_summary()["deviations"] == {"max_steps": 3}
    assert max(len(record["actions"]) for record in records(tmp_path)) == 3
    assert "non-standard: max_steps=3" in run_objnav("verify", tmp_path).stdout


def test_a_missing_scene_leaves_a_partial_run_that_continues(tmp_path):
    root = copy_sample(tmp_path / "data")
    scene = root / "scene_datasets/reference/scan/scan.glb"
    scene.rename(tmp_path / "aside")
    with LocalServer(root / SAMPLE_INDEX, backend="embedded") as server:
        with pytest.raises(DataError, match=r"scan\.glb"):
            evaluate(SCRIPTED, servers=[server.url], out=tmp_path / "run")
        assert load_run(tmp_path / "run").stored_summary()["labels"] == ["partial: 20 of 30 episodes"]
        (tmp_path / "aside").rename(scene)
        assert evaluate(SCRIPTED, servers=[server.url], out=tmp_path / "run")["complete"]
