"""Scoring an agent on a split."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
import os
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from objnav.agents.class_player import is_instance
from objnav.agents.player import Request
from objnav.episodes import absolute
from objnav.errors import InputError, Range, unknown_name
from objnav.evaluation.agent.keeper import Keeper
from objnav.evaluation.agent.resources import Memory, environment_for, shortages
from objnav.evaluation.agent.sharing import SharedAgent
from objnav.evaluation.agent.spec import AgentSpec
from objnav.evaluation.dispatch import Dispatcher
from objnav.evaluation.navmeshes import prepare_navmeshes
from objnav.evaluation.opening import rules_for, served_header, with_data_of
from objnav.evaluation.pool import Pool
from objnav.evaluation.servers import replicas
from objnav.evaluation.streaks import scattered
from objnav.evaluation.worker import Worker, WorkerPlan
from objnav.hosting import ServerOptions, nvidia_gpus, plan_hosting
from objnav.runs import AgentIdentity, Redactor, agent_differences, listed, planned
from objnav.runs.header import command_line, new_launch
from objnav.runs.opening import Overwrite, RunSpec, lock_folder, open_for_writing
from objnav.runs.schema import Launch, Summary
from objnav.runs.selection.choice import Choice, Names
from objnav.runs.writer import RunWriter
from objnav.text import one_line

log = logging.getLogger(__name__)

MAX_WORKERS = 512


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
    """Play the episodes into the run folder `out`, or continue the run that is there, and summarise it.

    `agent` is a class, any text that `--agent` takes, or an instance, which plays `in_process`. The other
    arguments are those of `objnav eval`; `overrides` changes task settings, such as `max_steps`. Raises
    `ObjnavError` if the run cannot be completed; what was recorded stays, and the same call continues it.
    """
    workers = Range(1, MAX_WORKERS, whole=True).checked_if_given("--workers", workers)
    envs = Range(1, MAX_WORKERS // (workers or 1), whole=True).checked("--envs", envs)
    agent_gpus = Range(0, 64, whole=True).checked_if_given("--agent-gpus", agent_gpus)
    chosen = (episodes, episodes_file, failed_in, scenes, categories)
    choice = Choice.checked(seed, subset, limit, shard, *chosen, subset_seed)
    servers = [servers] if isinstance(servers, str) else servers
    in_process = in_process or is_instance(agent)
    if in_process and ((workers or 1) > 1 or len(servers) > envs or executor != "local"):
        raise InputError("An agent in this process plays on one server. Leave out --workers and --executor.")
    if in_process and agent_gpus is not None:
        raise InputError("An agent in this process has its GPUs already. Leave out --agent-gpus.")
    if envs > 1 and executor != "local":
        raise InputError(
            "--envs plays on one machine, or on --server. Leave out --executor, and use --shard."
        )
    retries = Range(0, 100, whole=True).checked("--retries", retries)
    for flag, seconds in (("--seconds-per-step", seconds_per_step), ("--server-timeout", server_timeout)):
        if not 0 < seconds <= 1e6:
            raise InputError(f"{flag} must be above 0 and at most 1000000, not {seconds!r}.")
    folder = absolute(os.fspath(out))
    rules = rules_for(folder, choice, overwrite=bool(overwrite))
    request = Request(agent, dict(agent_args or {}), model, rules)
    credentials = [credentials] if isinstance(credentials, str) else credentials
    spec = AgentSpec.of(request, credentials, in_process=in_process)
    data = {"dataset": dataset, "split": split, "data_root": data_root, "ground_truth": ground_truth}
    options = ServerOptions.of(
        overrides, preset, **data, backend=backend, gpu=gpu, task=task, rules=request.rules
    )
    if servers and ground_truth:
        raise InputError("A server reads the ground truth. Give --ground-truth to `objnav serve` instead.")
    if servers and (workers is not None or gpu is not None or executor != "local"):
        raise InputError(
            "--server gives one worker to each server. Leave out --workers, --gpu and --executor."
        )
    options = options if servers else with_data_of(choice.failed_in, options)
    if not servers and executor == "local":
        hosting = plan_hosting(options)
        options = hosting.options
        if hosting.backend == "embedded":
            _build_navmeshes(options, choice)
    is_remote = bool(servers) or executor != "local"
    plan = WorkerPlan(
        spec, options, None, folder, seconds_per_step, server_timeout, retries, is_remote, envs, agent_gpus
    )
    count = int(min((workers or 1) * envs, choice.most_episodes))

    # The run is finished after the workers have stopped, so that it sees the files that they write last.
    with contextlib.ExitStack() as open_folder, _workers(plan, count, servers, executor) as all_workers:
        crew = all_workers[:envs] if in_process else all_workers
        with Pool(crew, in_process=in_process and envs == 1) as pool:
            if len(crew) > 1 and executor == "local":
                _warn_of_shortages(pool, crew[0], math.ceil(len(crew) / envs), 0 if servers else len(crew))
            identity = _load_agents(pool, spec)
            open_folder.enter_context(lock_folder(folder))
            served = pool.connect()
            launch = _launch(pool, spec, options, served["task"]["max_steps"] * seconds_per_step)
            offered = pool.ask_one(lambda worker: worker.episodes(choice.needs_starts))
            header, listings = served_header(served, offered, task, choice, identity, launch)
            if name:
                header["name"] = one_line(name)
            run_spec = RunSpec(
                header,
                overwrite=Overwrite.of(overwrite),
                retry_errors=retry_errors,
                files=spec.files,
                module_digests=lambda names: pool.ask_one(lambda worker: worker.module_digests(names)),
                scene_hashes=lambda key: pool.ask_one(lambda worker: worker.scene_hashes(key)),
            )
            writer = open_for_writing(folder, run_spec)
            open_folder.callback(_finish, writer, folder)
            episodes_here = planned(header["selection"])
            remaining = {key: listings[key] for key in episodes_here if key not in writer.done}
            if writer.done:
                log.info("Continuing %s: %d recorded, %d to play.", folder, len(writer.done), len(remaining))
            excused = remaining if keep_errors else scattered(episodes_here, writer.discarded)
            Dispatcher(pool, writer, remaining, seed=choice.seed, retries=retries, excused=excused).run()
    return writer.tally.summary()


def _load_agents(pool: Pool, spec: AgentSpec) -> AgentIdentity:
    named_files = spec.files.digests()  # before an agent can write to one
    identity, *others = pool.ask_all(lambda worker: worker.load_agent())
    if found := [line for other in others for line in agent_differences(identity, other)]:
        raise InputError(f"The workers have different agents:\n{listed(found)}\nGive them the same code.")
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


def _build_navmeshes(options: ServerOptions, choice: Choice) -> None:
    """Here, where progress shows and each is built once. A scene that fails is left to its server."""
    for _ in prepare_navmeshes(options, choice):
        pass


def _warn_of_shortages(pool: Pool, first: Worker, agents: int, servers: int) -> None:
    """The first agent loads before the others, to show what each will take."""
    before = Memory.now()
    agent_bytes = pool.submit(first, lambda worker: worker.agent_bytes()).result()
    for shortage in shortages(before, Memory.now(), agent_bytes, agents, servers):
        log.warning("%s", shortage)


@contextlib.contextmanager
def _workers(plan: WorkerPlan, count: int, urls: Sequence[str], executor: str) -> Iterator[list[Worker]]:
    if executor == "ray":
        from objnav.evaluation.ray_workers import ray_workers

        with ray_workers(plan, count) as actors:
            yield actors
    elif executor != "local":
        raise unknown_name("executor", executor, ("local", "ray"))
    elif urls:
        found = replicas(urls)
        if len(found) < plan.envs:
            raise InputError(
                f"--envs {plan.envs} needs as many servers, not {len(found)}. Give more --server."
            )
        yield list(_crew([dataclasses.replace(plan, url=url) for url in found]))
    else:
        yield list(_crew([dataclasses.replace(plan, options=each) for each in spread(plan.options, count)]))


def _crew(plans: Sequence[WorkerPlan]) -> Iterator[Worker]:
    """A worker for each plan, and an agent for every `envs` of them."""
    spec, retries, envs = plans[0].agent, plans[0].retries, plans[0].envs
    teams = [plans[first : first + envs] for first in range(0, len(plans), envs)]
    for number, team in enumerate(teams):
        keeper = Keeper(spec, number, retries, environment_for(number, len(teams), plans[0].agent_gpus))
        agent = SharedAgent(keeper, len(team)) if envs > 1 else keeper
        yield from (Worker(plan, number, agent, env) for env, plan in enumerate(team))


def spread(options: ServerOptions, count: int) -> list[ServerOptions]:
    """The options of `count` servers, which take the GPUs in turn unless one was chosen."""
    gpus = nvidia_gpus() if options.gpu is None else 0
    return [dataclasses.replace(options, gpu=index % gpus) if gpus else options for index in range(count)]
