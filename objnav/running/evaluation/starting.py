"""Creates the workers that a plan asks for."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
from typing import Iterator, Sequence

from objnav.core.errors import InputError
from objnav.core.gpus import nvidia_gpus
from objnav.running.agent_process.resources import Memory, environment_for, shortages
from objnav.running.agent_process.sharing import SharedAgent
from objnav.running.agent_process.supervisor import AgentSupervisor
from objnav.running.evaluation.plan import WorkerPlan
from objnav.running.evaluation.pool import Pool
from objnav.running.evaluation.worker import Worker
from objnav.running.servers import replicas
from objnav.serving.plan import ServerOptions

log = logging.getLogger(__name__)


@contextlib.contextmanager
def start_pool(plan: WorkerPlan, most_episodes: float) -> Iterator[Pool]:
    """Start the workers, but no more than there can be episodes."""
    layout = plan.layout
    count = int(min((layout.workers or 1) * layout.envs, most_episodes))
    with contextlib.ExitStack() as stack:
        if layout.executor == "ray":
            from objnav.running.evaluation.ray_workers import ray_workers

            workers = stack.enter_context(ray_workers(plan, count))
        else:
            workers = _make_workers(_plan_each_worker(plan, count))
        if layout.in_process:
            workers = workers[: layout.envs]
        pool = stack.enter_context(Pool(workers, in_process=layout.in_process and layout.envs == 1))
        if len(workers) > 1 and layout.executor == "local":
            agents = math.ceil(len(workers) / layout.envs)
            _warn_of_shortages(pool, workers[0], agents, servers=0 if layout.servers else len(workers))
        yield pool


def spread(options: ServerOptions, count: int) -> list[ServerOptions]:
    """The options of `count` servers, which take the GPUs in turn unless one was chosen."""
    gpus = nvidia_gpus() if options.gpu is None else 0
    return [dataclasses.replace(options, gpu=index % gpus) if gpus else options for index in range(count)]


def _plan_each_worker(plan: WorkerPlan, count: int) -> list[WorkerPlan]:
    if not plan.layout.servers:
        return [dataclasses.replace(plan, options=options) for options in spread(plan.options, count)]
    urls = replicas(plan.layout.servers)
    if len(urls) < plan.layout.envs:
        raise InputError(
            f"--envs {plan.layout.envs} needs as many servers, not {len(urls)}. Add more --server options."
        )
    return [dataclasses.replace(plan, url=url) for url in urls]


def _make_workers(plans: Sequence[WorkerPlan]) -> list[Worker]:
    """Create a worker for each plan, and one agent for every `envs` workers."""
    spec, layout, retries = plans[0].agent, plans[0].layout, plans[0].limits.retries
    groups = [plans[first : first + layout.envs] for first in range(0, len(plans), layout.envs)]
    workers = []
    for number, group in enumerate(groups):
        environment = environment_for(number, len(groups), layout.agent_gpus)
        supervisor = AgentSupervisor(spec, number, retries, environment)
        agent = SharedAgent(supervisor, len(group)) if layout.envs > 1 else supervisor
        workers += [Worker(plan, number, agent, env) for env, plan in enumerate(group)]
    return workers


def _warn_of_shortages(pool: Pool, first: Worker, agents: int, servers: int) -> None:
    """Load the first agent before the others, and warn if they will not all fit in memory."""
    before = Memory.now()
    agent_bytes = pool.submit(first, lambda worker: worker.agent_bytes()).result()
    for shortage in shortages(before, Memory.now(), agent_bytes, agents, servers):
        log.warning("%s", shortage)
