"""The MCP SDK's own client, against `objnav mcp` in a process of its own."""

import asyncio
import base64
import io
import os
import socket
import sys

import pytest
from PIL import Image

from objnav import Action, evaluate
from objnav.runs import load_run
from tests.support import run_objnav

mcp = pytest.importorskip("mcp", reason="needs the MCP SDK, and so Python 3.11")


def converse(conversation, *arguments):
    async def run():
        words = ["-m", "objnav", "mcp", *map(str, arguments)]
        server = mcp.StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
        async with mcp.Client(server, read_timeout_seconds=120) as client:
            await conversation(client)

    asyncio.run(run())


@pytest.mark.slow
def test_a_client_plays_an_episode_without_aids_and_the_run_verifies(tmp_path, shared_server):
    evaluate("oracle", servers=[shared_server()], limit=1, out=tmp_path / "oracle")
    (way,) = load_run(tmp_path / "oracle").episodes()

    async def play(client):
        assert {tool.name for tool in (await client.list_tools()).tools} == {
            "next_episode",
            "look",
            "step",
            "stop",
        }
        early = await client.call_tool("look")
        assert (early.is_error, "Call next_episode" in early.content[0].text) == (True, True)
        goal, _, picture = (await client.call_tool("next_episode")).content
        assert goal.text.startswith(f"Find: {way.object_category}\nCall stop within 0.1 m")
        assert Image.open(io.BytesIO(base64.b64decode(picture.data))).size == (640, 480)
        assert [part.type for part in (await client.call_tool("look", {"depth": True})).content] == [
            "text",
            "image",
        ] * 2
        for refused in (("next_episode",), ("step", {"action": "fly"}), ("ask_oracle",)):
            assert (await client.call_tool(*refused)).is_error
        steps = (
            client.call_tool("step", {"action": Action(action).name.lower()}) for action in way.actions[:-1]
        )
        await asyncio.gather(*steps)  # models send several calls at once
        assert (await client.call_tool("stop")).content[0].text == "The episode succeeded. 0 episodes left."
        assert "complete" in (await client.call_tool("next_episode")).content[0].text

    converse(play, "--out", tmp_path / "run", "--dataset", "sample", "--backend", "embedded", "--limit", 1)
    (record,) = load_run(tmp_path / "run").episodes()
    assert (record.actions, record.metrics, record.aids) == (way.actions, way.metrics, [])
    assert run_objnav("verify", tmp_path / "run", "--strict").returncode == 0


@pytest.mark.slow
def test_aids_are_offered_on_request_and_a_hang_up_loses_nothing_but_is_shown(tmp_path, shared_server):
    async def hang_up(client):
        assert (await client.call_tool("next_episode")).content[0].text.startswith("Follow this route: Walk")
        refused = await client.call_tool("step", {"action": "look_up"})
        assert (refused.is_error, "action must be one of" in refused.content[0].text) == (True, True)
        await client.call_tool("step", {"action": "left"})

    async def use_aids(client):
        for tool in ("next_episode", "look_around", "locate", "ask_oracle", "stop"):
            assert not (await client.call_tool(tool)).is_error

    aids = [word for aid in ("oracle", "panorama", "world_pose") for word in ("--aid", aid)]
    for conversation in (hang_up, use_aids):
        converse(conversation, "--out", tmp_path, "--server", shared_server("sample_vln"), *aids)
    (record,) = load_run(tmp_path).episodes()
    assert (record.episode_id, record.actions, record.aids) == ("1", [Action.STOP], aids[1::2])
    assert (record.attempts, record.first_attempt.status) == (2, "abandoned")


@pytest.mark.slow
def test_a_client_that_restarts_the_command_keeps_its_episodes_despite_overwrite(tmp_path, shared_server):
    evaluate("random", servers=[shared_server()], limit=1, out=tmp_path)
    answers = []

    async def play_one(client):
        await client.call_tool("next_episode")
        answers.append((await client.call_tool("stop")).content[0].text)

    for _ in range(3):
        converse(play_one, "--out", tmp_path, "--server", shared_server(), "--limit", 2, "--overwrite")
    assert ["1 episode left" in answers[0], "0 episodes left" in answers[1]] == [True, True]
    assert (load_run(tmp_path).name, len(load_run(tmp_path).header["launches"])) == ("mcp", 3)
    assert load_run(tmp_path).summary["complete"]


@pytest.mark.slow
def test_it_greets_a_client_before_the_simulator_answers_and_tells_it_of_a_failure(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:

        async def greet(client):
            assert len((await client.list_tools()).tools) == 4
            silent.close()
            failed = await client.call_tool("next_episode")
            assert (failed.is_error, "127.0.0.1" in failed.content[0].text) == (True, True)

        converse(greet, "--out", tmp_path, "--server", f"http://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.slow
def test_each_goal_is_announced_in_its_turn_with_its_photograph(tmp_path, shared_server):
    announced = []

    async def give_up_each(client):
        announced.append((await client.call_tool("next_episode")).content[:1])
        for _ in range(4):
            announced.append((await client.call_tool("stop")).content)
        assert "The episode failed" in (await client.call_tool("stop")).content[0].text

    converse(give_up_each, "--out", tmp_path, "--server", shared_server("sample_goat"), "--limit", 1)
    (record,) = load_run(tmp_path).episodes()
    assert record.actions == [6] * 5
    for number, (content, leg) in enumerate(zip(announced, record.legs), 1):
        assert content[0].text.startswith(f"Goal {number} of 5. Find")
        assert "subtask_stop" not in content[0].text
        assert (content[-1].type == "image") == (leg.kind == "image")
