"""Workers as actors on a Ray cluster. Each starts its own server and agent on the node that it lands on."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import logging
import math
from concurrent.futures import CancelledError
from typing import Any, Callable, Iterator, cast

from objnav.episodes.selection import absolute
from objnav.errors import InputError, ServerError
from objnav.evaluation.differences import differences, listed
from objnav.evaluation.servers import require_agreement
from objnav.evaluation.station import Station, StationPlan

try:
    import ray
except ImportError:
    raise InputError("--executor ray needs an extra: pip install 'objnav[ray]'") from None

log = logging.getLogger(__name__)


@contextlib.contextmanager
def ray_stations(plan: StationPlan, count: int) -> Iterator[list[Station]]:
    """Join the cluster at $RAY_ADDRESS, or the one running here, unless the caller has joined one."""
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
        options, offered = plan.options, ray.cluster_resources()
        uses_gpu = options.backend != "embedded" and options.gpu != "cpu" and offered.get("GPU")
        actor_class = ray.remote(
            num_cpus=_share(offered.get("CPU", count), count),
            num_gpus=_share(offered["GPU"], count) if uses_gpu else 0,
            scheduling_strategy="SPREAD",
        )(Station)
        # An actor has another working directory, and sees only the GPU that Ray gave it.
        index_file = absolute(options.dataset or ".")
        options = dataclasses.replace(
            options,
            dataset=str(index_file) if index_file.is_file() else options.dataset,
            data_root=options.data_root and str(absolute(options.data_root)),
            ground_truth=options.ground_truth and str(absolute(options.ground_truth)),
            gpu="cpu" if options.gpu == "cpu" else None,
        )
        plan = dataclasses.replace(plan, options=options)
        yield [cast(Station, _ActorStation(actor_class, plan)) for _ in range(count)]


def _share(offered: float, workers: int) -> float:
    """One unit each, or the fraction at which all the workers fit. Ray counts in ten-thousandths."""
    return 10_000 // math.ceil(workers / offered) / 10_000


class _ActorStation:
    """Forwards the methods of `Station` to an actor, and replaces the actor when its node is lost."""

    def __init__(self, actor_class: Any, plan: StationPlan) -> None:
        self._actor_class, self._plan = actor_class, plan
        self._actor = actor_class.remote(plan)
        self._answers: dict[str, Any] = {}  # the last of each method
        self._interrupted = False

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return functools.partial(self._call, method)

    def interrupt(self) -> None:
        self._interrupted = True
        ray.kill(self._actor)  # its server and its agent end with it

    def close(self) -> None:
        with contextlib.suppress(ray.exceptions.RayError):
            ray.get(self._actor.close.remote(), timeout=30)
        ray.kill(self._actor)

    def _call(self, method: str, *arguments: Any) -> Any:
        for attempt in range(self._plan.retries + 1):
            try:
                if attempt:
                    self._replace_actor()
                elif not self._answers:
                    self._await_actor()
                self._answers[method] = self._ask(method, *arguments)
                return self._answers[method]
            except ray.exceptions.RayActorError:
                if self._interrupted:
                    raise CancelledError from None
                log.warning("A Ray worker died.")
        raise ServerError("A Ray worker died again and again. Check the cluster with `ray status`.")

    def _replace_actor(self) -> None:
        ray.kill(self._actor)
        self._actor = self._actor_class.remote(self._plan)
        if self._interrupted:
            raise CancelledError
        self._await_actor()
        self._catch_up()

    def _await_actor(self) -> None:
        try:
            ray.get(self._actor.__ray_ready__.remote(), timeout=self._plan.server_timeout)
        except ray.exceptions.GetTimeoutError:
            raise ServerError(
                f"Ray found no room for a worker in {self._plan.server_timeout:g} s. "
                "Check `ray status`, and use fewer --workers or a longer --server-timeout."
            ) from None

    def _catch_up(self) -> None:
        """Bring a new actor to where the last one was. Another node may have other code or data."""
        identity, served = self._answers.get("load_agent"), self._answers.get("connect")
        if identity and (found := differences(identity, self._ask("load_agent"))):
            raise InputError(f"A Ray node has another agent:\n{listed(found)}\nGive all the same code.")
        if served:
            require_agreement(served, self._ask("connect"), "A Ray node serves something else")

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            return ray.get(getattr(self._actor, method).remote(*arguments))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
