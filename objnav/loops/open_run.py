"""A run folder for a loop of the user's own."""

from __future__ import annotations

import bdb
import contextlib
import logging
import os
import time
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from objnav.agents.interface import Briefing, Decision
from objnav.agents.observation import Observation
from objnav.agents.pilot import Pilot
from objnav.agents.player import AgentLog
from objnav.backends.navmeshes import keep_served
from objnav.client import Client, Step
from objnav.client.onlookers import reporting_aids
from objnav.episodes import EpisodeKey, absolute
from objnav.errors import DataError, EpisodeOverError, InputError, ServerError
from objnav.evaluation.agent.host import report_of
from objnav.evaluation.attempt import briefing, play_in, played_episode
from objnav.evaluation.opening import rules_for, served_header, with_data_of
from objnav.evaluation.servers import LeasedServer
from objnav.hosting import ServerOptions
from objnav.loops.method import LoopMethod
from objnav.record import UNFINISHED, Status
from objnav.runs import Summary, episode_seed, planned
from objnav.runs.opening import Overwrite, RunSpec, lock_folder, open_for_writing
from objnav.runs.reader import run_in
from objnav.runs.selection.choice import Choice, Names
from objnav.tasks import Metrics, Task

log = logging.getLogger(__name__)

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
    overwrite: bool | Overwrite = False,
) -> OpenRun:
    """Start the run in `out`, or continue it. Iterating gives each episode that has no record yet.

    `name` and `settings` say what plays. A run continues only with the same name and settings, the same files
    named in the settings, and the same modules of yours. `server` is a running server's URL. The other
    arguments are those of `evaluate`.
    """
    folder, chosen = absolute(os.fspath(out)), (episodes, episodes_file, failed_in, scenes, categories)
    choice = Choice.checked(seed, subset, limit, shard, *chosen)
    rules = rules_for(folder, choice, overwrite=bool(overwrite))
    data = {"dataset": dataset, "split": split, "data_root": data_root, "ground_truth": ground_truth}
    options = ServerOptions.of(overrides, preset, **data, backend=backend, gpu=gpu, task=task, rules=rules)
    options = options if server else with_data_of(choice.failed_in, options)
    if server and (gpu is not None or ground_truth):
        raise InputError("A running server has its own GPU and ground truth. Give those to `objnav serve`.")
    leased = LeasedServer(options, server, folder, _SERVER_SECONDS, retries=0, token=token)
    return OpenRun(
        folder,
        leased,
        options,
        choice,
        LoopMethod(name, settings or {}),
        depth_units=depth_units,
        retry_errors=retry_errors,
        overwrite=Overwrite.of(overwrite),
    )


class OpenEpisode:
    """An episode in progress. It has the fields of `Briefing` too."""

    def __init__(self, run: OpenRun, briefing: Briefing) -> None:
        vars(self).update(vars(briefing))
        self.briefing, self.notes = briefing, briefing.notes
        self.metrics: Metrics | None = None  # once it is done
        self._run, self._started = run, time.monotonic()
        self.key = EpisodeKey(briefing.scene, briefing.episode_id)
        self._agent_log = AgentLog(notebook=self.notes._book, on_aid=lambda aid: run._note_aid(self.key, aid))
        self._pilot = Pilot(run._driver, briefing, self._agent_log)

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


