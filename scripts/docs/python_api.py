"""The Python reference, from the docstrings, and the check that those docstrings are complete."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Iterator

import griffe

import objnav
import objnav.plugins
from scripts.docs.markdown import code, table

ROOT = Path(__file__).parents[2]
INTERNAL = "For objnav's own use"  # begins the docstring of a member that the reference leaves out

# A name with a dot is a class that users get as a result, and never import.
MAIN_SECTIONS = {
    "Writing an agent": (
        *("Agent", "BatchAgent", "Briefing", "benchmarks.tasks.task.Task", "Observation", "Goal"),
        *("serving.client.results.View", "Action", "Waypoint", "TurnAndWalk", "Notes", "EpisodeResult"),
    ),
    "Making a run": (
        *("evaluate", "open_run", "running.loops.open_run.OpenRun", "running.loops.open_run.OpenEpisode"),
        "NavigationEnv",
    ),
    "Reading a run": ("read_run", "analysis.reports.results.RunResults"),
    "Using a server": (
        "LocalServer",
        "Client",
        "serving.client.results.Step",
        "serving.client.results.Snapshot",
    ),
    "Errors": ("ObjnavError",),
}
PLUGIN_CONSTANTS = {
    "COMMON_METRICS": "The metrics that every task must have: `distance_to_goal`, `success` and `spl`",
    "COMMON_SENSORS": "The sensors that every task must have",
    "HIGHER": "A value for `Metric.better`",
    "LOWER": "A value for `Metric.better`",
    "Json": "The type of an object in an episode file",
    "OBJECTNAV_SETTINGS": "ObjectNav's `TaskSettings`, as a starting point",
}
_SIGNATURE_WIDTH = 90


def main_page() -> Iterator[str]:
    yield "# Python API"
    yield (
        "Import these names from `objnav`, except for the classes that you only get as a result. "
        "[Write an agent](../guides/agents.md) and [Use your own loop](../guides/own-loop.md) have examples."
    )
    for heading, names in MAIN_SECTIONS.items():
        yield f"## {heading}"
        for name in names:
            yield from _describe(_find(name))


def plugin_page() -> Iterator[str]:
    yield "# Plug-in API"
    yield (
        "Import these names from `objnav.plugins`, which also has [`Action`](python.md#action) and "
        "[`Goal`](python.md#goal). [Write a plug-in](../guides/plugins.md) has an example."
    )
    yield "## Constants"
    yield table(["Name", "Meaning"], ([code(name), text] for name, text in PLUGIN_CONSTANTS.items()))
    yield "## Classes and functions"
    for item in _plugin_objects():
        yield from _describe(item)


def public_objects() -> list[griffe.Object]:
    return [*(_find(name) for names in MAIN_SECTIONS.values() for name in names), *_plugin_objects()]


def docstring_gaps() -> list[str]:
    """List what the public docstrings leave out. Ruff checks only the sections that exist."""
    listed = {name for names in MAIN_SECTIONS.values() for name in names}
    gaps = [f"objnav.{name} is in no section of the reference" for name in set(objnav.__all__) - listed]
    for item in public_objects():
        for each in (item, *_members(item)):
            gaps += [f"{each.path} lacks {gap}" for gap in gaps_in(each)]
    return gaps


def gaps_in(item: griffe.Object) -> Iterator[str]:
    if not item.docstring:
        yield "a docstring"
        return
    sections = {section.kind.value: section.value for section in item.docstring.parse("google")}
    if item.is_class:
        described = {each.name for each in sections.get("attributes", ())}
        fields = set(_fields(item)) - described
        # The settings page describes the fields of TaskSettings.
        if fields and item.name != "TaskSettings":
            yield f"the attributes {', '.join(sorted(fields))}"
    if item.is_function or "parameters" in sections:
        described = {each.name.lstrip("*") for each in sections.get("parameters", ())}
        missing = [each.name for each in _parameters(item) if each.name not in described]
        if missing:
            yield f"the arguments {', '.join(missing)}"
    if item.is_function:
        if str(item.returns) != "None" and not sections.keys() & {"returns", "yields"}:
            yield "its result"
        raises = re.search(r"^\s*raise\b", item.source, re.MULTILINE)
        if raises and "raises" not in sections and item.parent.name != "Notes":  # Notes catches its own
            yield "its errors"


@functools.lru_cache
def _package() -> griffe.Module:
    return griffe.load("objnav", search_paths=[ROOT])


def _find(name: str) -> griffe.Object:
    found = _package()[name]
    return found.final_target if found.is_alias else found


def _plugin_objects() -> list[griffe.Object]:
    names = set(objnav.plugins.__all__) - set(PLUGIN_CONSTANTS) - set(objnav.__all__)
    return [
        _find(f"plugins.{name}") for name in sorted(names, key=lambda name: (name != "TaskDefinition", name))
    ]


def _fields(item: griffe.Class) -> Iterator[str]:
    """Yield the public attributes that a class's body declares."""
    for name, member in item.members.items():
        is_declared = "class-attribute" in member.labels or (member.is_attribute and member.value is None)
        if is_declared and "property" not in member.labels and name[0] != "_" and name != "metadata":
            yield name


