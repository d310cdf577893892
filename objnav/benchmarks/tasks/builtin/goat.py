"""GOAT-Bench: reach several goals in a row, each given as a category, a description or a photograph.

The rules are those of the benchmark's code, which differ from those in its README.
"""

from __future__ import annotations

import dataclasses
import enum
import math
from typing import Any, Sequence

from objnav.benchmarks.tasks.actions import Action
from objnav.benchmarks.tasks.builtin.objectnav import ObjectNav
from objnav.benchmarks.tasks.builtin.ovon import Ovon
from objnav.benchmarks.tasks.definition import NodesetSpec, TaskDefinition
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json, read_photo_of, read_text, read_viewpoints
from objnav.benchmarks.tasks.goals import CATEGORY, DESCRIPTION, IMAGE, Goal, Target
from objnav.benchmarks.tasks.metrics import COMMON, LEAST_START_DISTANCE, SPL, SUCCESS, Metric
from objnav.benchmarks.tasks.state import EpisodeState, LegState
from objnav.core.cameras import CameraView

# The files' names for the kinds of goal, in the order in which the sensor `current_subtask` numbers them.
_KINDS = {"object": CATEGORY, "description": DESCRIPTION, "image": IMAGE}
_MOST_WORDS = 55  # the reference drops a longer description, and then crashes


class GoatAction(enum.IntEnum):
    SUBTASK_STOP = 6


def _soft_spl(leg: LegState) -> float:
    if not leg.is_judged or math.isinf(leg.start_distance):
        return 0.0
    return max(0.0, 1 - leg.distance / leg.start_distance) * leg.efficiency


PARTIAL_SUCCESS = Metric(
    "partial_success",
    "Partial success",
    "%",
    lambda state: sum(leg.success for leg in state.legs) / len(state.legs),
    definition="The share of the episode's goals that were won",
)
COMPOSITE_SUCCESS = SUCCESS._replace(
    name="composite_success",
    title="Composite success",
    definition="1 if every goal was won, and otherwise 0. `success` has the same value.",
)
COMPOSITE_SPL = SPL._replace(
    name="composite_spl",
    title="Composite SPL",
    needs_success=False,
    definition="The mean SPL of the goals, each from where it opened. `spl` has the same value.",
)
COMPOSITE_SOFT_SPL = Metric(
    "composite_softspl",
    "Composite soft SPL",
    "%",
    lambda state: sum(map(_soft_spl, state.legs)) / len(state.legs),
    definition="The mean soft SPL of the goals. A goal that was never closed counts as 0.",
)


class Goat(TaskDefinition):
    title = "GOAT-Bench"
    default_settings = dataclasses.replace(Ovon.default_settings, name="goat", max_steps=5000)
    nodes = NodesetSpec("env_goat", "GOAT-Bench", goal_description="The current goal, if it is in words")
    actions = (*Action, GoatAction.SUBTASK_STOP)
    closing_action = GoatAction.SUBTASK_STOP
    metrics = (*COMMON, PARTIAL_SUCCESS, COMPOSITE_SUCCESS, COMPOSITE_SPL, COMPOSITE_SOFT_SPL)
    headline = (PARTIAL_SUCCESS, COMPOSITE_SPL)
    has_viewpoints = True
    goal_region = ObjectNav.goal_region
    measures_tiny_moves = True
    habitat_sensors = ("goat_subtask_goal", "current_subtask", "gps", "compass")

    def recognises(self, entry: Json) -> bool:
        return "tasks" in entry

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        return EpisodeInfo([subtask.goal() for subtask in _subtasks(entry, document)])

    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        return [subtask.target() for subtask in _subtasks(entry, document)]

    def breaks_reference(self, state: EpisodeState) -> bool:
        """The reference divides by each closed goal's starting distance, and drops long descriptions."""
        goals = [leg.goal for leg in state.legs]
        is_dropped = (goal.kind == DESCRIPTION and str(goal).count(" ") >= _MOST_WORDS for goal in goals)
        divisors = (leg.start_distance for leg in state.legs if leg.closed)
        return any(is_dropped) or any(not LEAST_START_DISTANCE < divisor < math.inf for divisor in divisors)

    def goal_in_habitat(self, entry: Json, goals: Sequence[Goal]) -> str | None:
        return entry.get("object_category") or None

    def habitat_observations(self, goal: Goal) -> dict[str, Any]:
        import numpy as np

        kind = np.array([list(_KINDS.values()).index(goal.kind)], np.int64)
        return {**goal.as_habitat_observations(), "current_subtask": kind, "goal_text": goal.text}


class _Subtask:
    """One item of an episode's `tasks`: a category, a kind, and perhaps an object's id and an image index."""

    def __init__(self, item: Any, document: Json) -> None:
        if not isinstance(item, list) or len(item) < 2 or item[1] not in _KINDS:
            raise ValueError(f"the subtask {item!r:.100} needs a category, and one of: {', '.join(_KINDS)}")
        self._document = document
        self._category: str = item[0]
        self._kind = _KINDS[item[1]]
        self._object_id, self._image_index, *_ = *item[2:], None, None
        self._by_category = {each[0]["object_category"]: each for each in document["goals"].values() if each}
        if self._category not in self._by_category:
            raise ValueError(f"the file's goals have no category {self._category!r:.100}")

    def goal(self) -> Goal:
        if self._kind == IMAGE:
            return Goal(IMAGE, hfov=self._photo().camera.hfov)
        if self._kind == DESCRIPTION:
            return Goal(DESCRIPTION, read_text(self._instance(), "lang_desc"))
        return Goal(CATEGORY, self._category)

    def target(self) -> Target:
        target = read_viewpoints(self._family() if self._kind == CATEGORY else [self._instance()])
        photo = self._photo() if self._kind == IMAGE else None
        return dataclasses.replace(target, photo=photo, category=self._category)

    def _photo(self) -> CameraView:
        return read_photo_of(self._instance(), self._image_index)

    def _instance(self) -> Json:
        for instance in self._family():
            if instance["object_id"] == self._object_id:
                return instance
        raise ValueError(f"the file has no {self._category:.100} with the id {self._object_id!r:.100}")

    def _family(self) -> list[Json]:
        """Return the instances of the category, and then those of its children.

        At each subtask of the file, the reference adds the children's lists to their parent's list. A child's
        list may have grown by then, so some grandchildren count too.
        """
        families = {category: [category] for category in self._by_category}
        if self._children(self._category):
            for category, *_ in (item for entry in self._document["episodes"] for item in entry["tasks"]):
                for child in self._children(category):
                    families[category] = list(dict.fromkeys([*families[category], *families[child]]))
        return [instance for member in families[self._category] for instance in self._by_category[member]]

    def _children(self, category: str) -> list[str]:
        first, *_ = self._by_category.get(category, [{}])
        return [
            child for child in first.get("children_object_categories") or [] if child in self._by_category
        ]


def _subtasks(entry: Json, document: Json) -> list[_Subtask]:
    return [_Subtask(item, document) for item in entry["tasks"]]
