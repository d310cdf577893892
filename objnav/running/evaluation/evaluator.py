"""Scoring an agent on a split."""

from __future__ import annotations

import contextlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from objnav.agents.class_player import is_instance
from objnav.agents.player import AgentRequest
from objnav.benchmarks.episodes import EpisodeKey, Listing, absolute
from objnav.core.errors import InputError
from objnav.core.text import one_line
from objnav.running.agent_process.spec import AgentSpec
from objnav.running.evaluation.dispatch import Dispatcher
from objnav.running.evaluation.navmeshes import prepare_navmeshes
from objnav.running.evaluation.plan import Limits, WorkerLayout, WorkerPlan
from objnav.running.evaluation.pool import Pool
from objnav.running.evaluation.starting import start_pool
from objnav.running.evaluation.streaks import isolated_errors
from objnav.running.opening import legacy_of, make_header, with_data_of
from objnav.runs import AgentIdentity, Redactor, agent_differences, format_list, planned_keys
from objnav.runs.header import command_line, new_launch
from objnav.runs.opening import Overwrite, RunSpec, lock_folder, open_for_writing
from objnav.runs.schema import Launch, Summary
from objnav.runs.selection.choice import EpisodeChoice, Names
from objnav.runs.writer import RunWriter
from objnav.serving.plan import ServerOptions, plan_server

log = logging.getLogger(__name__)


def evaluate(
    agent: object,
    dataset: str | os.PathLike[str] | None = None,
    split: str | None = None,
    data_root: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    agent_args: Mapping[str, Any] | None = None,
    model: str | None = None,
    backend: str = "auto",
    gpu: int | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    servers: Sequence[str] = (),
    executor: str = "local",
    seed: int = 0,
    subset: int | None = None,
    limit: int | None = None,
    shard: tuple[int, int] | None = None,
    seconds_per_step: float = 30,
    server_timeout: float = 300,
    retries: int = 2,
    retry_errors: bool = False,
    task: str | None = None,
    ground_truth: str | os.PathLike[str] | None = None,
    keep_errors: bool = False,
    credentials: Sequence[str] = (),
    preset: str | None = None,
    episodes: Names = (),
    episodes_file: str | os.PathLike[str] | None = None,
    failed_in: str | os.PathLike[str] | None = None,
    scenes: Sequence[str] = (),
    categories: Sequence[str] = (),
    subset_seed: int | None = None,
    name: str | None = None,
    overwrite: bool | Overwrite = False,
    in_process: bool = False,
    envs: int = 1,
    agent_gpus: int | None = None,
) -> Summary:
    """Score an agent on a split, or continue the run in `out`. This is `objnav eval` for Python.

    It writes no report page. `objnav report` does that.

    Args:
        agent: A class, any text that `--agent` takes, or an instance. An instance plays in this process, and
            is neither restarted nor closed. Its settings are the attributes named like the arguments of its
            `__init__`.
        dataset: A corpus's name, or the path of a split's index file.
        split: The split. By default, the corpus's first staged split.
        data_root: Habitat's data folder. By default, `$OBJNAV_DATA` or `./data`.
        out: The run folder.
        agent_args: Keyword arguments for the class's `__init__`.
        model: The language model that a graph calls.
        backend: "habitat", "embedded" or "auto".
        gpu: The number of the GPU that habitat renders on, or "cpu".
        overrides: Task settings to change, such as `max_steps`. They make the score non-standard.
        workers: The number of servers to start, each with an agent. By default, 1.
        servers: The URLs of running servers to use instead.
        executor: "local", or "ray" to run the workers on a Ray cluster.
        seed: The run's seed, which decides each episode's seed and the subset.
        subset: Play this many episodes, drawn in proportion from each scene.
        limit: Play only this many episodes, from the first.
        shard: Play only part I of N, given as (I, N).
        seconds_per_step: An episode's time limit is this value times the step budget.
        server_timeout: The seconds without an answer after which a server counts as hung.
        retries: How often to retry an episode whose server failed.
        retry_errors: Play the episodes that are recorded as errors again.
        task: The task of your own episode file.
        ground_truth: The file of ground-truth paths for nDTW, for your own VLN-CE episodes.
        keep_errors: Score a streak of errors as 0, instead of stopping.
        credentials: The names of `agent_args` that are secret, and may change between calls.
        preset: The name of a published method's settings.
        episodes: Play only these episodes, each given as "SCENE/ID" or as a pair.
        episodes_file: Play only the episodes that this file lists.
        failed_in: Play only the episodes that failed in this run.
        scenes: Play only the episodes in these scenes.
        categories: Play only the episodes with these goals.
        subset_seed: The seed that draws the subset, if it is not `seed`. Keep it fixed to play the same
            episodes with several seeds.
        name: The run's name in tables. By default, the agent's name.
        overwrite: Remove the run in `out`, and start again.
        in_process: Run the agent in this process, for a debugger or a profiler.
        envs: For a `BatchAgent`, the number of simulators that each copy drives.
        agent_gpus: Give each agent this many GPUs, and hide the others.

    Returns:
        The run's summary, as in summary.json.

    Raises:
        ObjnavError: If an argument is wrong, or the run cannot be completed. The finished episodes are kept,
            and the same call continues the run.
    """
    layout = WorkerLayout.from_arguments(
        workers=workers,
        envs=envs,
        servers=servers,
        executor=executor,
        in_process=in_process or is_instance(agent),
        agent_gpus=agent_gpus,
    )
    limits = Limits.from_arguments(seconds_per_step, server_timeout, retries)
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
        subset_seed=subset_seed,
    )
    folder = absolute(os.fspath(out))
    legacy = legacy_of(folder, choice, overwrite=bool(overwrite))
    agent_spec = AgentSpec.of(
        AgentRequest(agent, dict(agent_args or {}), model, legacy.limits_graph_rounds),
        [credentials] if isinstance(credentials, str) else credentials,
        in_process=layout.in_process,
    )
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
    evaluation = _Evaluation(
        plan=WorkerPlan(agent_spec, _prepare_servers(options, layout, choice), folder, limits, layout),
        choice=choice,
        task=task,
        name=name,
        overwrite=Overwrite.of(overwrite),
        retry_errors=retry_errors,
        keep_errors=keep_errors,
    )
    return evaluation.run()


