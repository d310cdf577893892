"""GOAT-Bench's episodes. Its robot cannot climb a stair, so all the goals of an episode are on one floor."""

from __future__ import annotations

import math
from collections import defaultdict
from random import Random
from typing import NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.episodes.catalogue import EPISODES_IN_A_HOUSE, LEAST_GOALS, MOST_GOALS, Recipe
from objnav.core.geometry import Vec3
from objnav.houses.episodes.descriptions import Describer
from objnav.houses.episodes.photographs import photographs
from objnav.houses.episodes.survey import STRUCTURE, Instance, Json, Survey, category_key

_KINDS = ("object", "description", "image")
_LEAST_BREADTH = 0.4  # metres; as in the benchmark, a goal is large enough to fill some of the view
_LEAST_GAP = 0.5  # between the viewpoints of two goals in a row, so that none is won by standing still
_TRIES = 200


class _Subtask(NamedTuple):
    item: list[object]  # of an episode's `tasks`
    goals: Sequence[Instance]  # any of which wins it


def goat_episodes(survey: Survey, chance: Random) -> Json:
    maker = _EpisodeMaker(survey, chance)
    episodes = [maker.episode(number) for number in range(EPISODES_IN_A_HOUSE // LEAST_GOALS)]
    return {"goals": maker.goals(), "episodes": episodes}


def first_episodes(document: Json, recipe: Recipe) -> Json:
    """Cut a scene's episode file down to its first episodes and their goals."""
    episodes = document["episodes"][: recipe.with_several_goals.episodes_each]
    used = {category_key(episode["scene_id"], item[0]) for episode in episodes for item in episode["tasks"]}
    return {
        "goals": {key: each for key, each in document["goals"].items() if key in used},
        "episodes": episodes,
    }


class _EpisodeMaker:
    def __init__(self, survey: Survey, chance: Random) -> None:
        self._survey, self._chance = survey, chance
        things, describer = survey.house.home.things, Describer(survey.house.home)
        large = {index + 1 for index in range(len(things)) if describer.breadth(index) >= _LEAST_BREADTH}
        # A category's smaller objects are no goals of their own, but they win a goal that is the category.
        instances = survey.instances({things[number - 1].category for number in large} - STRUCTURE)
        self._large = [instance for instance in instances if instance.number in large]
        self._by_category: dict[str, list[Instance]] = defaultdict(list)
        self._entries: dict[int, Json] = {}
        for instance in instances:
            self._by_category[instance.thing.category].append(instance)
            entry = {
                **instance.entry,
                "object_id": instance.entry["object_name"],
                "children_object_categories": [],
            }
            if instance.number in large and (description := describer.describe(instance.number - 1)):
                entry["lang_desc"] = description
            if instance.number in large and (cameras := photographs(survey, instance, chance)):
                entry["image_goals"] = cameras
            self._entries[instance.number] = entry

    def goals(self) -> Json:
        return {
            category_key(self._survey.house.scene_id, category): [
                self._entries[each.number] for each in found
            ]
            for category, found in sorted(self._by_category.items())
        }

    def episode(self, number: int) -> Json:
        """The first episode has the fewest goals, and each of the next has one more."""
        count = LEAST_GOALS + number % (MOST_GOALS - LEAST_GOALS + 1)
        for _ in range(_TRIES):
            anchor = self._chance.choice(self._large)
            subtasks = self._subtasks(self._reachable_from(anchor.points[0], anchor.floor), count)
            start = self._survey.start([anchor.floor], subtasks[0].goals, self._chance) if subtasks else None
            if start and self._leads_to(start.position, anchor):
                episode = self._survey.episode(number, start, self._chance)
                return {**episode, "tasks": [subtask.item for subtask in subtasks]}
        raise RuntimeError("No floor of this house has enough goals.")

    def _reachable_from(self, place: Vec3, floor: float) -> list[Instance]:
        return [each for each in self._large if each.floor == floor and self._leads_to(place, each)]

    def _leads_to(self, place: Vec3, instance: Instance) -> bool:
        return math.isfinite(self._survey.pathfinder.search(instance.points[:1]).distance(place))

    def _subtasks(self, instances: Sequence[Instance], count: int) -> list[_Subtask]:
        """Choose each goal's kind, then its category, then its object. Returns none if that fails."""
        found: list[_Subtask] = []
        for _ in range(count):
            kind = self._chance.choice(_KINDS)
            tries = (self._subtask(kind, instances) for _ in range(_TRIES))
            subtask = next(
                (each for each in tries if each and not (found and _adjoin(found[-1], each))), None
            )
            if subtask is None:
                return []
            found.append(subtask)
        return found

    def _subtask(self, kind: str, instances: Sequence[Instance]) -> _Subtask | None:
        needed = {"description": "lang_desc", "image": "image_goals"}.get(kind, "view_points")
        usable = [each for each in instances if needed in self._entries[each.number]]
        if not usable:
            return None
        category = self._chance.choice(sorted({each.thing.category for each in usable}))
        if kind == "object":
            return _Subtask([category, kind, None], self._by_category[category])
        instance = self._chance.choice([each for each in usable if each.thing.category == category])
        entry = self._entries[instance.number]
        image = [self._chance.randrange(len(entry["image_goals"]))] if kind == "image" else []
        return _Subtask([category, kind, entry["object_id"], *image], [instance])


def _adjoin(first: _Subtask, second: _Subtask) -> bool:
    """Whether the boxes around the viewpoints of any two of their objects nearly touch."""
    here, there = ([np.array(goal.points) for goal in subtask.goals] for subtask in (first, second))
    return any(
        (np.maximum(a.min(axis=0) - b.max(axis=0), b.min(axis=0) - a.max(axis=0)) < _LEAST_GAP).all()
        for a in here
        for b in there
    )
