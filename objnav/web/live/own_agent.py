"""The user's own agent, played from the page."""

from __future__ import annotations

import threading
from typing import Any, Callable

from objnav.agents.briefing import make_briefing
from objnav.agents.graphs.player import GraphPlayer
from objnav.agents.player import AgentLog, AgentRequest
from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.errors import ObjnavError
from objnav.running.agent_process.host import AgentHost
from objnav.running.agent_process.spec import AgentSpec
from objnav.runs import episode_seed
from objnav.serving.client import Client
from objnav.web.live.playback import Playback


class PausableClient(Client):
    """A client that checks for a pause or a stop before each call, so that the page can control any agent."""

    before_call: Callable[[], None] | None = None

    def _run(self, *calls: Any) -> list[dict[str, Any]]:
        if self.before_call:
            self.before_call()
        return super()._run(*calls)


class OwnAgent:
    def __init__(self, request: AgentRequest, seed: int) -> None:
        self._host, self._seed = AgentHost(), seed
        self.name = self._host.load(AgentSpec.of(request, in_process=True), 0)["name"]
        self._playing = threading.Lock()  # one that was stopped may still be thinking

    def close(self) -> None:
        self._host.close()

    def play(self, client: PausableClient, run: Playback) -> None:
        player, task = self._host.player, client.task()
        listing = client.episodes()[client.status()["episode_index"]]
        seed = episode_seed(self._seed, EpisodeKey(listing["scene"], listing["episode_id"]))
        episode, told = make_briefing(listing, task, seed), 0
        notebook = episode.notebook

        def tell_and_wait() -> None:
            nonlocal told
            first, told = told, notebook.made
            for note in notebook.since(first) if told > first else ():
                run.on_note(note if note["kind"] == "image" else self._host.redactor().hide(note))
            run.before_node()

        def play(agent_log: AgentLog) -> None:
            if isinstance(player, GraphPlayer):
                player.run(client, task, agent_log, run)
            else:
                client.before_call = tell_and_wait
                player.play(client, episode, agent_log)

        with self._playing:
            report = self._host.play_and_report(episode, play)
        tell_and_wait()
        if report.error:
            raise ObjnavError(report.error)
