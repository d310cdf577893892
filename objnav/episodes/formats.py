"""Reading episodes and goals out of habitat's ObjectNav and VLN-CE documents."""

from __future__ import annotations

import math
from pathlib import Path, PurePosixPath
from typing import Any, Sequence, cast

from objnav.episodes.files import blaming
from objnav.episodes.model import Episode, Goal
from objnav.geometry import Quaternion, Vec3

_MAX_COORDINATE = 1e6  # far beyond any building, and well within float32


def read_episodes(path: Path, document: dict[str, Any]) -> list[Episode]:
    """The episodes of one file, without their goals. Their `index` is their position in the file."""
    with blaming(path, "the top level"):
        entries = document["episodes"]
        if not isinstance(entries, list):
            raise TypeError("'episodes' must be a list")
    episodes = []
    for position, entry in enumerate(entries):
        with blaming(path, f"episode {position}"):
            episodes.append(_episode(path, position, entry, document))
    return episodes


def read_goal(episode: Episode, document: dict[str, Any]) -> Goal:
    with blaming(episode.file, f"the goal of episode {episode.position_in_file}"):
        entry = document["episodes"][episode.position_in_file]
        if episode.instruction is not None:
            destinations = [goal["position"] for goal in entry.get("goals") or []]
            return Goal(points(destinations), route=points(entry.get("reference_path") or []))
        objects = _objects(entry, document)
        views = [view for goal in objects for view in goal["view_points"] or []]
        if not views:
            raise ValueError("it has no view_points")
        return Goal(points([view["agent_state"]["position"] for view in views]))


def points(values: Sequence[Any]) -> tuple[Vec3, ...]:
    return tuple(cast(Vec3, _numbers(value, 3, "a position")) for value in values)


def _episode(path: Path, position: int, entry: dict[str, Any], document: dict[str, Any]) -> Episode:
    category = instruction = language = None
    if "instruction" in entry:
        # Ground truth is keyed by the stored id.
        stored = entry["episode_id"]
        episode_id = str(int(stored) if isinstance(stored, float) and stored.is_integer() else stored)
        instruction = _text(entry["instruction"], "instruction_text")
        if "language" in entry["instruction"]:
            language = _text(entry["instruction"], "language")
    else:
        # Habitat renumbers each file from 0, and other tools' logs use those numbers.
        episode_id = str(position)
        objects = _objects(entry, document)
        category = _text(entry if entry.get("object_category") else objects[0], "object_category")
    config = entry.get("scene_dataset_config")
    return Episode(
        index=position,
        scene=_scene_file_name(entry).partition(".")[0],
        episode_id=episode_id,
        scene_id=entry["scene_id"],
        scene_dataset_config=None
        if config in (None, "", "default")
        else _text(entry, "scene_dataset_config"),
        start_position=cast(Vec3, _numbers(entry["start_position"], 3, "start_position")),
        start_rotation=_rotation(entry["start_rotation"]),
        object_category=category,
        instruction=instruction,
        language=language,
        file=path,
        position_in_file=position,
    )


def _rotation(values: Any) -> Quaternion:
    x, y, z, w = _numbers(values, 4, "start_rotation")
    length = math.hypot(x, y, z, w)
    if length < 1e-3:
        raise ValueError("start_rotation must not be all zeros")
    # Habitat uses a nearly unit rotation as it is, and aborts on any other.
    if abs(length**2 - 1) < 1.9e-5:
        return (x, y, z, w)
    return (x / length, y / length, z / length, w / length)


def _objects(entry: dict[str, Any], document: dict[str, Any]) -> list[dict[str, Any]]:
    """The instances of an episode's category: shared through `goals_by_category`, or inline."""
    shared = document.get("goals_by_category") or {}
    key = f"{_scene_file_name(entry)}_{entry.get('object_category')}"
    objects = shared.get(key) or entry.get("goals")
    if not objects:
        raise ValueError(f"it has no goals, and goals_by_category has none under {key!r}")
    return cast("list[dict[str, Any]]", objects)


def _scene_file_name(entry: dict[str, Any]) -> str:
    name = PurePosixPath(_text(entry, "scene_id").replace("\\", "/")).name
    if not name or "\0" in entry["scene_id"]:
        raise ValueError("scene_id must name a file")
    return name


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry[key]
    if not isinstance(value, str):
        raise TypeError(f"{key} must be text")
    return value


def _numbers(values: Any, count: int, name: str) -> tuple[float, ...]:
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers")
    numbers = tuple(map(float, values))
    if not all(abs(number) < _MAX_COORDINATE for number in numbers):
        raise ValueError(f"{name} must hold finite numbers under a million")
    return numbers
