"""A task as it is played: its settings, together with its definition."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Iterable, Mapping

from objnav.benchmarks.tasks.actions import Action, TaskAction
from objnav.benchmarks.tasks.definition import TaskDefinition
from objnav.benchmarks.tasks.presets import preset_settings
from objnav.benchmarks.tasks.registry import definition_of
from objnav.benchmarks.tasks.settings import (
    DEGREES,
    PRESET,
    SETTINGS,
    HabitatRelease,
    TaskSettings,
    validate_setting,
)
from objnav.benchmarks.tasks.state import Progress
from objnav.core.errors import InputError, unknown_name


@dataclass(frozen=True)
class Task(TaskSettings):
    """A task with the settings of one run. An agent gets it as `episode.task`.

    It has every [task setting](settings.md#settings) as an attribute, such as `turn_angle` and `max_steps`.
    """

    @property
    def definition(self) -> TaskDefinition:
        """The task's rules, sensors and metrics."""
        return definition_of(self.name)

    @property
    def habitat(self) -> HabitatRelease:
        """For objnav's own use: the release of habitat-sim that the task runs on."""
        habitats = self.definition.habitats
        return next((each for each in habitats if each.version == self.simulator), habitats[0])

    @property
    def actions(self) -> tuple[TaskAction, ...]:
        """The actions that an agent may take."""
        if self.tilt_angle:
            return self.definition.actions
        return tuple(
            each for each in self.definition.actions if each not in (Action.LOOK_UP, Action.LOOK_DOWN)
        )

    @property
    def closing_action(self) -> TaskAction:
        """The action that declares the current goal reached: STOP, or SUBTASK_STOP in GOAT-Bench."""
        return self.definition.closing_action

    def action_name(self, number: int) -> str:
        """Name an action.

        Args:
            number: The action's number.

        Returns:
            A name such as "FORWARD". If the task has no such action, the number as text.
        """
        return next((action.name for action in self.definition.actions if action == number), str(number))

    def progress_after(self, actions: Iterable[int], goal_count: int) -> list[Progress]:
        """For objnav's own use: the progress at the start and after each action, until the episode ends."""
        definition = self.definition
        history = [Progress(self, goal_count)]
        for action in actions:
            if history[-1].terminated:
                break
            history.append(definition.advance(history[-1], action))
        return history

    @property
    def deviations(self) -> dict[str, Any]:
        """The settings that differ from the benchmark's. Any difference makes a run non-standard."""
        return self.differences_from(self.definition.default_settings)

    @property
    def overrides(self) -> dict[str, Any]:
        """For objnav's own use: the overrides that turn the standard task into this one."""
        preset = {PRESET: self.preset} if self.preset else {}
        return {**preset, **self.differences_from(standard_task(self.name).with_overrides(preset))}

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        """For objnav's own use: apply overrides. Raises `InputError` for an unknown name or a bad value."""
        given = dict(overrides)
        preset = given.pop(PRESET, None)
        rgb_hfov = DEGREES.validate_optional("rgb_hfov", given.pop("rgb_hfov", None))
        task = self
        if preset:
            task = dataclasses.replace(task.with_overrides(preset_settings(preset, self.name)), preset=preset)
        task = dataclasses.replace(task, **{name: validate_setting(name, v) for name, v in given.items()})
        if rgb_hfov:
            task = dataclasses.replace(task, hfov=rgb_hfov, depth_hfov=task.depth_hfov or task.hfov)

        versions = [habitat.version for habitat in self.definition.habitats]
        if task.simulator not in ("", *versions):
            raise unknown_name(f"simulator for {self.name}", task.simulator, versions)
        task.check()
        return dataclasses.replace(
            task,
            depth_hfov=0 if task.depth_hfov == task.hfov else task.depth_hfov,
            simulator="" if task.simulator == versions[0] else task.simulator,
        )

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Task:
        """For objnav's own use: read stored settings."""
        unknown = value.keys() - {"name", PRESET, *SETTINGS}
        if unknown:
            raise InputError(
                f"This objnav does not know the setting {min(unknown)!r:.80}. Install a newer objnav."
            )
        return cls(**value)


def standard_task(name: str) -> Task:
    """Return the task with its benchmark's settings."""
    return Task(**dataclasses.asdict(definition_of(name).default_settings))
