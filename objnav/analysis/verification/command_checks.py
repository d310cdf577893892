"""Checks the task and the agent in run.json against the commands that it stores.

A replay cannot see the cameras or who chose the actions, so this is the only check of those claims.
"""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import click

from objnav.benchmarks.setting_options import overrides_among, setting_options
from objnav.benchmarks.tasks import PRESET, standard_task
from objnav.core.errors import InputError
from objnav.runs import Run

_COMMANDS_THAT_PLAY = (["objnav", "eval"], ["objnav", "mcp"])


@click.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True}, add_help_option=False
)
@click.option("--agent")
@setting_options
def _stored_command(**_: Any) -> None:
    """A placeholder command, used only to parse the options of a stored command."""


def command_faults(run: Run) -> Iterator[str]:
    for number, launch in enumerate(run.header["launches"], 1):
        if launch["command"][:2] not in _COMMANDS_THAT_PLAY:
            continue
        try:
            contradictions = list(_contradictions(run, launch["command"][2:]))
        except (click.ClickException, InputError) as error:
            contradictions = [f"is not one that objnav accepts. {error}"]
        yield from (f"the command of launch {number} {each}" for each in contradictions)


def checked_part(command: Sequence[str]) -> list[str]:
    """Reduce a valid stored command to the options that `command_faults` reads."""
    if list(command[:2]) not in _COMMANDS_THAT_PLAY:
        return []
    given = _parse(command[2:])
    kept = [*command[:2], "--agent", "oracle"] if given["agent"] == "oracle" else list(command[:2])
    for name, value in overrides_among(given).items():
        kept += ["--preset", value] if name == PRESET else ["--set", f"{name}={value}"]
    return kept


def _parse(arguments: Sequence[str]) -> dict[str, Any]:
    return _stored_command.make_context("objnav", list(arguments)).params


def _contradictions(run: Run, arguments: Sequence[str]) -> Iterator[str]:
    given = _parse(arguments)
    agent = run.header["agent"]
    if given["agent"] == "oracle" and (agent["kind"], agent["name"]) != ("built-in", "oracle"):
        yield f"runs the oracle, but the run names its agent as {agent['name']}"
    overrides = overrides_among(given)
    if not overrides:  # a running server may have had settings of its own
        return
    commanded = standard_task(run.task.name).with_overrides(overrides)
    for name, value in commanded.differences_from(run.task).items():
        yield f"gives {name} as {value}, but the task has {getattr(run.task, name)}"
