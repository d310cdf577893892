"""Reading the values of one entry in an episode file. A bad value raises an error that names it."""

from __future__ import annotations

import math
from pathlib import PurePosixPath
from typing import Any, Dict, NamedTuple, Sequence, cast

from objnav.benchmarks.tasks.goals import Goal, GoalObject, Target
from objnav.core.cameras import Camera, CameraView
from objnav.core.geometry import Quaternion, Vec3

Json = Dict[str, Any]

_MAX_COORDINATE = 1e6  # far beyond any building, and well within float32
_MAX_PHOTO_SIDE = 4096


class EpisodeInfo(NamedTuple):
    """What a task reads from every entry when a split is opened.

    Attributes:
        goals: The goals, in order. objnav sets their `index` and `category_id`.
        episode_id: The id. With None, the episodes of each file are numbered from 0, as in habitat.
        language: The language of an instruction.
        has_goal: False in a test split, whose targets are withheld.
        export_id: The id that a leaderboard uses, if it is not `episode_id`.
    """

    goals: Sequence[Goal]
    episode_id: str | None = None
    language: str | None = None
    has_goal: bool = True
    export_id: str | None = None


def read_points(values: Sequence[Any]) -> tuple[Vec3, ...]:
    """Read a list of positions.

    Args:
        values: Lists of three numbers, from an episode file.

    Returns:
        The positions, as tuples of floats.

    Raises:
        ValueError: If a position is not three finite numbers.
    """
    return tuple(cast(Vec3, read_numbers(value, 3, "a position")) for value in values)


def read_numbers(values: Any, count: int, name: str) -> tuple[float, ...]:
    """Read a list of exactly `count` finite numbers. `name` is for the error message."""
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers")
    found = tuple(map(float, values))
    if not all(abs(number) < _MAX_COORDINATE for number in found):
        raise ValueError(f"{name} must hold finite numbers under a million")
    return found


def read_rotation(values: Any, name: str) -> Quaternion:
    """Read an (x, y, z, w) quaternion, and normalise it if habitat would reject it."""
    x, y, z, w = read_numbers(values, 4, name)
    length = math.hypot(x, y, z, w)
    if length < 1e-3:
        raise ValueError(f"{name} must not be all zeros")
    # Habitat uses a nearly unit rotation as it is, and aborts on any other.
    if abs(length**2 - 1) < 1.9e-5:
        return (x, y, z, w)
    return (x / length, y / length, z / length, w / length)


def read_photo(fields: Json) -> CameraView:
    """Read the camera of an image goal, in habitat's format.

    Args:
        fields: An object with `position`, `rotation`, `hfov` and `image_dimensions`.

    Returns:
        The camera and its pose, for `Target.photo`.

    Raises:
        KeyError: If a field is missing.
        ValueError: If a value is out of range.
    """
    height, width = read_numbers(fields["image_dimensions"], 2, "image_dimensions")
    if not all(side.is_integer() and 1 <= side <= _MAX_PHOTO_SIDE for side in (height, width)):
        raise ValueError(f"image_dimensions must be whole numbers from 1 to {_MAX_PHOTO_SIDE}")
    hfov = float(fields["hfov"])
    if not 0 < hfov < 180:
        raise ValueError("hfov must be between 0 and 180 degrees")
    (position,) = read_points([fields["position"]])
    rotation = read_rotation(fields["rotation"], "a photograph's rotation")
    return CameraView(Camera(int(width), int(height), hfov), position, rotation)


def read_photo_of(instance: Json, index: object) -> CameraView:
    """Read one of an object's `image_goals`, by its index."""
    photos = instance.get("image_goals") or []
    if not isinstance(index, (int, float)) or index not in range(len(photos)):
        name = instance.get("object_name") or instance.get("object_id")
        raise ValueError(f"the object {name!r:.100} has {len(photos)} image_goals, so no image {index!r:.40}")
    return read_photo(photos[int(index)])


def read_viewpoints(objects: Sequence[Json]) -> Target:
    """Read objects in habitat's format, as one target that has the `view_points` of them all."""
    views = [(number, view) for number, goal in enumerate(objects) for view in goal["view_points"] or []]
    if not views:
        raise ValueError("it has no view_points")
    positions = read_points([view["agent_state"]["position"] for _, view in views])
    numbers = tuple(number for number, _ in views)
    return Target(positions, objects=numbers, goal_objects=_read_goal_objects(objects))


def _read_goal_objects(objects: Sequence[Json]) -> tuple[GoalObject, ...]:
    """Return nothing if an object has no usable position, because its episodes can still be scored."""
    try:
        centres = read_points([goal["position"] for goal in objects])
    except (KeyError, TypeError, ValueError):
        return ()
    found = []
    for centre, goal in zip(centres, objects):
        # HM3D's object_name and OVON's object_id both look like "armchair_30".
        name, _, number = str(goal.get("object_name") or goal.get("object_id")).rpartition("_")
        found.append(GoalObject(centre, name, int(number) if number.isdecimal() else None))
    return tuple(found)


def read_text(entry: Json, key: str) -> str:
    """Read a text field.

    Args:
        entry: An object from an episode file.
        key: The field's name.

    Returns:
        The text.

    Raises:
        KeyError: If the field is missing.
        TypeError: If the value is not text.
    """
    value = entry[key]
    if not isinstance(value, str):
        raise TypeError(f"{key} must be text")
    return value


def read_id(entry: Json, key: str = "episode_id") -> str:
    """Read an id, which files store as text, as a whole number, or as a number such as 7.0.

    Args:
        entry: An object from an episode file.
        key: The field's name.

    Returns:
        The id as text.

    Raises:
        KeyError: If the field is missing.
    """
    stored = entry[key]
    return str(int(stored) if isinstance(stored, float) and stored.is_integer() else stored)


def scene_file_name(entry: Json) -> str:
    """Read the name of an entry's scene file, without its folders."""
    name = PurePosixPath(read_text(entry, "scene_id").replace("\\", "/")).name
    if not name or "\0" in entry["scene_id"]:
        raise ValueError("scene_id must name a file")
    return name
