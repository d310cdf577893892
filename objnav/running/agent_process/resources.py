"""Assigns GPUs to agents, and estimates whether the workers fit in memory."""

from __future__ import annotations

import contextlib
import math
import os
import re
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple

import psutil

from objnav.core.errors import InputError
from objnav.core.gpus import nvidia_gpus
from objnav.core.text import pluralize

GPUS_VARIABLE = "CUDA_VISIBLE_DEVICES"
SERVER_BYTES = 550e6  # on a house of HM3D's size


def visible_gpus() -> list[str]:
    """List the visible GPUs by their CUDA names, which may be UUIDs."""
    if GPUS_VARIABLE not in os.environ:
        return [str(index) for index in range(nvidia_gpus())]
    names = [name.strip() for name in os.environ[GPUS_VARIABLE].split(",")]
    return names[: next((i for i, name in enumerate(names) if name in ("", "-1")), None)]  # CUDA stops there


def environment_for(agent: int, agents: int, gpus_each: int | None) -> dict[str, str]:
    """Return each agent's GPUs, with its own first. Unless `gpus_each` is given, it sees the others too."""
    gpus = visible_gpus()
    if gpus_each is not None and gpus_each > len(gpus):
        raise InputError(
            f"--agent-gpus is {gpus_each}, with {pluralize(len(gpus), 'GPU')} visible. "
            f"Lower it, or check ${GPUS_VARIABLE}."
        )
    if gpus_each is None and (agent == 0 or len(gpus) < 2):
        return {}
    first = agent * (gpus_each or max(1, len(gpus) // agents)) % max(1, len(gpus))
    return {GPUS_VARIABLE: ",".join((gpus[first:] + gpus[:first])[:gpus_each])}


class Memory(NamedTuple):
    """Free memory, in bytes."""

    main: float
    gpus: list[float]

    @classmethod
    def now(cls, root: Path = Path("/")) -> Memory:
        return cls(min(_main_limits(root)), _free_on_gpus())


def own_bytes() -> float:
    """Estimate the memory that another copy of this process would use. Mapped files would be shared."""
    memory = psutil.Process().memory_info()
    return float(memory.rss - getattr(memory, "shared", 0))  # only Linux reports the shared part


def shortages(before: Memory, after: Memory, agent_bytes: float, agents: int, servers: int) -> Iterator[str]:
    """`before` and `after` were measured around the loading of the first agent, which used `agent_bytes`."""
    needed = agents * agent_bytes + servers * SERVER_BYTES
    if needed > before.main:
        yield (
            f"{pluralize(agents, 'agent')} of {agent_bytes / 1e9:.1f} GB and {pluralize(servers, 'server')} "
            f"need about {needed / 1e9:.1f} GB of memory, and {before.main / 1e9:.1f} GB is free. "
            "Use fewer --workers or --envs."
        )
    taken, free = max(((was - left, was) for was, left in zip(before.gpus, after.gpus)), default=(0, 0))
    sharing = math.ceil(agents / max(1, len(visible_gpus())))
    if sharing * taken > free:
        yield (
            f"{sharing} agents of {taken / 1e9:.1f} GB would share a GPU that has {free / 1e9:.1f} GB free. "
            "Use fewer --workers. With --envs, one BatchAgent plays on several servers."
        )


def _main_limits(root: Path) -> Iterator[float]:
    """Yield the free memory of the machine, and of each control group, as in Docker or Slurm."""
    yield psutil.virtual_memory().available
    with contextlib.suppress(OSError):
        own = Path((root / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        for group in (root / "sys/fs/cgroup" / each for each in (own, *own.parents)):
            limit = _field(group / "memory.max", "")
            if limit is not None:
                yield limit - (_field(group / "memory.stat", "anon") or 0)


def _field(file: Path, name: str) -> float | None:
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{name}\s*(\d+)", file.read_text(), re.MULTILINE):
            return int(found[1])
    return None


def _free_on_gpus() -> list[float]:
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    try:
        return [float(line) * 2**20 for line in subprocess.check_output(query, timeout=10).split()]
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
