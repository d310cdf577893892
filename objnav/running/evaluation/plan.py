"""How an evaluation's work is arranged.

A *worker* is one server together with the agent that plays on it. With `--envs`, several workers share one
agent. The option `--workers` counts the agents.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from objnav.core.errors import InputError, Range, unknown_name
from objnav.running.agent_process.spec import AgentSpec
from objnav.serving.plan import ServerOptions

MAX_WORKERS = 512
_EXECUTORS = ("local", "ray")


@dataclass(frozen=True)
class WorkerLayout:
    """How many agents and servers there are, and where they run."""

    workers: int | None = None  # None unless --workers was given
    envs: int = 1  # servers for each agent
    servers: Sequence[str] = ()  # the URLs of running servers; without them, servers are started
    executor: str = "local"
    in_process: bool = False
    agent_gpus: int | None = None

    @classmethod
    def from_arguments(
        cls,
        *,
        workers: int | None,
        envs: int,
        servers: Sequence[str],
        executor: str,
        in_process: bool,
        agent_gpus: int | None,
    ) -> WorkerLayout:
        """Validate the options. Raises `InputError` for a bad value, or for options that conflict."""
        workers = Range(1, MAX_WORKERS, whole=True).validate_optional("--workers", workers)
        envs = Range(1, MAX_WORKERS // (workers or 1), whole=True).validate("--envs", envs)
        agent_gpus = Range(0, 64, whole=True).validate_optional("--agent-gpus", agent_gpus)
        servers = [servers] if isinstance(servers, str) else servers
        if executor not in _EXECUTORS:
            raise unknown_name("executor", executor, _EXECUTORS)
        if in_process and ((workers or 1) > 1 or len(servers) > envs or executor != "local"):
            raise InputError(
                "An agent in this process plays on one server. Leave out --workers and --executor."
            )
        if in_process and agent_gpus is not None:
            raise InputError("An agent in this process uses this process's GPUs. Leave out --agent-gpus.")
        if envs > 1 and executor != "local":
            raise InputError(
                "--envs works on one machine or with --server, but not on Ray. Leave out --executor, and "
                "use --shard."
            )
        return cls(
            workers=workers,
            envs=envs,
            servers=servers,
            executor=executor,
            in_process=in_process,
            agent_gpus=agent_gpus,
        )

    @property
    def is_remote(self) -> bool:
        """Whether the servers may be on other machines, and so may not share this machine's cache."""
        return bool(self.servers) or self.executor != "local"


@dataclass(frozen=True)
class Limits:
    seconds_per_step: float
    server_timeout: float
    retries: int  # of an episode whose server failed

    @classmethod
    def from_arguments(cls, seconds_per_step: float, server_timeout: float, retries: int) -> Limits:
        for flag, seconds in (("--seconds-per-step", seconds_per_step), ("--server-timeout", server_timeout)):
            if not 0 < seconds <= 1e6:
                raise InputError(f"{flag} must be above 0 and at most 1000000, not {seconds!r}.")
        return cls(seconds_per_step, server_timeout, Range(0, 100, whole=True).validate("--retries", retries))


@dataclass(frozen=True)
class WorkerPlan:
    agent: AgentSpec
    options: ServerOptions
    folder: Path
    limits: Limits
    layout: WorkerLayout
    url: str | None = None  # of this worker's server; None starts one