def _prepare_servers(options: ServerOptions, layout: WorkerLayout, choice: EpisodeChoice) -> ServerOptions:
    """Check the servers' options, and settle their defaults if the servers are to start on this machine."""
    if layout.servers and options.ground_truth:
        raise InputError(
            "With --server, the server reads the ground truth. Give --ground-truth to `objnav serve` instead."
        )
    if layout.servers and (
        layout.workers is not None or options.gpu is not None or layout.executor != "local"
    ):
        raise InputError(
            "--server gives one worker to each server. Leave out --workers, --gpu and --executor."
        )
    if layout.servers:
        return options
    options = with_data_of(choice.failed_in, options)
    if layout.is_remote:
        return options
    server_plan = plan_server(options)
    if server_plan.backend == "embedded":
        # Here progress shows, and each is built once. A scene that fails is left to its server.
        for _ in prepare_navmeshes(server_plan.options, choice):
            pass
    return server_plan.options


@dataclass(frozen=True)
class _Evaluation:
    plan: WorkerPlan
    choice: EpisodeChoice
    task: str | None  # as the user named it
    name: str | None
    overwrite: Overwrite | None
    retry_errors: bool
    keep_errors: bool

    def run(self) -> Summary:
        folder = self.plan.folder
        # The run is finished after the workers have stopped, so that it sees the files that they write last.
        with contextlib.ExitStack() as open_folder, start_pool(self.plan, self.choice.most_episodes) as pool:
            identity = _load_agents(pool, self.plan.agent)
            open_folder.enter_context(lock_folder(folder))
            writer, listings = self._open_run(pool, identity)
            open_folder.callback(_finish, writer, folder)
            self._play_remaining(pool, writer, listings)
        return writer.tally.summary()

    def _open_run(
        self, pool: Pool, identity: AgentIdentity
    ) -> tuple[RunWriter, Mapping[EpisodeKey, Listing]]:
        plan, choice = self.plan, self.choice
        served = pool.connect()
        episode_seconds = served["task"]["max_steps"] * plan.limits.seconds_per_step
        launch = _launch(pool, plan.agent, plan.options, episode_seconds)
        offered = pool.ask_one(lambda worker: worker.episodes(choice.needs_starts))
        header, listings = make_header(served, offered, self.task, choice, identity, launch)
        if self.name:
            header["name"] = one_line(self.name)
        spec = RunSpec(
            header,
            overwrite=self.overwrite,
            retry_errors=self.retry_errors,
            files=plan.agent.files,
            module_digests=lambda names: pool.ask_one(lambda worker: worker.module_digests(names)),
            scene_hashes=lambda key: pool.ask_one(lambda worker: worker.scene_hashes(key)),
        )
        return open_for_writing(plan.folder, spec), listings

    def _play_remaining(self, pool: Pool, writer: RunWriter, listings: Mapping[EpisodeKey, Listing]) -> None:
        keys = planned_keys(writer.header["selection"])
        remaining = {key: listings[key] for key in keys if key not in writer.done}
        if writer.done:
            log.info(
                "Continuing %s: %d recorded, %d to play.", self.plan.folder, len(writer.done), len(remaining)
            )
        Dispatcher(
            pool,
            writer,
            remaining,
            seed=self.choice.seed,
            retries=self.plan.limits.retries,
            never_in_streak=remaining if self.keep_errors else isolated_errors(keys, writer.discarded),
        ).run()


def _load_agents(pool: Pool, spec: AgentSpec) -> AgentIdentity:
    named_files = spec.files.digests()  # before an agent can write to one
    identity, *others = pool.ask_all(lambda worker: worker.load_agent())
    if found := [line for other in others for line in agent_differences(identity, other)]:
        raise InputError(
            f"The workers have different agents:\n{format_list(found)}\nGive them the same code."
        )
    identity["digests"] = {**named_files, **identity["digests"], **spec.files.outputs()}
    return identity


def _launch(pool: Pool, spec: AgentSpec, options: ServerOptions, episode_seconds: float) -> Launch:
    command = Redactor(spec.settings, spec.credentials).command(command_line())
    launch = new_launch(command, options.absolute_root, episode_seconds)
    if commit := pool.ask_one(lambda worker: worker.agent_commit()):
        launch["agent_git"] = commit
    return launch


def _finish(writer: RunWriter, folder: Path) -> None:
    summary = writer.finish()
    if not summary["complete"]:
        log.warning("%s is %s. The same command continues it.", folder, summary["labels"][0])
