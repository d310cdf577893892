"""`python free_drawing.py SCRIPT ARGS...` runs a script in which habitat's drawing costs nothing.

That is nearly so on a GPU, where what is left is the cost of all that surrounds the drawing. Each camera
draws once, and from then on hands over that frame as stock does: flipped, and through its noise model.
"""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import runpy
import sys
from types import ModuleType
from typing import Any

import numpy as np


def _make_free(sensor_class: Any) -> None:
    draw, read = sensor_class.draw_observation, sensor_class.get_observation

    def get_observation(sensor: Any) -> Any:
        if not hasattr(sensor, "has_drawn"):
            draw(sensor)
            read(sensor)
            sensor.has_drawn = True
        return sensor._noise_model(np.flip(sensor._buffer, axis=0))

    sensor_class.draw_observation, sensor_class.get_observation = lambda _: None, get_observation


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _make_free(module.Sensor)


class _Finder(importlib.abc.MetaPathFinder):
    """Waits for the script to import habitat, since it chooses a device first."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if name != "habitat_sim.simulator" or not (
            spec := importlib.machinery.PathFinder.find_spec(name, path)
        ):
            return None
        spec.loader = _Loader(name, str(spec.origin))
        return spec


if __name__ == "__main__":
    sys.meta_path.insert(0, _Finder())
    del sys.argv[0], sys.path[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