class OpenRun:
    """An episode that is left for the next one scores 0. One that an exception ends is played again."""

    def __init__(
        self,
        folder: Path,
        server: LeasedServer,
        options: ServerOptions,
        choice: Choice,
        method: LoopMethod,
        *,
        depth_units: str | None,
        retry_errors: bool,
        overwrite: Overwrite | None,
    ) -> None:
        self.folder = folder
        self.current: OpenEpisode | None = None
        self._server, self._method, self._seed = server, method, choice.seed
        self._unplayable: set[EpisodeKey] = set()  # because of a fault in their data
        with contextlib.ExitStack() as resources:
            resources.enter_context(lock_folder(folder))
            resources.callback(server.close)
            self._driver = server.connect()  # it holds the lease
            self._driver.depth_units = depth_units
            earlier = None if overwrite else run_in(folder)
            header, self._listings = served_header(
                server.provenance,
                server.episodes(choice.needs_starts),
                options.task,
                choice,
                method.identity(earlier.header["agent"]["name"] if earlier else None),
                method.launch(options.absolute_root),
            )
            self._task, self._planned = Task.from_json(header["task"]), planned(header["selection"])
            spec = RunSpec(
                header,
                overwrite=overwrite,
                retry_errors=retry_errors,
                files=method.files,
                module_digests=method.modules.including,
                scene_hashes=server.scene_hashes,
            )
            self._writer = open_for_writing(folder, spec)
            resources.callback(self._writer.finish)
            # The user's client can watch, as any other can, and what it reads is recorded as an aid.
            url = self._driver.url
            self.client = resources.enter_context(Client(url, token=server.token, depth_units=depth_units))
            resources.enter_context(reporting_aids(url, self._note_aid))
            self._resources = resources.pop_all()

    def __enter__(self) -> OpenRun:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.close(error)

    def __iter__(self) -> Iterator[OpenEpisode]:
        for key in self.remaining:
            yield self.begin(key)
        self.give_up()

    @property
    def remaining(self) -> list[EpisodeKey]:
        """The episodes that are neither recorded nor in progress, and whose data has not failed."""
        taken = self._writer.done | self._unplayable
        if self.current:
            taken.add(self.current.key)
        return [key for key in self._planned if key not in taken]

    @property
    def summary(self) -> Summary:
        """Of the records so far, as in summary.json."""
        return self._writer.tally.summary()

    def begin(self, key: Sequence[str | int] | None = None) -> OpenEpisode:
        """Start the next episode, or the remaining one with this (scene, episode_id)."""
        remaining = self.remaining
        chosen = EpisodeKey(*map(str, key)) if key else next(iter(remaining), None)
        if chosen is None or chosen not in remaining:
            lack = f"{chosen} is not" if chosen else "No episode is"
            raise InputError(f"{lack} left to play in {self.folder}. To play one again, start another run.")
        self.give_up()
        try:
            self._driver.select(chosen)
        except DataError:
            self._unplayable.add(chosen)
            raise
        self._writer.begin_attempt(chosen)
        seed = episode_seed(self._seed, chosen)
        self.current = OpenEpisode(self, briefing(self._listings[chosen], self._task, seed))
        return self.current

    def give_up(self) -> None:
        """Score the episode in progress 0."""
        if self.current:
            self._record("abandoned" if self.current.observation.step_count else "skipped")

    def postpone(self, status: Status) -> None:
        """Leave the episode in progress for the next command. `status` says why this attempt ended."""
        episode, self.current = self.current, None
        if episode is None:
            return
        # Before its first step the agent has learned nothing that a second attempt could use.
        has_acted = episode.observation.step_count > 0
        self._writer.end_attempt(episode.key, status if has_acted else "interrupted")

    def close(self, error: BaseException | None = None) -> None:
        """Finish the run folder, and stop the server. `error` is the exception that ended the loop."""
        with self._resources:
            if error is None and self.current and self.current.observation.step_count:
                self.give_up()
            self.postpone(_status_after(error))

    def _note_aid(self, key: EpisodeKey, aid: str) -> None:
        if key in self._planned and key not in self._writer.done:
            self._writer.note_aid(key, aid)

    def _record(self, status: Status) -> None:
        episode, self.current = self.current, None
        assert episode, "only the episode in progress is recorded"
        try:
            play = play_in(self._driver.record())
        except DataError as error:
            log.warning("%s is not scored, so the run stays partial. %s", episode.key, error)
            self._writer.end_attempt(episode.key, "infrastructure_error")
            self._unplayable.add(episode.key)
            return
        report = report_of(status, UNFINISHED.get(status), episode._agent_log, self._method.redactor)
        seconds = time.monotonic() - episode._started
        played = played_episode(episode.briefing, report, play, self._server.provenance, seconds)
        if self._server.is_remote and (navmesh := self._server.new_navmesh(play.navmesh_sha256)):
            keep_served(navmesh)
        self._writer.add(
            played.record, played.host, digests=self._method.modules.update(), notes=played.notes
        )
        if len(self._writer.done) == len(self._planned):
            self._writer.finish()


def _status_after(error: BaseException | None) -> Status:
    """Whether the agent is to blame for the end of its attempt."""
    if not isinstance(error, Exception) or isinstance(error, bdb.BdbQuit):  # Ctrl-C, sys.exit or a debugger
        return "interrupted"
    return "infrastructure_error" if isinstance(error, (ServerError, DataError)) else "agent_error"
