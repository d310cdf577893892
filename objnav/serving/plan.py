"""A server's options, and the choice of its backend and interpreter."""

from __future__ import annotations

import dataclasses
import importlib.util
import json
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping

from objnav.benchmarks.episodes import READER_VERSION, Split, SplitSource, absolute, resolve_source
from objnav.benchmarks.tasks import PRESET, Task, standard_task
from objnav.benchmarks.tasks.registry import task_plugin
from objnav.core.entry_points import Plugin
from objnav.core.errors import InputError, unknown_name
from objnav.core.gpus import Gpu

BACKENDS = ("auto", "habitat", "embedded")
DEFAULT_PORT = 8000
TOKEN_VARIABLE = "OBJNAV_TOKEN"


@dataclass(frozen=True)
class ServerOptions:
    dataset: str | None = None
    split: str | None = None
    data_root: str | None = None
    backend: str = "auto"
    gpu: Gpu = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # of task settings
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT  # 0 takes a free one
    allowed_hosts: tuple[str, ...] = ()
    task: str | None = None  # these two are for a user's own episodes
    ground_truth: str | None = None
    reader_version: int = READER_VERSION

    @classmethod
    def of(
        cls, overrides: Mapping[str, Any] | None, preset: str | None = None, **given: Any
    ) -> ServerOptions:
        """Build options from the arguments of the public API, which may be paths."""
        texts = {name: os.fspath(value) for name, value in given.items() if isinstance(value, os.PathLike)}
        return cls(
            **{**given, **texts}, overrides={**({PRESET: preset} if preset else {}), **(overrides or {})}
        )

    @property
    def absolute_root(self) -> str | None:
        return str(absolute(self.data_root)) if self.data_root else None

    def source(self) -> SplitSource:
        return resolve_source(
            self.dataset, self.split, self.data_root, self.task, self.ground_truth, self.reader_version
        )

    def with_source(self, source: SplitSource) -> ServerOptions:
        return dataclasses.replace(
            self,
            dataset=source.dataset,
            split=source.split,
            # The sample is in the package, but the panel can switch to the corpora of the user's root.
            data_root=self.data_root if source.is_sample else str(source.data_root),
            task=source.task,
            ground_truth=str(source.ground_truth) if source.ground_truth else None,
            reader_version=source.reader_version,
        )


@dataclass(frozen=True)
class ServerPlan:
    """Options with every default resolved, so that they mean the same in any process and folder."""

    options: ServerOptions
    task_name: str
    backend: str  # "habitat" or "embedded"; `options.backend` still says what was asked for
    python: str
    plugin: Plugin | None = None  # that defines the task; `python` need not have it installed

    @property
    def task(self) -> Task:
        return standard_task(self.task_name).with_overrides(self.options.overrides)

    def command(self, *arguments: str) -> list[str]:
        return command_in(
            self.python, "objnav.serving.server", json.dumps(dataclasses.asdict(self)), *arguments
        )

    @classmethod
    def from_argument(cls, argument: str) -> ServerPlan:
        fields = json.loads(argument)
        options, plugin = fields.pop("options"), fields.pop("plugin")
        return cls(**fields, options=ServerOptions(**options), plugin=Plugin(**plugin) if plugin else None)


def plan_server(options: ServerOptions) -> ServerPlan:
    """Check what can be checked without a simulator, and decide where the server runs."""
    if options.backend not in BACKENDS:
        raise unknown_name("backend", options.backend, BACKENDS)
    source = options.source()
    task_name = source.corpus.task if source.corpus else Split(source).task
    task = standard_task(task_name).with_overrides(options.overrides)
    python = None if options.backend == "embedded" else habitat_python(task)
    if python is None and options.backend == "habitat":
        raise InputError(_no_habitat(task))
    if python is None and options.backend == "auto":
        refuse_silent_fallback(source, task)
    backend = "habitat" if python else "embedded"
    plugin = task_plugin(task_name)
    return ServerPlan(
        options=options.with_source(source),
        task_name=task_name,
        backend=backend,
        python=python or sys.executable,
        plugin=plugin.with_folder() if plugin else None,
    )


def refuse_silent_fallback(source: SplitSource, task: Task) -> None:
    if not source.is_sample:
        raise InputError(
            f"{_no_habitat(task)} To run {source} without habitat, pass --backend embedded, which builds "
            "the navmeshes and renders on the CPU."
        )


def habitat_python(task: Task) -> str | None:
    """Return the interpreter that has habitat for this task, if there is one."""
    variable = task.habitat.variable
    if named := os.environ.get(variable):
        python = shutil.which(Path(named).expanduser().as_posix())
        if python is None:
            raise InputError(f"${variable} is {named!r}, which is not a program. Set it to habitat's python.")
        return str(Path(python).absolute())
    return sys.executable if importlib.util.find_spec("habitat_sim") else None


def command_in(python: str, module: str, *arguments: str) -> list[str]:
    """Build the command that runs one of objnav's modules, even where objnav is not installed."""
    return [python, str(Path(__file__).parents[1] / "bootstrap.py"), module, *arguments]


def _no_habitat(task: Task) -> str:
    needed = task.habitat
    return (
        f"habitat-sim {needed.version} is not installed here. Use the `{needed.service}` service of "
        f"compose.yaml, or set ${needed.variable} to an interpreter that has it."
    )
