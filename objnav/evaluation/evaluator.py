"""Scoring an agent on a split."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
import os
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from objnav.episodes import RULES, EpisodeKey
from objnav.episodes.selection import absolute
from objnav.errors import InputError, unknown_name
from objnav.evaluation.agent_spec import AgentSpec
from objnav.evaluation.crew import Crew
from objnav.evaluation.differences import listed
from objnav.evaluation.digests import agent_differences
from objnav.evaluation.dispatch import Dispatcher
from objnav.evaluation.header import command_line, new_launch, served_data
from objnav.evaluation.redaction import Redactor
from objnav.evaluation.resume import continued
from objnav.evaluation.run_folder import HEADER_FILE, load_run
from objnav.evaluation.schema import FORMAT_VERSION, RunHeader, Selection, Summary
from objnav.evaluation.selection import planned, select
from objnav.evaluation.servers import replicas
from objnav.evaluation.station import Station, StationPlan
from objnav.evaluation.streaks import scattered
from objnav.evaluation.writer import RunWriter, claimed
from objnav.hosting import ServerOptions, nvidia_gpus, plan_hosting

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
) -> Summary:
    """Play the episodes into the run folder `out`, or continue the run that is there, and summarise it.

    `agent` is a class, or any text that `--agent` takes. The other arguments are those of `objnav eval`;
    `overrides` changes task settings, such as `max_steps`. Raises `ObjnavError` if the run cannot be
    completed; what was recorded stays, and the same call continues from it.
    """
    _check_range(1, MAX_WORKERS, workers=workers)
    _check_range(1, math.inf, subset=subset, limit=limit)
    _check_range(0, 100, retries=retries)
    _check_range(-math.inf, math.inf, seed=seed)
    _check_seconds(seconds_per_step=seconds_per_step, server_timeout=server_timeout)
    selection: Selection = {"subset": subset, "limit": limit, "shard": _numbered(shard), "episodes": []}
    folder = absolute(os.fspath(out))
    spec = AgentSpec.of(
        agent, agent_args or {}, model, [credentials] if isinstance(credentials, str) else credentials
    )
    dataset, data_root, truth = (
        None if path is None else os.fspath(path) for path in (dataset, data_root, ground_truth)
    )
    options = ServerOptions(dataset, split, data_root, backend, gpu, dict(overrides or {}))
    options = dataclasses.replace(options, task=task, ground_truth=truth, rules=_rules_for(folder))
    if servers and truth:
        raise InputError("A server reads the ground truth. Give --ground-truth to `objnav serve` instead.")
    if servers and (workers is not None or gpu is not None or executor != "local"):
        raise InputError(
            "--server gives one worker to each server. Leave out --workers, --gpu and --executor."
        )
    if not servers and executor == "local":
        options = plan_hosting(options).options
    plan = StationPlan(
        spec,
        options,
        None,
        folder,
        seconds_per_step,
        server_timeout,
        retries,
        bool(servers) or executor != "local",
    )
    count = min(filter(None, (workers or 1, subset, limit)))

    with contextlib.ExitStack() as stack:
        crew = stack.enter_context(Crew(stack.enter_context(_stations(plan, count, servers, executor))))
        identity, *others = crew.ask_all(lambda station: station.load_agent())
        if found := [line for other in others for line in agent_differences(identity, other)]:
            raise InputError(f"The workers have different agents:\n{listed(found)}\nGive them the same code.")
        stack.enter_context(claimed(folder))
        earlier = load_run(folder).header if (folder / HEADER_FILE).exists() else None
        served = crew.connect()
        if task not in (None, served["task"]["name"]):
            raise InputError(f"The server's task is {served['task']['name']}. Give --task to `objnav serve`.")
        for warning in served.get("warnings", ()):
            log.warning("%s", warning)
        listings = {
            EpisodeKey(listing["scene"], listing["episode_id"]): listing
            for listing in crew.ask_one(lambda station: station.episodes())
        }
        selection["episodes"] = [list(key) for key in select(list(listings), seed, subset, limit)]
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
            "backend": served["backend"],
            "agent": identity,
            "seed": seed,
            "data": served_data(served),
            "scenes": {},
            "launches": [new_launch(command, root, served["task"]["max_steps"] * seconds_per_step)],
            "selection": selection,
        }
        if earlier:
            header = continued(folder, earlier, header, crew)
        writer = RunWriter(folder, header, retry_errors=retry_errors)
        remaining = {key: listings[key] for key in planned(selection) if key not in writer.done}
        if writer.done:
            log.info("Continuing %s: %d recorded, %d to play.", folder, len(writer.done), len(remaining))
        excused = remaining if keep_errors else scattered(planned(selection), writer.discarded)
        try:
            Dispatcher(crew, writer, remaining, seed=seed, retries=retries, excused=excused).run()
        finally:
            summary = writer.finish()
            if not summary["complete"]:
                log.warning("%s is %s. The same command continues it.", folder, summary["labels"][0])
    return summary


def _rules_for(folder: Path) -> int:
    """A run goes on reading its episodes as it began to."""
    return load_run(folder).header["data"]["rules"] if (folder / HEADER_FILE).exists() else RULES


@contextlib.contextmanager
def _stations(plan: StationPlan, count: int, urls: Sequence[str], executor: str) -> Iterator[list[Station]]:
    if executor == "ray":
        from objnav.evaluation.ray_stations import ray_stations

        with ray_stations(plan, count) as stations:
            yield stations
    elif executor != "local":
        raise unknown_name("executor", executor, ("local", "ray"))
    elif urls:
        found = replicas([urls] if isinstance(urls, str) else urls)
        yield [Station(dataclasses.replace(plan, url=url)) for url in found]
    else:
        yield [Station(dataclasses.replace(plan, options=options)) for options in spread(plan.options, count)]


def spread(options: ServerOptions, count: int) -> list[ServerOptions]:
    """The options of `count` servers, which take the GPUs in turn unless one was chosen."""
    gpus = nvidia_gpus() if options.gpu is None else 0
    return [dataclasses.replace(options, gpu=index % gpus) if gpus else options for index in range(count)]


def _numbered(shard: tuple[int, int] | None) -> list[int] | None:
    """Shard 0 is shard N, so that a job array may count from 0 or from 1."""
    if shard is None:
        return None
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. Give I/N, with I from 1 to N or from 0 to N-1.")
    return [index or count, count]


def _check_range(low: float, high: float, **numbers: int | None) -> None:
    for name, value in numbers.items():
        if value is not None and not (isinstance(value, int) and low <= value <= high):
            raise InputError(f"--{name} must be a whole number from {low} to {high}, not {value!r}.")


def _check_seconds(**durations: float) -> None:
    for name, value in durations.items():
        if not 0 < value <= 1e6:
            raise InputError(
                f"--{name.replace('_', '-')} must be above 0 and at most 1000000, not {value!r}."
            )
