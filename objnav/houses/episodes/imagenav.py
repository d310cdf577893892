"""Instance ImageNav's episodes. As in its version 3, the goal is on the floor where the agent starts."""

from __future__ import annotations

import itertools
from collections import defaultdict
from random import Random
from typing import Iterator

from objnav.benchmarks.episodes.catalogue import EPISODES_IN_A_HOUSE, Recipe
from objnav.houses.episodes.photographs import photographs
from objnav.houses.episodes.survey import HM3D_CATEGORIES, Instance, Json, Survey


def imagenav_episodes(survey: Survey, chance: Random) -> Json:
    by_category, goals = defaultdict(list), {}
    for instance in survey.instances(set(HM3D_CATEGORIES)):
        if cameras := photographs(survey, instance, chance):
            by_category[instance.thing.category].append(instance)
            goals[_key(survey.house.scene_id, instance.number)] = {**instance.entry, "image_goals": cameras}
    episodes: list[Json] = []
    for instance in _in_turn(list(by_category.values()), chance):
        start = survey.start([instance.floor], [instance], chance)
        if start is None:
            continue
        cameras = goals[_key(survey.house.scene_id, instance.number)]["image_goals"]
        episodes.append(
            {
                **survey.episode(len(episodes), start, chance),
                "object_category": instance.thing.category,
                "goal_object_id": str(instance.number),
                "goal_image_id": chance.randrange(len(cameras)),
            }
        )
        if len(episodes) == EPISODES_IN_A_HOUSE:
            return {"goals": goals, "episodes": episodes}
    raise RuntimeError("Too few goals in this house can be photographed and reached.")


def first_episodes(document: Json, recipe: Recipe) -> Json:
    """Cut a scene's episode file down to its first episodes and their goals."""
    episodes = document["episodes"][: recipe.episodes_each]
    used = {_key(episode["scene_id"], episode["goal_object_id"]) for episode in episodes}
    return {
        "goals": {key: goal for key, goal in document["goals"].items() if key in used},
        "episodes": episodes,
    }


def _in_turn(categories: list[list[Instance]], chance: Random) -> Iterator[Instance]:
    """Yield a random object of each category in turn. It ends, so that a search for starts must end too."""
    chance.shuffle(categories)
    for instances in itertools.islice(itertools.cycle(categories), 10 * EPISODES_IN_A_HOUSE):
        yield chance.choice(instances)


def _key(scene_id: str, number: int | str) -> str:
    return f"{scene_id.rpartition('/')[2].partition('.')[0]}_{number}"
