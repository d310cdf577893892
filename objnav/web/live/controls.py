"""What the page can do: choose an episode, drive it, or have an agent play it."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from typing import Any, Callable, Iterator, Mapping

from objnav.agents.graphs.player import PROBE, GraphPlayer
from objnav.agents.player import AgentLog
from objnav.core.errors import ConflictError, unknown_name
from objnav.serving.client import Client
from objnav.web.live.own_agent import OwnAgent, PausableClient
from objnav.web.live.playback import Playback

COMMANDS = ("load", "select", "reset", "step", "play", "pause", "stop")
_ORACLE_STEP_SECONDS = 0.15  # slow enough to follow by eye
_OWN = "own"

Body = Mapping[str, Any]
WayToPlay = Callable[[PausableClient, Playback], object]


class Controls:
    """The page's controls.

    They take no lease, so an evaluator can always take over, and the server then refuses them.
    """

    def __init__(self, server_url: str, model: str | None, own_agent: OwnAgent | None) -> None:
        self._url, self._model, self._own_agent = server_url, model, own_agent
        self._lock = threading.Lock()
        self.run: Playback | None = None

    def load(self, body: Body) -> None:
        with self._idle_server() as client:
            client.configure(body.get("dataset"), body.get("split"))
            self.run = None

    def select(self, body: Body) -> None:
        with self._idle_server() as client:
            client.request("POST", "/episode", {"index": body.get("index")})
            self.run = None

    def reset(self, _body: Body) -> None:
        with self._idle_server() as client:
            _start_again(client)
            self.run = None

    def step(self, body: Body) -> None:
        with self._idle_server() as client:
            if client.status()["done"]:
                raise ConflictError("The episode is over. Press Reset, or choose another.")
            client.call("step_discrete", {"action": body.get("action")})

    def play(self, body: Body) -> None:
        """Resume after a pause, or otherwise play the episode from its start."""
        if self.run and self.run.is_active:
            self.run.turn_to("running")
            return
        agent = body.get("agent")
        play = self._way_to_play(agent)
        with self._idle_server() as client:
            run = self.run = Playback(str(agent), _start_again(client))
        # That client is tied to the episode that it loaded, so a late step cannot land in another.
        run.start(functools.partial(_play, play, client))

    def pause(self, _body: Body) -> None:
        if self.run:
            self.run.turn_to("paused")

    def stop(self, _body: Body) -> None:
        if self.run:
            self.run.turn_to("stopped")

    def _way_to_play(self, agent: object) -> WayToPlay:
        if agent == "oracle":
            return _play_oracle
        if agent == PROBE:
            graph = GraphPlayer(PROBE, self._model)
            return lambda client, run: graph.run(client, client.task(), AgentLog(), run)
        if agent == _OWN and self._own_agent:
            return self._own_agent.play
        raise unknown_name("agent", agent, ["oracle", PROBE, _OWN] if self._own_agent else ["oracle", PROBE])

    @contextlib.contextmanager
    def _idle_server(self) -> Iterator[PausableClient]:
        with self._lock, PausableClient(self._url) as client:
            if self.run and self.run.is_active:
                raise ConflictError("An agent is playing. Press Stop first.")
            yield client


def _start_again(client: Client) -> str:
    return client.select(client.status()["episode_index"])["placement"]


def _play(play: WayToPlay, client: PausableClient, run: Playback) -> None:
    with client:
        play(client, run)


def _play_oracle(client: Client, run: Playback) -> None:
    while True:
        run.before_node()
        action = client.oracle_action()
        run.before_node()  # planning can take a moment
        if client.step(action).done:
            return
        time.sleep(_ORACLE_STEP_SECONDS)
