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
_JOURNAL = os.environ.get("OBJNAV_JOURNAL")


class _EnvFinder:
    """An import hook that finds no modules. It only wraps `habitat.Env` as soon as that is defined."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = name == "habitat.core.env" and importlib.machinery.PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            try:
                sys.path.append(_FOLDER)
                importlib.import_module("objnav_watcher").watch(module.Env, _JOURNAL)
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


if _JOURNAL:
    sys.meta_path.insert(0, _EnvFinder())
_make_way()
