"""A run folder for a loop of the user's own."""

from __future__ import annotations

import bdb
import contextlib
import logging
import os
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from objnav.agents.briefing import Briefing, make_briefing
from objnav.agents.driver import EpisodeDriver
from objnav.agents.interface import Decision
from objnav.agents.observation import Observation
from objnav.agents.player import AgentLog
from objnav.benchmarks.episodes import EpisodeKey, absolute
from objnav.benchmarks.tasks import Metrics, Task
from objnav.benchmarks.tasks.goals import goals_in
from objnav.core.errors import DataError, EpisodeOverError, InputError, ServerError
from objnav.running.agent_process.host import report_of
from objnav.running.attempt import make_played_episode, trajectory_in
from objnav.running.loops.method import LoopMethod
from objnav.running.opening import legacy_of, make_header, with_data_of
from objnav.running.servers import LeasedServer
from objnav.runs import Summary, episode_seed, planned_keys
from objnav.runs.opening import Overwrite, RunSpec, lock_folder, open_for_writing
from objnav.runs.reader import run_in
from objnav.runs.record import UNFINISHED, Status
from objnav.runs.selection.choice import EpisodeChoice, Names
from objnav.serving.client import Client, Step
from objnav.serving.client.onlookers import reporting_aids
from objnav.serving.plan import ServerOptions
from objnav.sim.scenes.navmeshes import keep_served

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
    """Start or continue a run whose loop you control. Use the result in a `with` block.

    A run continues only with the same name and settings, the same files named in the settings, and the same
    modules of yours.

    Args:
        out: The run folder.
        dataset: A corpus's name, or the path of a split's index file.
        split: The split. By default, the corpus's first staged split.
        data_root: Habitat's data folder. By default, `$OBJNAV_DATA` or `./data`.
        name: The method's name in tables.
        settings: The method's own settings, which the run records.
        depth_units: "metres" or "normalized". By default, the task's.
        server: The URL of a running server. By default, a server is started.
        token: That server's token. By default, `$OBJNAV_TOKEN`.
        backend: "habitat", "embedded" or "auto".
        gpu: The number of the GPU that habitat renders on, or "cpu".
        overrides: Task settings to change, such as `max_steps`. They make the score non-standard.
        preset: The name of a published method's settings.
        task: The task of your own episode file.
        ground_truth: The file of ground-truth paths for nDTW, for your own VLN-CE episodes.
        seed: The run's seed, which decides each episode's seed and the subset.
        subset: Play this many episodes, drawn in proportion from each scene.
        limit: Play only this many episodes, from the first.
        shard: Play only part I of N, given as (I, N).
        episodes: Play only these episodes, each given as "SCENE/ID" or as a pair.
        episodes_file: Play only the episodes that this file lists.
        failed_in: Play only the episodes that failed in this run.
        scenes: Play only the episodes in these scenes.
        categories: Play only the episodes with these goals.
        retry_errors: Play the episodes that are recorded as errors again.
        overwrite: Remove the run in `out`, and start again.

    Returns:
        The open run. Iterating over it yields each episode that has no record yet.

    Raises:
        ObjnavError: If an argument is wrong, the server cannot start, or `out` holds a different run.
    """
    folder = absolute(os.fspath(out))
    choice = EpisodeChoice.from_arguments(
        seed=seed,
        subset=subset,
        limit=limit,
        shard=shard,
        episodes=episodes,
        episodes_file=episodes_file,
        failed_in=failed_in,
        scenes=scenes,
        categories=categories,
    )
    legacy = legacy_of(folder, choice, overwrite=bool(overwrite))
    options = ServerOptions.of(
        overrides,
        preset,
        dataset=legacy.dataset(dataset),
        split=split,
        data_root=data_root,
        ground_truth=ground_truth,
        backend=backend,
        gpu=gpu,
        task=task,
        reader_version=legacy.reader_version,
    )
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
    """An episode in progress in an `OpenRun`. It also has the attributes of `Briefing`.

    Attributes:
        metrics: The final metrics, or None until the episode is done.
    """

    def __init__(
        self, briefing: Briefing, driver: EpisodeDriver, agent_log: AgentLog, on_end: Callable[[], None]
    ) -> None:
        self.scene = briefing.scene
        self.episode_id = briefing.episode_id
        self.key = briefing.key
        self.object_category = briefing.object_category
        self.instruction = briefing.instruction
        self.category_id = briefing.category_id
        self.goal_count = briefing.goal_count
        self.task = briefing.task
        self.seed = briefing.seed
        self.worker = briefing.worker
        self.env = briefing.env
        self.notes = briefing.notes
        self.metrics: Metrics | None = None  # once it is done

        self.briefing, self.agent_log = briefing, agent_log
        self.started = time.monotonic()
        self.is_open = True  # until it ends, or the run goes on to another
        self._episode_driver, self._on_end = driver, on_end

    @property
    def observation(self) -> Observation:
        """The agent's sensors at the current step."""
        return self._episode_driver.observation

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self._episode_driver.done

    def step(self, decision: Decision) -> Observation:
        """Take an action. The last step writes the episode's record.

        Args:
            decision: Anything that an agent's `act` may return.

        Returns:
            The next observation.

        Raises:
            ObjnavError: If the decision is not valid, or the episode is over.
        """
        self.execute(decision)
        return self.observation

    def execute(self, decision: Decision, *, observe: bool = False) -> Step:
        """For objnav's own use: like `step`, but returns the client's result."""
        if not self.is_open:
            raise EpisodeOverError(
                "This episode is over. Step only the run's latest episode, and only until it is `done`."
            )
        step = self._episode_driver.execute(decision, observe=observe)
        if step.done:
            self.metrics = step.metrics
            self._on_end()
        return step


