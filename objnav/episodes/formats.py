"""Reading episodes and goals out of habitat's ObjectNav and VLN-CE documents."""

from __future__ import annotations

import math
from pathlib import Path, PurePosixPath
from typing import Any, Sequence, cast

from objnav.episodes.benchmarks import other_benchmark
from objnav.episodes.files import blaming
from objnav.episodes.model import Episode, Goal
from objnav.errors import DataError
from objnav.geometry import Quaternion, Vec3

_MAX_COORDINATE = 1e6  # far beyond any building, and well within float32
_MAX_CATEGORY_ID = 100_000
_MAX_LEAN = 1e-3  # of a start rotation's x and z together; about a tenth of a degree


def read_episodes(path: Path, document: dict[str, Any], *, lenient: bool = False) -> list[Episode]:
    """The episodes of one file, without their goals. Their `index` is their position in the file.

    `lenient` lets through what cannot be scored rightly, but may be in a stored run.
    """
    with blaming(path, "the top level"):
        entries = document["episodes"]
        if not isinstance(entries, list):
            raise TypeError("'episodes' must be a list")
    episodes = []
    for position, entry in enumerate(entries):
        with blaming(path, f"episode {position}"):
            if not lenient and (benchmark := other_benchmark(entry, document)):
                raise DataError(
                    f"{path} holds episodes of {benchmark}, which objnav does not support. "
                    "It scores ObjectNav in scanned scenes such as HM3D and MP3D, R2R-CE and RxR-CE."
                )
            episodes.append(_episode(path, position, entry, document))
            if not lenient:
                _require_upright(episodes[-1].start_rotation)
    return episodes


def read_category_ids(path: Path, document: dict[str, Any]) -> dict[str, int]:
    with blaming(path, "category_to_task_category_id"):
        ids = {name: float(n) for name, n in (document.get("category_to_task_category_id") or {}).items()}
        if not all(0 <= number < _MAX_CATEGORY_ID and number % 1 == 0 for number in ids.values()):
            raise ValueError(f"its ids must be whole numbers under {_MAX_CATEGORY_ID}")
        return {name: int(number) for name, number in ids.items()}


def shared_goal_key(episode: Episode, document: dict[str, Any]) -> str | None:
    """The episode's key in `goals_by_category`, if its goals are there."""
    key = _goal_key(document["episodes"][episode.position_in_file])
    return key if episode.instruction is None and (document.get("goals_by_category") or {}).get(key) else None


def read_goal(episode: Episode, document: dict[str, Any]) -> Goal:
    with blaming(episode.file, f"the goal of episode {episode.position_in_file}"):
        entry = document["episodes"][episode.position_in_file]
        if episode.instruction is not None:
            destinations = [goal["position"] for goal in entry.get("goals") or []]
            return Goal(points(destinations), route=points(entry.get("reference_path") or []))
        objects = _objects(entry, document)
        views = [(number, view) for number, goal in enumerate(objects) for view in goal["view_points"] or []]
        if not views:
            raise ValueError("it has no view_points")
        positions = points([view["agent_state"]["position"] for _, view in views])
        return Goal(positions, objects=tuple(number for number, _ in views))


def points(values: Sequence[Any]) -> tuple[Vec3, ...]:
    return tuple(cast(Vec3, _numbers(value, 3, "a position")) for value in values)


def _episode(path: Path, position: int, entry: dict[str, Any], document: dict[str, Any]) -> Episode:
    category = instruction = language = None
    if "instruction" in entry:
        # Ground truth is keyed by the stored id.
        stored = entry["episode_id"]
        episode_id = str(int(stored) if isinstance(stored, float) and stored.is_integer() else stored)
        instruction = _text(entry["instruction"], "instruction_text")
        if entry["instruction"].get("language") is not None:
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
        has_goal=instruction is None or bool(entry.get("goals")),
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


def _require_upright(rotation: Quaternion) -> None:
    x, y, z, w = rotation
    if math.hypot(x, z) <= _MAX_LEAN:
        return
    if math.hypot(y, w) <= _MAX_LEAN:
        cause = "it looks like (w, x, y, z), where habitat's order is (x, y, z, w)"
    else:
        lean = math.degrees(2 * math.atan2(math.hypot(x, z), math.hypot(y, w)))
        cause = f"it is pitched or rolled by {lean:.3g} degrees, as a camera's or a Z-up rotation would be"
    raise ValueError(f"start_rotation must be upright, as (0, y, 0, w), but {cause}")


def _goal_key(entry: dict[str, Any]) -> str:
    return f"{_scene_file_name(entry)}_{entry.get('object_category')}"


def _objects(entry: dict[str, Any], document: dict[str, Any]) -> list[dict[str, Any]]:
    """The instances of an episode's category: shared through `goals_by_category`, or inline."""
    shared = document.get("goals_by_category") or {}
    key = _goal_key(entry)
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
