"""A user's agent in its own container, scored on four workers."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from objnav import Client
from objnav.runs.reader import load_run
from tests.containers.helpers import HOST_USER, TAG, identity_of, owners, wait_for

pytestmark = pytest.mark.containers

# The servers' images lack tabulate, and their Python cannot parse `match`.
AGENT = """
import os, time
from pathlib import Path

import tabulate
from objnav import Action, Agent


class MyAgent(Agent):
    def reset(self, episode):
        table = tabulate.tabulate([[os.environ["MY_SETTING"]]], tablefmt="plain")
        (Path.home() / f".cache/{os.getpid()}").write_text(table)

    def act(self, observation):
        time.sleep(0.05)
        match observation.step_count, observation.collided:
            case 20, _:
                return Action.STOP
            case _, True:
                return Action.LEFT
        return Action.FORWARD
"""


@pytest.fixture(scope="module")
def stack(clone):
    with clone(OBJNAV_WORKERS=4, OBJNAV_AGENT="mine", OBJNAV_TOKEN="$ecret") as stack:
        folder = shutil.copytree(stack.folder / "agents/template", stack.folder / "agents/mine")
        (folder / "agent.py").write_text(AGENT)
        (folder / "requirements.txt").write_text("tabulate==0.9.0\n")
        (folder / ".env").write_text("MY_SETTING=mine\n")
        stack.hand_over()
        stack.compose("run", "--rm", "agent")
        yield stack


def results(folder):
    records = map(json.loads, (folder / "episodes.jsonl").read_text().splitlines())
    return {(each["scene"], each["episode_id"]): (each["actions"], each["metrics"]) for each in records}


def listed(stack):
    return stack.run("scripts/images/workers", "list").stdout.split()[1::2]


def test_one_command_scores_the_agent_on_every_worker(stack):
    summary = json.loads((stack.folder / "runs/mine/summary.json").read_bytes())
    assert (summary["episodes"], summary["errors"]) == (30, 0)
    assert len(stack.replicas("objnav")) == 4
    assert [file.read_text() for file in (stack.folder / "weights").iterdir()] == ["mine"] * 4
    assert owners(stack.folder / "runs") == owners(stack.folder / "weights") == {HOST_USER}


def test_the_run_names_the_agent_s_image_and_packages(stack):
    (launch,) = load_run(stack.folder / "runs/mine").header["launches"]
    assert launch["image"] == identity_of(f"objnav/agent:{TAG}-mine")
    assert launch["packages"]["tabulate"] == "0.9.0"


def test_the_template_runs_as_it_is_and_leaves_the_workers_alone(stack):
    before = {worker.id for worker in stack.replicas("objnav")}
    done = stack.compose("run", "--rm", "agent", OBJNAV_AGENT="template", OBJNAV_AGENT_ARGS="--limit 2")
    assert "Report: runs/template/report.html\n" in done.stdout
    assert len(results(stack.folder / "runs/template")) == 2
    assert {worker.id for worker in stack.replicas("objnav")} == before


def test_frames_reach_another_container_through_shared_memory(stack):
    script = (
        "import objnav; client = objnav.Client('http://objnav:8000'); client.select(0); client.observe();"
        "print(open('/proc/self/maps').read())"
    )
    assert "memfd:objnav-frames" in stack.compose("run", "--rm", "agent", "python", "-c", script).stdout


def test_the_host_reaches_every_worker_with_the_token(stack):
    urls = listed(stack)
    for index, url in enumerate(urls):
        assert requests.get(f"{url}/manifest", timeout=30).status_code == 401
        with Client(url, token="$ecret") as client:
            client.select(index)
    for index, url in enumerate(urls):
        with Client(url, token="$ecret") as client:
            assert client.status()["episode_index"] == index
    assert len(urls) == 4


def test_a_worker_that_is_killed_for_good_costs_seconds_and_no_result(stack):
    records = stack.folder / "runs/killed/episodes.jsonl"

    def recorded():
        return records.read_text().count("\n") if records.exists() else 0

    worker = stack.replicas("objnav")[0]
    with ThreadPoolExecutor() as pool:
        scoring = pool.submit(stack.compose, "run", "--rm", "agent", OBJNAV_AGENT_ARGS="--out killed")
        wait_for(lambda: recorded() >= 22 or scoring.done())
        assert not scoring.done(), scoring.result().stderr
        worker.kill()
        killed = time.monotonic()
        wait_for(lambda: recorded() == 30 or scoring.done())
        to_last_record = time.monotonic() - killed
        scoring.result()
    print(f"The last episode was recorded {to_last_record:.1f} s after the kill.")
    # Neither the episode nor the run's end waits out the 300 s after which a server counts as hung.
    assert to_last_record < 15
    assert time.monotonic() - killed < 60
    assert results(records.parent) == results(stack.folder / "runs/mine")
    assert len(listed(stack)) == 3


def test_a_run_starts_on_the_workers_that_answer(stack):
    """Last, since it leaves one worker dead and another frozen."""
    frozen = next(worker for worker in stack.replicas("objnav") if worker.status == "running")
    frozen.pause()
    try:
        stack.compose(
            "run", "--rm", "--no-deps", "evaluator", OBJNAV_EVAL_ARGS="--agent oracle --limit 4 --out few"
        )
    finally:
        frozen.unpause()
    assert len(results(stack.folder / "runs/few")) == 4
