"""Opens the benchmarks' own environments on an index file. Nothing here uses objnav's tasks."""

from __future__ import annotations

import importlib
import sys
from collections import defaultdict
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any
from unittest.mock import MagicMock

import numpy as np

if TYPE_CHECKING:
    import habitat

_GOAT_MODULES = ("config", "dataset.goat_dataset", "measurements.nav")
_GOAT_TASK_MODULES = ("actions", "goat_task", "sensors", "simulator")
_ONLY_FOR_TRAINING = ("torch", "goat_bench.models.encoders.resnet_gn")


def imagenav_env(index: Path, scenes: Path, device: int) -> habitat.Env:
    import habitat

    config = "benchmark/nav/instance_imagenav/instance_imagenav_hm3d_v2.yaml"
    return habitat.Env(habitat.get_config(config, _overrides(index, scenes, device)))


def goat_env(checkout: Path, index: Path, scenes: Path, device: int) -> habitat.Env:
    """Run a checkout of Ram81/goat-bench unchanged, but without its models and its stored goal embeddings."""
    import habitat

    package = sys.modules["goat_bench"] = ModuleType("goat_bench")  # whose own __init__ imports the trainers
    package.__path__ = [str(checkout / "goat_bench")]
    sys.modules.update({name: MagicMock() for name in _ONLY_FOR_TRAINING})
    sys.modules["habitat_baselines.config.default_structured_configs"] = _TrainingConfigs("configs")
    for name in (*_GOAT_MODULES, *(f"task.{name}" for name in _GOAT_TASK_MODULES)):
        importlib.import_module(f"goat_bench.{name}")
    vars(sys.modules["goat_bench.task.sensors"])["load_pickle"] = _blank_embeddings

    # The benchmark's experiment files have these two, and its task file does not.
    navmesh = [
        f"habitat.simulator.navmesh_settings.{each}" for each in ("agent_max_climb=0.1", "cell_height=0.05")
    ]
    task_file = checkout / "config/tasks/goat_stretch_hm3d.yaml"
    return habitat.Env(habitat.get_config(str(task_file), [*_overrides(index, scenes, device), *navmesh]))


class _TrainingConfigs(ModuleType):
    """Stands in for habitat-baselines' config classes, from which GOAT's config module inherits."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (SimpleNamespace,), {})


def _blank_embeddings(path: str) -> dict[str, Any]:
    blank = np.zeros(1024, np.float32)
    if path.endswith("_embedding.pkl"):  # of a scene's photographs
        return defaultdict(lambda: defaultdict(lambda: {"embedding": blank}))
    return defaultdict(lambda: blank)


def _overrides(index: Path, scenes: Path, device: int) -> list[str]:
    return [
        f"habitat.dataset.split={index.parent.name}",
        f"habitat.dataset.data_path='{index}'",
        f"habitat.dataset.scenes_dir='{scenes}'",
        f"habitat.simulator.habitat_sim_v0.gpu_device_id={device}",
        "habitat.environment.iterator_options.shuffle=False",
    ]
