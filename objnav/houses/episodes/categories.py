"""Episodes whose goal is a category: ObjectNav's and OVON's."""

from __future__ import annotations

from collections import Counter, defaultdict
from random import Random
from typing import Sequence

from objnav.benchmarks.episodes.catalogue import EPISODES_IN_A_HOUSE, Recipe
from objnav.houses.episodes.survey import (
    HM3D_CATEGORIES,
    STRUCTURE,
    Instance,
    Json,
    Start,
    Survey,
    category_key,
)

_IDS = {name: number for number, name in enumerate(HM3D_CATEGORIES)}
CATEGORY_IDS = {"category_to_task_category_id": _IDS, "category_to_scene_annotation_category_id": _IDS}

_STAIRS_EVERY = 4  # episodes


def objectnav_episodes(survey: Survey, chance: Random) -> Json:
    return {**_EpisodeMaker(survey, set(HM3D_CATEGORIES), chance).document(takes_stairs=True), **CATEGORY_IDS}


def ovon_episodes(survey: Survey, chance: Random) -> Json:
    present = {thing.category for thing in survey.house.home.things}
    categories = {category for category in present - STRUCTURE if "_" not in category}
    # Its robot climbs 0.1 m, which is less than a stair.
    document = _EpisodeMaker(survey, categories, chance).document(takes_stairs=False)
    for episode in document["episodes"]:
        episode["children_object_categories"] = []
    return document


def first_episodes(document: Json, recipe: Recipe) -> Json:
    """Cut a scene's episode file down to its first episodes and their goals."""
    episodes = document["episodes"][: recipe.episodes_each]
    used = {category_key(episode["scene_id"], episode["object_category"]) for episode in episodes}
    goals = {key: each for key, each in document["goals_by_category"].items() if key in used}
    return {**document, "goals_by_category": goals, "episodes": episodes}


class _EpisodeMaker:
    def __init__(self, survey: Survey, categories: set[str], chance: Random) -> None:
        self._survey, self._chance = survey, chance
        self._floors = sorted({room.floor for room in survey.house.home.rooms})
        self._goals: dict[str, list[Instance]] = defaultdict(list)
        for instance in survey.instances(categories):
            self._goals[instance.thing.category].append(instance)

    def document(self, *, takes_stairs: bool) -> Json:
        """Build the scene's episode file. Each episode has the category that has been used least."""
        categories, chance = sorted(self._goals), self._chance
        chance.shuffle(categories)
        uses: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}  # without stairs, and with
        episodes, first_with_stairs = [], chance.randrange(_STAIRS_EVERY)
        for number in range(EPISODES_IN_A_HOUSE):
            wants_stairs = takes_stairs and number % _STAIRS_EVERY == first_with_stairs
            in_turn = sorted(
                categories, key=(uses[True] if wants_stairs else uses[False] + uses[True]).__getitem__
            )
            category, start = self._start(in_turn, wants_stairs)
            uses[wants_stairs][category] += 1
            episodes.append({**self._survey.episode(number, start, chance), "object_category": category})
        goals = {
            category_key(self._survey.house.scene_id, name): [each.entry for each in self._goals[name]]
            for name in sorted(uses[False] + uses[True])
        }
        return {"goals_by_category": goals, "episodes": episodes}

    def _start(self, categories: Sequence[str], wants_stairs: bool) -> tuple[str, Start]:
        """Find a start for the first category that has one. A house may have no episode with stairs."""
        for needs_stairs in (True, False) if wants_stairs else (False,):
            for category in categories:
                goals = self._goals[category]
                with_goal = {goal.floor for goal in goals}
                floors = [floor for floor in self._floors if (floor not in with_goal) == needs_stairs]
                if not floors:
                    continue
                if start := self._survey.start(floors, goals, self._chance, may_be_far=needs_stairs):
                    return category, start
        raise RuntimeError("No goal in this house can be reached.")