def _members(item: griffe.Object) -> list[griffe.Object]:
    """Return a class's public methods and properties, with those of a base that has no entry of its own."""
    if not item.is_class:
        return []
    members = dict(item.members)
    if item.name == "LocalServer":
        members.update(item.resolved_bases[0].members)
    return [
        member
        for name, member in members.items()
        if (member.is_function or "property" in member.labels)
        and not name.startswith("_")
        and not (member.docstring and member.docstring.value.startswith(INTERNAL))
    ]


def _parameters(item: griffe.Object) -> list[griffe.Parameter]:
    return [each for each in item.parameters if each.name != "self"]


def _describe(item: griffe.Object) -> Iterator[str]:
    yield f"### {item.name}"
    yield from _body(item, item.name)
    for member in _members(item):
        if member.is_function:
            yield f"#### {item.name}.{member.name}"
            yield from _body(member, member.name)


def _body(item: griffe.Object, name: str) -> Iterator[str]:
    sections = item.docstring.parse("google")
    if item.is_function or any(section.kind.value == "parameters" for section in sections):
        yield f"```python\n{_signature(item, name)}\n```"
    attributes = []
    for section in sections:
        kind = section.kind.value
        if kind == "text":
            yield section.value
        elif kind == "parameters":
            yield table(
                ["Argument", "Meaning"], ([code(each.name), each.description] for each in section.value)
            )
        elif kind == "attributes":
            attributes = [[code(each.name), each.description] for each in section.value]
        elif kind == "raises":
            for each in section.value:
                yield f"**Raises {code(each.annotation)}:** {' '.join(each.description.split())}"
        elif kind in ("returns", "yields"):
            yield f"**{kind.title()}:** {' '.join(each.description for each in section.value)}"
        else:
            raise ValueError(f"{item.path} has a {kind} section, which the reference cannot show.")
    attributes += [[code(each.name), each.docstring.value] for each in _members(item) if not each.is_function]
    if attributes:
        yield table(["Attribute", "Meaning"], attributes)


def _signature(item: griffe.Object, name: str) -> str:
    parts = []
    for each in _parameters(item):
        kind = each.kind
        if kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        stars = {kind.var_positional: "*", kind.var_keyword: "**"}.get(kind, "")
        default = "" if stars or each.default is None else f" = {each.default}"
        parts.append(f"{stars}{each.name}: {each.annotation}{default}")
    result = f" -> {item.returns}" if item.is_function else ""
    one_line = f"{name}({', '.join(parts)}){result}"
    if len(one_line) <= _SIGNATURE_WIDTH:
        return one_line
    return "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){result}"])
