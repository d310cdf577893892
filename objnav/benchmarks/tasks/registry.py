"""Finding a task by its name: one of objnav's own, or a plug-in."""

from __future__ import annotations

import logging
from functools import lru_cache
from typing import Iterator, Sequence

from objnav.benchmarks.tasks.actions import Action
from objnav.benchmarks.tasks.builtin.goat import Goat
from objnav.benchmarks.tasks.builtin.imagenav import ImageNav
from objnav.benchmarks.tasks.builtin.objectnav import ObjectNav
from objnav.benchmarks.tasks.builtin.other_benchmarks import other_benchmark
from objnav.benchmarks.tasks.builtin.ovon import Ovon
from objnav.benchmarks.tasks.builtin.vln import R2rCe, RxrCe
from objnav.benchmarks.tasks.definition import TaskDefinition
from objnav.benchmarks.tasks.entries import Json
from objnav.benchmarks.tasks.metrics import COMMON
from objnav.benchmarks.tasks.sensors import COMMON_SENSORS, Sensor
from objnav.core.entry_points import TASK, Plugin, PluginInfo, find_plugin, plugin_names
from objnav.core.errors import InputError
from objnav.core.text import one_line

log = logging.getLogger(__name__)

_OBJECTNAV = ObjectNav()
BUILT_IN_TASKS: dict[str, TaskDefinition] = {
    definition.name: definition for definition in (_OBJECTNAV, Ovon(), R2rCe(), RxrCe(), ImageNav(), Goat())
}
_loaded_plugins: dict[str, TaskDefinition] = {}


def task_names() -> list[str]:
    """List the names of all tasks, without importing any plug-in."""
    return list(dict.fromkeys([*BUILT_IN_TASKS, *plugin_names(TASK)]))


def task_plugin(name: str) -> Plugin | None:
    """Return the task's plug-in, or None for a built-in task, which a plug-in cannot replace."""
    return None if name in BUILT_IN_TASKS else find_plugin(TASK, name)


def plugins_of_task(name: str) -> list[PluginInfo]:
    plugin = task_plugin(name)
    return [plugin.info] if plugin else []


def definition_of(name: str) -> TaskDefinition:
    definition = BUILT_IN_TASKS.get(name) or _loaded_plugins.get(name)
    if definition:
        return definition
    plugin = task_plugin(name)
    if plugin is None:
        raise InputError(
            f"This objnav does not know the task {name!r:.80}. Install a newer objnav, or the task's plug-in."
        )
    definition = _loaded_plugins[name] = _load(plugin)
    return definition


def require_task(name: str, plugins: Sequence[PluginInfo]) -> None:
    """Raise `InputError`, saying what to install, if the task needs one of `plugins` that is missing."""
    for plugin in plugins:
        if (plugin["kind"], plugin["name"]) == (TASK, name) and name not in task_names():
            needed = one_line(f"{plugin['package']:.80}=={plugin['version']:.40}")
            raise InputError(
                f"The task {name!r:.80} comes from a plug-in that is not installed. "
                f"If you trust its authors, install the package {needed}."
            )


def all_definitions() -> Iterator[TaskDefinition]:
    """Yield all tasks. Built-in ones come first, so that a caller who stops early imports no plug-in."""
    yield from BUILT_IN_TASKS.values()
    for name in plugin_names(TASK):
        if name not in BUILT_IN_TASKS:
            definition = _definition_unless_broken(name)
            if definition:
                yield definition


def recognise_task(entry: Json, document: Json, named: str | None) -> TaskDefinition | str:
    """Return the task of an episode, or the name of the unsupported benchmark that it belongs to.

    If the user or the corpus has `named` a built-in task, no plug-in can claim the episode.
    """
    candidates: Iterator[TaskDefinition]
    if named is None:
        candidates = all_definitions()
    elif named in BUILT_IN_TASKS:
        candidates = iter(BUILT_IN_TASKS.values())
    else:
        candidates = iter([definition_of(named), *BUILT_IN_TASKS.values()])
    for definition in candidates:
        if definition.recognises(entry):
            return definition
    return other_benchmark(entry, document) or _OBJECTNAV


def sensors_of_nodeset(nodeset: str) -> dict[str, Sensor]:
    """Return a nodeset's sensors by name. Without the task's plug-in, only the common sensors are known."""
    definition = next((each for each in all_definitions() if each.nodes.name == nodeset), None)
    return {sensor.name: sensor for sensor in (definition.sensors if definition else COMMON_SENSORS)}


@lru_cache(maxsize=None)  # so that it warns once
def _definition_unless_broken(name: str) -> TaskDefinition | None:
    try:
        return definition_of(name)
    except InputError as error:
        log.warning("%s", error)
        return None


def _load(plugin: Plugin) -> TaskDefinition:
    loaded = plugin.load()
    try:
        if not (isinstance(loaded, type) and issubclass(loaded, TaskDefinition)):
            raise TypeError(f"{plugin.target} is not a subclass of objnav.plugins.TaskDefinition")
        definition = loaded()
        _check(definition, plugin.name)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"The task plug-in {plugin.name} of {plugin.package} {plugin.version} is faulty: {error}. "
            f"Correct it, or uninstall {plugin.package}."
        ) from error
    return definition


def _check(definition: TaskDefinition, name: str) -> None:
    if definition.name != name:
        raise ValueError(f"its default_settings have the name {definition.name}, but its entry point {name}")
    if not definition.title or any(definition.nodes.name == t.nodes.name for t in BUILT_IN_TASKS.values()):
        raise ValueError("it needs a title, and a nodeset name that no built-in task has")
    if not set(COMMON) <= set(definition.metrics):
        raise ValueError("its metrics must include COMMON_METRICS")
    if not set(COMMON_SENSORS) <= set(definition.sensors):
        raise ValueError("its sensors must include COMMON_SENSORS")
    if any(action.value < len(Action) for action in definition.own_actions):
        raise ValueError(f"its own actions must have numbers from {len(Action)} up")
    if definition.closing_action not in definition.actions:
        raise ValueError("its closing_action is not one of its actions")
    if any(corpus.task != name for corpus in definition.corpora):
        raise ValueError(f"each of its corpora must have the task {name}")
