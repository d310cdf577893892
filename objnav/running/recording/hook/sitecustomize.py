"""`objnav record` puts this folder first on PYTHONPATH, so every Python that the command starts runs this.

The folder's files run in the user's interpreter: they keep to Python 3.6 and to the standard library.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_SHARES = bool(os.environ.get("OBJNAV_SHARE"))  # with --resume or --workers

# For each of habitat's modules, the functions that wrap its classes.
_WRAPPERS = {"habitat_sim.simulator": ["simulator_watch.watch"], "habitat.core.env": ["env_watch.watch"]}
if _SHARES:
    _WRAPPERS["habitat_sim.simulator"] += ["skipping.restrict_files", "skipping.excuse_overrun"]
    _WRAPPERS["habitat.core.env"].append("skipping.restrict_env")
    _WRAPPERS["habitat.core.benchmark"] = ["skipping.restrict_benchmark"]


class _HabitatFinder:
    """An import hook that finds no modules. It only wraps habitat's classes as soon as they are defined."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = name in _WRAPPERS and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            try:
                sys.path.append(_FOLDER)
                for wrapper in _WRAPPERS[name]:
                    home, _, function = wrapper.partition(".")
                    getattr(importlib.import_module(f"objnav_recorder.{home}"), function)(module)
            except Exception as error:
                print(f"objnav record: cannot watch this habitat ({error!r}).", file=sys.stderr)
            finally:
                sys.path.remove(_FOLDER)

        spec.loader.exec_module = execute_and_watch
        return spec


def _make_way() -> None:
    """Restore the import path, and run the sitecustomize module that this one hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    own = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


if os.environ.get("OBJNAV_JOURNAL"):
    sys.meta_path.insert(0, _HabitatFinder())
_make_way()
