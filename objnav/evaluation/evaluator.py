"""Scoring an agent on a split."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
import os
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from objnav.agents.player import Request
from objnav.episodes import RULES, EpisodeKey, absolute
from objnav.errors import InputError, Range, unknown_name
from objnav.evaluation.agent.spec import AgentSpec
from objnav.evaluation.dispatch import Dispatcher
from objnav.evaluation.navmeshes import prepare_navmeshes
from objnav.evaluation.pool import Pool
from objnav.evaluation.resume import continued
from objnav.evaluation.servers import replicas
from objnav.evaluation.streaks import scattered
from objnav.evaluation.worker import Worker, WorkerPlan
from objnav.hosting import ServerOptions, nvidia_gpus, plan_hosting
from objnav.runs import HEADER_FILE, Redactor, agent_differences, listed, load_run, planned, select
from objnav.runs.header import command_line, new_launch, served_data, served_metrics
from objnav.runs.schema import FORMAT_VERSION, RunHeader, Selection, Summary
from objnav.runs.writer import RunWriter, claimed

log = logging.getLogger(__name__)

MAX_WORKERS = 512


def evaluate(
    agent: str | type,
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
) -> Summary:
    """Play the episodes into the run folder `out`, or continue the run that is there, and summarise it.

    `agent` is a class, or any text that `--agent` takes. The other arguments are those of `objnav eval`;
    `overrides` changes task settings, such as `max_steps`. Raises `ObjnavError` if the run cannot be
    completed; what was recorded stays, and the same call continues from it.
    """
    counts = Range(1, math.inf, whole=True)
    workers = Range(1, MAX_WORKERS, whole=True).checked_if_given("--workers", workers)
    subset, limit = counts.checked_if_given("--subset", subset), counts.checked_if_given("--limit", limit)
    retries = Range(0, 100, whole=True).checked("--retries", retries)
    seed = Range(-math.inf, math.inf, whole=True).checked("--seed", seed)
    for flag, seconds in (("--seconds-per-step", seconds_per_step), ("--server-timeout", server_timeout)):
        if not 0 < seconds <= 1e6:
            raise InputError(f"{flag} must be above 0 and at most 1000000, not {seconds!r}.")
    selection: Selection = {"subset": subset, "limit": limit, "shard": _numbered(shard), "episodes": []}
    folder = absolute(os.fspath(out))
    request = Request(agent, dict(agent_args or {}), model)
    spec = AgentSpec.of(request, [credentials] if isinstance(credentials, str) else credentials)
    data = {"dataset": dataset, "split": split, "data_root": data_root, "ground_truth": ground_truth}
    options = ServerOptions.of(
        overrides, preset, **data, backend=backend, gpu=gpu, task=task, rules=_rules_for(folder)
    )
    if servers and ground_truth:
        raise InputError("A server reads the ground truth. Give --ground-truth to `objnav serve` instead.")
    if servers and (workers is not None or gpu is not None or executor != "local"):
        raise InputError(
            "--server gives one worker to each server. Leave out --workers, --gpu and --executor."
        )
    if not servers and executor == "local":
        hosting = plan_hosting(options)
        options = hosting.options
        if hosting.backend == "embedded":
            _build_navmeshes(options, selection, seed)
    is_remote = bool(servers) or executor != "local"
    plan = WorkerPlan(spec, options, None, folder, seconds_per_step, server_timeout, retries, is_remote)
    count = min(filter(None, (workers or 1, subset, limit)))

    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Pool(stack.enter_context(_workers(plan, count, servers, executor))))
        identity, *others = pool.ask_all(lambda worker: worker.load_agent())
        if found := [line for other in others for line in agent_differences(identity, other)]:
            raise InputError(f"The workers have different agents:\n{listed(found)}\nGive them the same code.")
        stack.enter_context(claimed(folder))
        earlier = load_run(folder).header if (folder / HEADER_FILE).exists() else None
        served = pool.connect()
        if task not in (None, served["task"]["name"]):
            raise InputError(f"The server's task is {served['task']['name']}. Give --task to `objnav serve`.")
        for warning in served.get("warnings", ()):
            log.warning("%s", warning)
        listings = {
            EpisodeKey(listing["scene"], listing["episode_id"]): listing
            for listing in pool.ask_one(lambda worker: worker.episodes())
        }
        selection["episodes"] = select(list(listings), seed, subset, limit)
        if not planned(selection):
            raise InputError(
                f"This shard of {len(selection['episodes'])} episodes is empty. Use fewer shards."
            )
        command = Redactor(spec.settings, spec.credentials).command(command_line())
        root = str(absolute(options.data_root)) if options.data_root else None
        header: RunHeader = {
            "format_version": FORMAT_VERSION,
            "task": served["task"],
            "task_fingerprint": served["task_fingerprint"],
            "metrics": served_metrics(served),
            "backend": served["backend"],
            "agent": identity,
            "seed": seed,
            "data": served_data(served),
            "scenes": {},
            "launches": [new_launch(command, root, served["task"]["max_steps"] * seconds_per_step)],
            "selection": selection,
        }
        if earlier:
            header = continued(folder, earlier, header, pool)
        writer = RunWriter(folder, header, retry_errors=retry_errors)
        remaining = {key: listings[key] for key in planned(selection) if key not in writer.done}
        if writer.done:
            log.info("Continuing %s: %d recorded, %d to play.", folder, len(writer.done), len(remaining))
        excused = remaining if keep_errors else scattered(planned(selection), writer.discarded)
        try:
            Dispatcher(pool, writer, remaining, seed=seed, retries=retries, excused=excused).run()
        finally:
            summary = writer.finish()
            if not summary["complete"]:
                log.warning("%s is %s. The same command continues it.", folder, summary["labels"][0])
    return summary


def _build_navmeshes(options: ServerOptions, selection: Selection, seed: int) -> None:
    """Here, where progress shows and each is built once. A scene that fails is left to its server."""

    def played(keys: list[EpisodeKey]) -> list[EpisodeKey]:
        return planned({**selection, "episodes": select(keys, seed, selection["subset"], selection["limit"])})

    for _ in prepare_navmeshes(options, played):
        pass


def _rules_for(folder: Path) -> int:
    """A run goes on reading its episodes as it began to."""
    return load_run(folder).header["data"]["rules"] if (folder / HEADER_FILE).exists() else RULES


@contextlib.contextmanager
def _workers(plan: WorkerPlan, count: int, urls: Sequence[str], executor: str) -> Iterator[list[Worker]]:
    if executor == "ray":
        from objnav.evaluation.ray_workers import ray_workers

        with ray_workers(plan, count) as actors:
            yield actors
    elif executor != "local":
        raise unknown_name("executor", executor, ("local", "ray"))
    elif urls:
        found = replicas([urls] if isinstance(urls, str) else urls)
        yield [Worker(dataclasses.replace(plan, url=url)) for url in found]
    else:
        yield [Worker(dataclasses.replace(plan, options=options)) for options in spread(plan.options, count)]


def spread(options: ServerOptions, count: int) -> list[ServerOptions]:
    """The options of `count` servers, which take the GPUs in turn unless one was chosen."""
    gpus = nvidia_gpus() if options.gpu is None else 0
    return [dataclasses.replace(options, gpu=index % gpus) if gpus else options for index in range(count)]


def _numbered(shard: tuple[int, int] | None) -> tuple[int, int] | None:
    """Shard 0 is shard N, so that a job array may count from 0 or from 1."""
    if shard is None:
        return None
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N or from 0 to N-1.")
    return (index or count, count)