class OpenRun:
    """A run whose loop you control, as `open_run` returns it.

    If the loop moves on before an episode is done, it gives that episode up. If an exception ends the loop,
    the episode is played again when the run is continued.

    Attributes:
        folder: The run folder.
        current: The episode in progress, or None.
        client: A client that can watch the server, but cannot move the agent. What it reads counts as an aid.
    """

    def __init__(
        self,
        folder: Path,
        server: LeasedServer,
        options: ServerOptions,
        choice: EpisodeChoice,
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
            self.lease_client = server.connect()  # the only one that may move the agent
            self.lease_client.depth_units = depth_units
            earlier = None if overwrite else run_in(folder)
            header, self._listings = make_header(
                server.provenance,
                server.episodes(choice.needs_starts),
                options.task,
                choice,
                method.identity(earlier.header["agent"]["name"] if earlier else None),
                method.launch(options.absolute_root),
            )
            self._task, self._planned = Task.from_json(header["task"]), planned_keys(header["selection"])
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
            url = self.lease_client.url
            self.client = resources.enter_context(Client(url, token=server.token, depth_units=depth_units))
            resources.enter_context(reporting_aids(url, self.note_aid))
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
        """The keys of the episodes that are still to be played, except any whose data has failed."""
        taken = self._writer.done | self._unplayable
        if self.current:
            taken.add(self.current.key)
        return [key for key in self._planned if key not in taken]

    @property
    def summary(self) -> Summary:
        """The summary of the records so far, as in summary.json."""
        return self._writer.tally.summary()

    def begin(self, key: Sequence[str | int] | None = None) -> OpenEpisode:
        """Start an episode. Any episode that is still in progress is given up.

        Args:
            key: The (scene, episode_id) of a remaining episode. By default, the next one.

        Returns:
            The new episode.

        Raises:
            ObjnavError: If the episode is not among those that remain, or its data cannot be read.
        """
        remaining = self.remaining
        chosen = EpisodeKey(*map(str, key)) if key else next(iter(remaining), None)
        if chosen is None or chosen not in remaining:
            lack = f"{chosen} is not" if chosen else "No episode is"
            raise InputError(f"{lack} left to play in {self.folder}. To play one again, start another run.")
        self.give_up()
        try:
            self.lease_client.select(chosen)
        except DataError:
            self._unplayable.add(chosen)
            raise
        self._writer.begin_attempt(chosen)
        seed = episode_seed(self._seed, chosen)
        briefing = make_briefing(self._listings[chosen], self._task, seed)
        agent_log = AgentLog(notebook=briefing.notebook, on_aid=partial(self.note_aid, chosen))
        driver = EpisodeDriver(self.lease_client, briefing, agent_log)
        self.current = OpenEpisode(briefing, driver, agent_log, on_end=partial(self._record, "ok"))
        return self.current

    def give_up(self) -> None:
        """End the episode in progress. It is a failure, unless the setting `stop_required` is false."""
        if self.current:
            self._record("ok" if self.current.observation.step_count else "skipped")

    def postpone(self, status: Status) -> None:
        """For objnav's own use: leave the episode in progress for the next command, with this status."""
        episode = self._take_current()
        if episode is None:
            return
        # Before its first step the agent has learned nothing that a second attempt could use.
        has_acted = episode.observation.step_count > 0
        self._writer.end_attempt(episode.key, status if has_acted else "interrupted")

    def close(self, error: BaseException | None = None) -> None:
        """Finish the run folder, and stop the server. A `with` block calls this for you.

        Args:
            error: The exception that ended the loop, if any.
        """
        with self._resources:
            if error is None and self.current and self.current.observation.step_count:
                self.give_up()
            self.postpone(_status_after(error))

    def note_aid(self, key: EpisodeKey, aid: str) -> None:
        """For objnav's own use: record that an aid was used in an episode."""
        if key in self._planned and key not in self._writer.done:
            self._writer.note_aid(key, aid)

    def _take_current(self) -> OpenEpisode | None:
        episode, self.current = self.current, None
        if episode:
            episode.is_open = False
        return episode

    def _record(self, status: Status) -> None:
        episode = self._take_current()
        assert episode, "only the episode in progress is recorded"
        try:
            trajectory = trajectory_in(self.lease_client.record())
        except DataError as error:
            log.warning("%s is not scored, so the run stays partial. %s", episode.key, error)
            self._writer.end_attempt(episode.key, "infrastructure_error")
            self._unplayable.add(episode.key)
            return
        report = report_of(status, UNFINISHED.get(status), episode.agent_log, self._method.redactor)
        seconds = time.monotonic() - episode.started
        played = make_played_episode(
            episode.briefing,
            goals_in(self._listings[episode.key]),
            report,
            trajectory,
            self._server.provenance,
            seconds,
        )
        navmesh = self._server.new_navmesh(trajectory.navmesh_sha256) if self._server.is_remote else None
        if navmesh:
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
