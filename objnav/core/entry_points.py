"""Finding the plug-ins that installed packages declare, and loading them.

Only a package's own entry points lead to an import. A run folder names its plug-ins, but only so that a
message can say what to install.
"""

from __future__ import annotations

import dataclasses
import importlib
import importlib.machinery
import importlib.util
import sys
from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path
from typing import TypedDict

from objnav.core.errors import InputError

TASK, AGENT = "task", "agent"
_GROUPS = {TASK: "objnav.tasks", AGENT: "objnav.agents"}


class PluginInfo(TypedDict):
    """How a server and a run identify a plug-in."""

    kind: str  # task or agent
    name: str
    package: str  # the name that pip knows
    version: str


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    package: str
    version: str
    target: str  # MODULE:CLASS
    folder: str | None = None  # that holds its top-level module, for an interpreter that lacks the package

    @property
    def info(self) -> PluginInfo:
        return PluginInfo(kind=self.kind, name=self.name, package=self.package, version=self.version)

    def with_folder(self) -> Plugin:
        """Return a copy that another interpreter on this machine can load."""
        spec = importlib.util.find_spec(self._top_module)
        location = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
        if location is None:
            raise self._error(f"its module {self._top_module} is not a file")
        return dataclasses.replace(self, folder=str(Path(location).absolute().parent))

    def load(self) -> object:
        """Import the class. Raises `InputError`, which names the package, if that fails."""
        module, _, attribute = self.target.partition(":")
        try:
            if self.folder and self._top_module not in sys.modules:
                _import_from(self.folder, self._top_module)
            return reduce(getattr, attribute.strip().split("."), importlib.import_module(module.strip()))
        except Exception as error:
            raise self._error(f"{type(error).__name__}: {error}") from error

    @property
    def _top_module(self) -> str:
        return self.target.partition(":")[0].partition(".")[0].strip()

    def _error(self, reason: str) -> InputError:
        return InputError(
            f"{sys.executable} cannot load the {self.kind} plug-in {self.name} of {self.package} "
            f"{self.version} ({reason}). Install what it needs there, or uninstall {self.package}."
        )


_handed_over: dict[tuple[str, str], Plugin] = {}


def hand_over(plugin: Plugin) -> None:
    """Register a plug-in that the parent process found. A server in habitat's interpreter needs this."""
    _handed_over[plugin.kind, plugin.name] = plugin


def plugin_names(kind: str) -> list[str]:
    """List the installed plug-ins, without importing them."""
    plugins = [*_handed_over.values(), *_installed(tuple(sys.path))]
    return sorted({plugin.name for plugin in plugins if plugin.kind == kind})


def find_plugin(kind: str, name: str) -> Plugin | None:
    if (kind, name) in _handed_over:
        return _handed_over[kind, name]
    found = [plugin for plugin in _installed(tuple(sys.path)) if (plugin.kind, plugin.name) == (kind, name)]
    if len(found) > 1:
        packages = " and ".join(plugin.package for plugin in found)
        raise InputError(f"{packages} each have a {kind} named {name}. Uninstall all but one of them.")
    return found[0] if found else None


@lru_cache(maxsize=1)
def _installed(import_path: tuple[str, ...]) -> list[Plugin]:
    import importlib.metadata  # which is slow to import, and most commands need no plug-in

    kinds = {group: kind for kind, group in _GROUPS.items()}
    plugins: dict[tuple[str, str, str], Plugin] = {}
    for distribution in importlib.metadata.distributions(path=list(import_path)):
        for entry in distribution.entry_points:
            if entry.group in kinds:
                package = distribution.metadata["Name"]
                plugin = Plugin(kinds[entry.group], entry.name, package, distribution.version, entry.value)
                # Of two copies of a package, Python imports the one that is earlier on the path.
                plugins.setdefault((plugin.kind, plugin.name, package), plugin)
    return list(plugins.values())


def _import_from(folder: str, name: str) -> None:
    """Import one package from its file.

    Adding its folder to the path would expose incompatible packages too.
    """
    spec = importlib.machinery.PathFinder.find_spec(name, [folder])
    if spec is None:
        raise ModuleNotFoundError(f"{folder} has no module {name}")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if spec.loader:
        spec.loader.exec_module(module)
