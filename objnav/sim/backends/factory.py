"""Creates backends in this process."""

from __future__ import annotations

import contextlib
import io
import logging
import sys

from objnav.benchmarks.tasks import Task
from objnav.core.errors import InputError, SimulatorError
from objnav.core.gpus import nvidia_gpus
from objnav.sim.backends.habitat import egl
from objnav.sim.backends.interface import Backend

log = logging.getLogger(__name__)


class BackendFactory:
    """Creates one kind of backend on one device, for any task."""

    def __init__(self, kind: str, gpu: int | str | None = None) -> None:
        self.kind = kind
        self._gpu = gpu
        self._device: int | None = None

    def check(self, task: Task) -> None:
        """Refuse a task that this process's simulator cannot run, without disturbing a running backend."""
        if self.kind == "embedded":
            return
        if task.navmesh_rules:
            raise InputError(
                f"The habitat backend does not have the navmesh rules of habitat-sim {task.navmesh_rules}. "
                "Use --backend embedded."
            )
        if self._device is None:
            self._device = self._open_device()
        import habitat_sim

        title, needed = task.definition.nodes.title, task.habitat
        if habitat_sim.__version__ != needed.version:
            here = habitat_sim.__version__
            message = (
                f"{title} needs habitat-sim {needed.version}, but {sys.executable} has {here}. Start a "
                f"server with ${needed.variable} naming an interpreter that has {needed.version}, or use the "
                f"`{needed.service}` service of compose.yaml."
            )
            if any(each.version == here for each in task.definition.habitats):
                message += f" To use the installed version, add --set simulator={here}."
            raise InputError(message)

    def create(self, task: Task) -> Backend:
        self.check(task)
        if self._device is None:
            from objnav.sim.backends.embedded.backend import EmbeddedBackend

            return EmbeddedBackend(task)
        if not task.definition.uses_habitat_lab:
            from objnav.sim.backends.habitat.sim import SimBackend

            return SimBackend(task, self._device)
        try:
            with contextlib.redirect_stderr(io.StringIO()):  # gym prints a notice about its own age
                from objnav.sim.backends.habitat.lab import LabBackend
        except ImportError as error:
            raise SimulatorError(
                f"{sys.executable} cannot import habitat-lab ({error}). Install habitat-lab==0.2.420230405."
            ) from error
        return LabBackend(task, self._device)

    def _open_device(self) -> int:
        gpu = self._gpu
        if gpu is None:
            gpu = 0 if nvidia_gpus() else "cpu"
            if gpu == "cpu":
                log.warning("No NVIDIA GPU was found, so habitat renders on the CPU.")
        device = egl.CPU if gpu == "cpu" else int(gpu)
        egl.select_device(device)
        egl.probe(device)
        return device
