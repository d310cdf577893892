"""Reads the fields that all of habitat's episode files share. A task's definition reads the rest."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from objnav.benchmarks.episodes.files import blame_file
from objnav.benchmarks.episodes.model import Episode
from objnav.benchmarks.episodes.reader import SplitReader
from objnav.benchmarks.tasks import TaskDefinition, definition_of
from objnav.benchmarks.tasks.entries import Json, read_numbers, read_rotation, read_text, scene_file_name
from objnav.core.errors import DataError
from objnav.core.geometry import vec3

_MAX_CATEGORY_ID = 100_000


def read_episodes(path: Path, document: Json, reader: SplitReader, task: str | None = None) -> list[Episode]:
    """Read the episodes of one file.

    Each `index` is a position in that file. `task` is the task named, if any.
    """
    with blame_file(path, "the top level"):
        entries = document["episodes"]
        if not isinstance(entries, list):
            raise TypeError("'episodes' must be a list")
    episodes = []
    for position, entry in enumerate(entries):
        with blame_file(path, name_entry(entry, position)):
            definition = reader.recognise_task(entry, document, task)
            if isinstance(definition, str):
                raise DataError(
                    f"{path} holds episodes of {definition}, which objnav does not support. "
                    "It scores ObjectNav, OVON, instance ImageNav and GOAT-Bench in scanned scenes such as "
                    "HM3D's, R2R-CE and RxR-CE. A plug-in can add another task."
                )
            if task and definition.name in definition_of(task).also_reads:
                definition = definition_of(task)
            episode = _read_episode(path, position, definition, document)
            reader.check_start(episode.start_rotation)
            episodes.append(episode)
    return episodes


def name_entry(entry: object, position: int) -> str:
    """Name an entry for a message: by its position in its file, and by its id if that is another."""
    stored = entry.get("episode_id", position) if isinstance(entry, dict) else position
    return (
        f"episode {position}" if str(stored) == str(position) else f"episode {position} (id {stored!r:.40})"
    )


def read_category_ids(path: Path, document: dict[str, Any]) -> dict[str, int]:
    with blame_file(path, "category_to_task_category_id"):
        ids = {name: float(n) for name, n in (document.get("category_to_task_category_id") or {}).items()}
        if not all(0 <= number < _MAX_CATEGORY_ID and number % 1 == 0 for number in ids.values()):
            raise ValueError(f"its ids must be whole numbers under {_MAX_CATEGORY_ID}")
        return {name: int(number) for name, number in ids.items()}


def _read_episode(path: Path, position: int, definition: TaskDefinition, document: Json) -> Episode:
    entry = document["episodes"][position]
    info = definition.read_episode(entry, document)
    if not info.goals:
        raise ValueError("it has no goal")
    has_config = entry.get("scene_dataset_config") not in (None, "", "default")
    return Episode(
        index=position,
        scene=scene_file_name(entry).partition(".")[0],
        episode_id=str(position) if info.episode_id is None else info.episode_id,
        scene_id=entry["scene_id"],
        scene_dataset_config=read_text(entry, "scene_dataset_config") if has_config else None,
        start_position=vec3(read_numbers(entry["start_position"], 3, "start_position")),
        start_rotation=read_rotation(entry["start_rotation"], "start_rotation"),
        goals=tuple(info.goals),
        language=info.language,
        file=path,
        position_in_file=position,
        looks_like=definition.name,
        has_goal=info.has_goal,
        export_id=info.export_id,
        stated_distance=_stated_distance(entry),
        goal_in_habitat=definition.goal_in_habitat(entry, info.goals),
    )


def _stated_distance(entry: dict[str, Any]) -> float | None:
    """Read `info.geodesic_distance`.

    Habitat never checks it, so it may hold anything. 0 and -1 are placeholders.
    """
    try:
        value = entry["info"]["geodesic_distance"]
        distance = float(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    if isinstance(value, bool) or not 0 < distance < math.inf:
        return None
    return distance
