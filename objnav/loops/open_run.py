"""A run folder for a loop of the user's own."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

import msgspec

from objnav.agents.interface import Briefing, Decision
from objnav.agents.observation import Observation
from objnav.agents.pilot import Pilot
from objnav.agents.player import AgentLog
from objnav.backends.navmeshes import keep_served
from objnav.client import Step
from objnav.episodes import EpisodeKey, absolute
from objnav.errors import EpisodeOverError, InputError
from objnav.evaluation.agent.host import report_of
from objnav.evaluation.agent.spec import plain_json
from objnav.evaluation.attempt import attempt_of, briefing
from objnav.evaluation.opening import rules_for, run_in, served_header, with_data_of
from objnav.evaluation.resume import continued
from objnav.evaluation.servers import LeasedServer
from objnav.hosting import ServerOptions
from objnav.record import UNFINISHED, Play, Status
from objnav.runs import AgentIdentity, Redactor, Summary, episode_seed, planned
from objnav.runs.digests import setting_digests
from objnav.runs.header import command_line, new_launch, note_script
from objnav.runs.selection.choice import Choice, Names
from objnav.runs.writer import RunWriter, claimed, remove_run
from objnav.tasks import Metrics, Task

_SERVER_SECONDS = 300


def open_run(
    out: str | os.PathLike[str],
    dataset: str | os.PathLike[str] | None = None,
    split: str | None = None,
    data_root: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    depth_units: str | None = None,
    server: str | None = None,
    token: str | None = None,
    backend: str = "auto",
    gpu: int | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    preset: str | None = None,
    task: str | None = None,
    ground_truth: str | os.PathLike[str] | None = None,
    seed: int = 0,
    subset: int | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    episodes: Names = (),
    episodes_file: str | os.PathLike[str] | None = None,
    failed_in: str | os.PathLike[str] | None = None,
    scenes: Sequence[str] = (),
    categories: Sequence[str] = (),
    retry_errors: bool = False,
    overwrite: bool = False,
) -> OpenRun:
    """Start the run in `out`, or continue it. Iterating gives each episode that has no record yet.

    `name` and `settings` say what plays, and a run goes on only with the same. `server` is a running one's
    URL. The other arguments are those of `evaluate`.
    """
    folder, chosen = absolute(os.fspath(out)), (episodes, episodes_file, failed_in, scenes, categories)
    choice = Choice.checked(seed, subset, limit, shard, *chosen)
    rules = rules_for(folder, choice, overwrite=overwrite)
    data = {"dataset": dataset, "split": split, "data_root": data_root, "ground_truth": ground_truth}
    options = ServerOptions.of(overrides, preset, **data, backend=backend, gpu=gpu, task=task, rules=rules)
    options = options if server else with_data_of(choice.failed_in, options)
    if server and (gpu is not None or ground_truth):
        raise InputError("A running server has its own GPU and ground truth. Give those to `objnav serve`.")
    leased = LeasedServer(options, server, folder, _SERVER_SECONDS, retries=0, token=token)
    plain = plain_json(dict(settings or {}))
    run = OpenRun(
        folder, leased, options, choice, name, plain, retry_errors=retry_errors, overwrite=overwrite
    )
    run.client.depth_units = depth_units
    return run


class OpenEpisode:
    """An episode in progress. It has the fields of `Briefing` too."""

    def __init__(self, run: OpenRun, briefing: Briefing) -> None:
        vars(self).update(vars(briefing))
        self.briefing, self.notes = briefing, briefing.notes
        self.metrics: Metrics | None = None  # once it is done
        self._run, self._started = run, time.monotonic()
        self._agent_log = AgentLog(notebook=self.notes._book)
        self._pilot = Pilot(run.client, briefing, self._agent_log)

    @property
    def observation(self) -> Observation:
        return self._pilot.observation

    @property
    def done(self) -> bool:
        return self._pilot.done

    def step(self, decision: Decision) -> Observation:
        """Takes whatever an agent's `act` may answer. The last step writes the episode's record."""
        self._take(decision)
        return self.observation

    def _take(self, decision: Decision, *, observe: bool = False) -> Step:
        if self._run.current is not self:
            raise EpisodeOverError("This episode is over. Step only the run's latest, until it is `done`.")
        step = self._pilot.carry_out(decision, observe=observe)
        if step.done:
            self.metrics = step.metrics
            self._run._record("ok")
        return step


class OpenRun(contextlib.ExitStack):
    """An episode that is left for the next one scores 0. One that an exception ends is played again."""

    current: OpenEpisode | None = None

    def __init__(
        self,
        folder: Path,
        server: LeasedServer,
        options: ServerOptions,
        choice: Choice,
        name: str | None,
        settings: dict[str, Any],
        retry_errors: bool,
        overwrite: bool,
    ) -> None:
        super().__init__()
        self._is_remote, self._redactor = server.is_remote, lambda: Redactor(settings)
        with contextlib.ExitStack() as stack:
            stack.enter_context(claimed(folder))
            stack.callback(server.close)
            self.folder, self.client, self._server, self._seed = folder, server.connect(), server, choice.seed
            found = run_in(folder)
            earlier = found.header if found and not overwrite else None
            script = Path(file) if (file := getattr(sys.modules["__main__"], "__file__", None)) else None
            name = name or (earlier["agent"]["name"] if earlier else script.stem if script else "loop")
            launch = new_launch(Redactor(settings).command(command_line()), options.absolute_root, None)
            note_script(launch, script)
            header, self._listings = served_header(
                server.provenance,
                server.episodes(choice.needs_starts),
                options.task,
                choice,
                _identity(name, settings),
                launch,
            )
            if earlier:
                header = continued(folder, earlier, header, lambda _names: {}, server.scene_hashes)
            elif found:
                remove_run(found)
            self._task, self._planned = Task.from_json(header["task"]), planned(header["selection"])
            self._writer = RunWriter(folder, header, retry_errors=retry_errors)
            stack.callback(self._writer.finish)
            self.push(stack.pop_all())
        self.push(self._leave)

    def __iter__(self) -> Iterator[OpenEpisode]:
        for key in self.remaining:
            yield self.begin(key)
        self.give_up()

    @property
    def remaining(self) -> list[EpisodeKey]:
        """The episodes that are neither recorded nor in progress."""
        playing = self.current and (self.current.briefing.scene, self.current.briefing.episode_id)
        return [key for key in self._planned if key not in self._writer.done and key != playing]

    @property
    def summary(self) -> Summary:
        """Of the records so far, as in summary.json."""
        return self._writer.tally.summary()

    def begin(self, key: Sequence[str] | None = None) -> OpenEpisode:
        """Start the next episode, or the remaining one with this (scene, episode_id)."""
        remaining = self.remaining
        chosen = EpisodeKey(*key) if key else next(iter(remaining), None)
        if chosen is None or chosen not in remaining:
            lack = f"{chosen} is not" if chosen else "No episode is"
            raise InputError(f"{lack} left to play in {self.folder}. To play one again, start another run.")
        self.give_up()
        self.client.select(chosen)
        seed = episode_seed(self._seed, chosen)
        self.current = OpenEpisode(self, briefing(self._listings[chosen], self._task, seed))
        return self.current

    def _leave(self, kind: object, *_: object) -> None:
        if kind is None and self.current and self.current.observation.step_count:
            self.give_up()
        self.current = None

    def give_up(self) -> None:
        """Score the episode in progress 0."""
        if self.current:
            self._record("abandoned" if self.current.observation.step_count else "skipped")

    def _record(self, status: Status) -> None:
        episode, self.current = self.current, None
        assert episode, "only the episode in progress is recorded"
        play = msgspec.convert(self.client.record(), Play)
        report = report_of(status, UNFINISHED.get(status), episode._agent_log, self._redactor)
        seconds = time.monotonic() - episode._started
        attempt = attempt_of(episode.briefing, report, play, self._server.provenance, 1, seconds)
        if self._is_remote and (navmesh := self._server.new_navmesh(play.navmesh_sha256)):
            keep_served(navmesh)
        self._writer.add(attempt.record, [], attempt.host, {}, attempt.notes)
        if len(self._writer.done) == len(self._planned):
            self._writer.finish()


def _identity(name: str, settings: dict[str, Any]) -> AgentIdentity:
    identity = AgentIdentity(name=name, kind="loop", details={}, settings=Redactor(settings).settings())
    identity["digests"] = setting_digests(identity, settings)
    return identity
