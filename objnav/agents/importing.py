"""Importing the class that `--agent` names."""

from __future__ import annotations

import ast
import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from objnav.core.entry_points import AGENT, Plugin, find_plugin
from objnav.core.errors import InputError, unknown_name


class BuiltIn(NamedTuple):
    """A built-in agent. Its class is named by a string, because its packages may not be installed."""

    module: str
    class_name: str
    version: int  # raise it when the agent acts differently, so that its older runs are not continued

    def is_class(self, kind: type) -> bool:
        return (kind.__module__, kind.__qualname__) == (self.module, self.class_name)


BUILT_IN = {
    "oracle": BuiltIn("objnav.agents.builtin", "OracleAgent", version=1),
    "random": BuiltIn("objnav.agents.builtin", "RandomAgent", version=1),
    "baseline": BuiltIn("objnav.baseline.agent", "Baseline", version=2),
}


def agent_plugin(spec: object) -> Plugin | None:
    """Return the plug-in that `--agent` names, if any. A plug-in cannot replace a built-in agent."""
    if not isinstance(spec, str) or spec in BUILT_IN or ":" in spec:
        return None
    return find_plugin(AGENT, spec)


def import_class(spec: str) -> object:
    """`spec` is the name of a built-in agent or a plug-in, MODULE:CLASS or FILE.py:CLASS."""
    if spec in BUILT_IN:
        return getattr(importlib.import_module(BUILT_IN[spec].module), BUILT_IN[spec].class_name)
    plugin = agent_plugin(spec)
    if plugin:
        return plugin.load()
    source, _, class_name = spec.rpartition(":")
    module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    try:
        return functools.reduce(getattr, class_name.split("."), module)
    except AttributeError:
        classes = [name for name, value in vars(module).items() if isinstance(value, type)]
        raise unknown_name(f"class in {module.__name__}", class_name, classes) from None


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"{error}. Install it, or run objnav from the folder that holds it.") from error


def _import_file(file: Path) -> ModuleType:
    if not file.is_file():
        raise InputError(f"{file} is not a file. Check the path.")
    root = _import_root(file)
    parts = list(file.relative_to(root).with_suffix("").parts)
    if len(parts) > 1 and parts[-1] == "__init__":
        parts.pop()
    if dotted := [part for part in parts if "." in part]:
        raise InputError(f"Python cannot import a name with a dot in it. Rename {dotted[0]}.")
    sys.path.insert(0, str(root))
    sys.path.append(str(file.parent))  # so that it finds its neighbours, as it does when it is run
    name = ".".join(parts)
    module = _import_module(name)
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise InputError(f"Another module is named {name}. Rename {file.name} or its folder.")
    return module


def _import_root(file: Path) -> Path:
    """Return the file's folder, or the parent of its package if the file has relative imports."""
    nodes = ast.walk(ast.parse(file.read_bytes(), str(file)))
    depth = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    root = file.parents[min(depth, len(file.parents) - 1)]
    while depth and (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root
