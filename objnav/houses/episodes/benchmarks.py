"""The benchmarks for which each house has episodes."""

from __future__ import annotations

from random import Random
from typing import Callable, NamedTuple

from objnav.benchmarks.episodes.catalogue import Recipe
from objnav.benchmarks.tasks import Task, standard_task
from objnav.houses.episodes import categories, goat, imagenav
from objnav.houses.episodes.survey import Json, Survey


class Benchmark(NamedTuple):
    task: Task
    folder: str  # under datasets/
    spacing: float  # of viewpoints
    all_episodes: Callable[[Survey, Random], Json]  # of one house
    first_episodes: Callable[[Json, Recipe], Json]  # those that a split takes
    in_index: Json  # what a split's index file holds


BENCHMARKS = (
    Benchmark(
        task=standard_task("objectnav"),
        folder="objectnav",
        spacing=0.08,
        all_episodes=categories.objectnav_episodes,
        first_episodes=categories.first_episodes,
        in_index=categories.CATEGORY_IDS,
    ),
    Benchmark(
        task=standard_task("ovon"),
        folder="ovon",
        spacing=0.17,
        all_episodes=categories.ovon_episodes,
        first_episodes=categories.first_episodes,
        in_index={},
    ),
    Benchmark(
        task=standard_task("imagenav"),
        folder="instance_imagenav",
        spacing=0.08,
        all_episodes=imagenav.imagenav_episodes,
        first_episodes=imagenav.first_episodes,
        in_index={},
    ),
    Benchmark(
        task=standard_task("goat"),
        folder="goat_bench",
        spacing=0.17,
        all_episodes=goat.goat_episodes,
        first_episodes=goat.first_episodes,
        in_index={},
    ),
)
