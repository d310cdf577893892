"""Workers as actors on a Ray cluster. Each starts its own server and agent on the node that it lands on."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import math
import time
from concurrent.futures import CancelledError
from typing import Any, Callable, Iterator, Mapping, Sequence, cast

from objnav.agents.briefing import make_briefing
from objnav.benchmarks.episodes import Listing, absolute
from objnav.benchmarks.tasks import Task
from objnav.benchmarks.tasks.goals import goals_in
from objnav.core.errors import InputError, ServerError
from objnav.core.extras import install_command
from objnav.running.agent_process.messages import AgentReport
from objnav.running.agent_process.process import EXIT_SECONDS
from objnav.running.agent_process.resources import GPUS_VARIABLE
from objnav.running.agent_process.supervisor import AgentSupervisor
from objnav.running.attempt import PlayedEpisode, make_played_episode
from objnav.running.evaluation.plan import WorkerPlan
from objnav.running.evaluation.worker import Worker
from objnav.running.servers import require_agreement
from objnav.runs import agent_differences, format_list
from objnav.serving.client.onlookers import AidListener

try:
    import ray
except ImportError:
    raise InputError(f"--executor ray needs Ray. Run: {install_command('ray')}") from None

log = logging.getLogger(__name__)


@contextlib.contextmanager
def ray_workers(plan: WorkerPlan, count: int) -> Iterator[list[Worker]]:
    """Join the cluster at $RAY_ADDRESS or on this machine, unless the caller has already joined one."""
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init("auto", logging_level=logging.WARNING)
            except (ConnectionError, ValueError) as error:
                raise InputError(
                    "No Ray cluster was found. Set RAY_ADDRESS to one, or start one with `ray start --head`. "
                    "On a single machine, --workers needs no Ray."
                ) from error
            stack.callback(ray.shutdown)
        options = plan.options
        cpus, gpus = shares([node["Resources"] for node in ray.nodes() if node["Alive"]], plan, count)
        actor_class = ray.remote(num_cpus=cpus, num_gpus=gpus, scheduling_strategy="SPREAD")(_Actor)
        # An actor has another working directory, and sees only the GPU that Ray gave it.
        index_file = absolute(options.dataset or ".")
        options = dataclasses.replace(
            options,
            dataset=str(index_file) if index_file.is_file() else options.dataset,
            data_root=options.absolute_root,
            ground_truth=str(absolute(options.ground_truth)) if options.ground_truth else None,
            gpu="cpu" if options.gpu == "cpu" else None,
        )
        plan = dataclasses.replace(plan, options=options)
        yield [cast(Worker, _ActorWorker(actor_class, plan, number)) for number in range(count)]


class _Actor(Worker):
    def __init__(self, plan: WorkerPlan, number: int) -> None:
        """The worker inside an actor.

        Ray shows it only its assigned GPUs, which may be for rendering only.
        """
        hidden = {GPUS_VARIABLE: ""} if plan.layout.agent_gpus == 0 else {}
        super().__init__(plan, number, AgentSupervisor(plan.agent, number, plan.limits.retries, hidden))


def shares(nodes: Sequence[Mapping[str, float]], plan: WorkerPlan, count: int) -> tuple[float, float]:
    """The CPUs and GPUs that each of `count` workers asks for. Its agent and its server use the same GPU."""
    with_gpus, wanted = [node for node in nodes if node.get("GPU")], plan.layout.agent_gpus
    if wanted and wanted > max((node["GPU"] for node in with_gpus), default=0):
        raise InputError(f"--agent-gpus is {wanted}, and no Ray node has that many GPUs. Check `ray status`.")
    renders_on_gpu = plan.options.backend != "embedded" and plan.options.gpu != "cpu"
    if not with_gpus or (wanted == 0 and not renders_on_gpu):
        return _share(sum(node.get("CPU", 0) for node in nodes) or count, count), 0
    offered = sum(node["GPU"] for node in with_gpus)
    gpus = wanted if wanted and wanted > 1 else _share(offered, count)
    # Only nodes with GPUs can take these workers, so their CPUs must go round.
    return min(_share(node.get("CPU", 0), math.ceil(node["GPU"] / gpus)) for node in with_gpus), gpus


def _share(offered: float, workers: int) -> float:
    """Return one unit for each worker, or the fraction at which all fit. Ray counts in ten-thousandths."""
    return 10_000 // math.ceil(workers / offered) / 10_000 if offered else 0


class _ActorWorker:
    """Forwards the methods of `Worker` to an actor, and replaces the actor when it is lost."""

    def __init__(self, actor_class: Any, plan: WorkerPlan, number: int) -> None:
        self._plan, self._new_actor = plan, functools.partial(actor_class.remote, plan, number)
        self._actor = self._new_actor()
        self._answers: dict[str, Any] = {}  # the last of each method
        self._is_lost = self._interrupted = False

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def is_ready(self) -> bool:
        try:
            return bool(self._ask("is_ready"))
        except _ActorLostError:
            return False

    def report_aids_to(self, listener: AidListener) -> None:
        """Do nothing. An actor cannot call back, so it reports an attempt's aids when the attempt ends."""

    def play(self, listing: Listing, seed: int, is_last_try: bool) -> PlayedEpisode:
        started = time.monotonic()
        try:
            return cast(PlayedEpisode, self._ask("play", listing, seed, is_last_try))
        except _ActorLostError as error:
            served, report = self._answers["connect"], AgentReport("infrastructure_error", str(error))
            episode = make_briefing(listing, Task.from_json(served["task"]), seed)
            return make_played_episode(
                episode, goals_in(listing), report, None, served, time.monotonic() - started
            )

    def interrupt(self, *, hurry: bool) -> None:
        self._interrupted = True
        ray.kill(self._actor)  # its server and its agent end with it

    def close(self) -> None:
        with contextlib.suppress(ray.exceptions.RayError):
            ray.get(self._actor.close.remote(), timeout=EXIT_SECONDS + 30)
        ray.kill(self._actor)

    def _call(self, method: str, *arguments: Any) -> Any:
        for _ in range(self._plan.limits.retries):
            try:
                return self._call_once(method, *arguments)
            except _ActorLostError as error:
                log.warning("%s", error)
        return self._call_once(method, *arguments)

    def _call_once(self, method: str, *arguments: Any) -> Any:
        if self._is_lost:
            self._replace_actor()
        elif not self._answers:
            self._await_actor()
        self._answers[method] = self._ask(method, *arguments)
        return self._answers[method]

    def _replace_actor(self) -> None:
        ray.kill(self._actor)
        self._actor, self._is_lost = self._new_actor(), False
        if self._interrupted:
            ray.kill(self._actor)
            raise CancelledError
        self._await_actor()
        self._catch_up()

    def _await_actor(self) -> None:
        try:
            self._ask("__ray_ready__", timeout=self._plan.limits.server_timeout)
        except ray.exceptions.GetTimeoutError:
            raise ServerError(
                f"Ray found no room for a worker in {self._plan.limits.server_timeout:g} s. "
                "Check `ray status`, and use fewer --workers or a longer --server-timeout."
            ) from None

    def _catch_up(self) -> None:
        """Restore a new actor's state, and check that its node has the same code and data."""
        identity, served = self._answers.get("load_agent"), self._answers.get("connect")
        found = agent_differences(identity, self._ask("load_agent")) if identity else []
        if found:
            raise InputError(
                f"A Ray node has another agent:\n{format_list(found)}\nGive every node the same code."
            )
        if served:
            require_agreement(served, self._ask("connect"), "A Ray node serves something else")

    def _ask(self, method: str, *arguments: Any, timeout: float | None = None) -> Any:
        try:
            return ray.get(getattr(self._actor, method).remote(*arguments), timeout=timeout)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.GetTimeoutError:
            raise
        except ray.exceptions.RayError as error:
            if self._interrupted:
                raise CancelledError from None
            self._is_lost = True
            if isinstance(error, ray.exceptions.OutOfMemoryError):
                raise _ActorLostError(
                    "Ray killed a worker because memory ran out. Use fewer --workers."
                ) from None
            raise _ActorLostError("A Ray worker died. Check the cluster with `ray status`.") from None


class _ActorLostError(ServerError):
    pass
