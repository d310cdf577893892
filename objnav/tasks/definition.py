"""All that objnav needs to know of a task. To add one, `register` a subclass in a module of this package."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Callable, Collection, NamedTuple, Sequence

from objnav.errors import InputError
from objnav.geometry import Vec3
from objnav.tasks.goals import Brief, Goal, Json
from objnav.tasks.leaderboards import Track
from objnav.tasks.metrics import COMMON, Metric, Metrics
from objnav.tasks.other_benchmarks import other_benchmark
from objnav.tasks.sensors import CAMERA, METRES, ODOMETRY, SEMANTICS, Sensor
from objnav.tasks.settings import HABITAT_024, Action, Habitat, Task


class Nodes(NamedTuple):
    """The task's nodeset. One server serves all the tasks that share it, so they must share sensors too."""

    name: str
    title: str
    goal_field: str | None = None  # the field of `Brief` that `reset` gives
    goal_radius: float = 0.36  # the default of `step_pose`
    text_scores: bool = False
    resizable: bool = False  # `reset` can change the resolutions and the step budget


class Definition(ABC):
    """A reader of entries may raise KeyError, TypeError or ValueError: the file and episode get the blame."""

    title: str
    standard: Task  # the benchmark's settings, under the name that --task takes
    nodes: Nodes
    habitats: tuple[Habitat, ...] = (HABITAT_024,)  # that it can run on; the first is the benchmark's
    has_lab = True  # it runs under habitat-lab, which hands on the scene dataset config
    actions: tuple[Action, ...] = tuple(Action)
    has_free_turns = False  # `step_hightolow` turns by any angle, at no step
    metrics: tuple[Metric, ...] = COMMON  # add to these, and remove none
    packages: tuple[str, ...] = ()  # that its metrics import
    sensors: tuple[Sensor, ...] = (*CAMERA, *ODOMETRY, *SEMANTICS)
    depth_units = METRES  # unless an agent asks for others
    has_viewpoints = False  # the goal's points are places to stand, so scores are also given with them moved
    has_ground_truth = False  # a `_gt` file beside the episodes gives each one's `Goal.ground_truth`
    oracle_radius = math.inf  # the oracle stops within this, or within the success radius if that is less
    also_reads: tuple[str, ...] = ()  # the tasks whose files have the same format
    leaderboards: tuple[tuple[str, Callable[[Sequence[Track]], str]], ...] = ()  # the formats of `export`
    leaderboard_notice: str | None = None  # said of a test split, and with each export for a leaderboard
    is_in_first_release = (
        False  # which took a later task's files for ObjectNav's, as its stored runs still do
    )

    @abstractmethod
    def recognises(self, entry: Json) -> bool:
        """Whether an episode has fields that only this task's have."""

    @abstractmethod
    def brief(self, entry: Json, document: Json) -> Brief:
        """Called for every episode as a split opens, so leave the bulky parts to `goal`."""

    @abstractmethod
    def goal(self, entry: Json, document: Json) -> Goal: ...

    def goal_key(self, entry: Json, document: Json) -> str | None:
        """Episodes of one file with the same key share one `Goal`."""
        return None

    def explain_guess(self, file: Path, recognised: Collection[str]) -> str | None:
        """What to say when nobody named the task. Raises `InputError` if it is too unsure a guess."""
        return None

    def honest_variants(self, task: Task, goal: Goal, path: Sequence[Vec3], own: Metrics) -> list[Metrics]:
        """What another machine may measure for the walk that measures `own` here."""
        return []


DEFINITIONS: dict[str, Definition] = {}


def register(kind: type[Definition]) -> type[Definition]:
    DEFINITIONS[kind.standard.name] = kind()
    return kind


def definition_of(task_name: str) -> Definition:
    if task_name not in DEFINITIONS:
        raise InputError(f"This objnav does not know the task {task_name!r:.80}. Install a newer objnav.")
    return DEFINITIONS[task_name]


def definition_for(entry: Json, document: Json, *, lenient: bool = False) -> Definition | str:
    """The task that an episode is for, or else the name of the benchmark that it is from."""
    known = (each for each in DEFINITIONS.values() if each.is_in_first_release or not lenient)
    recognised = next((each for each in known if each.recognises(entry)), None)
    return recognised or (not lenient and other_benchmark(entry, document)) or DEFINITIONS["objectnav"]
