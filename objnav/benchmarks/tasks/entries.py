"""Reading the values of one entry in an episode file. A bad value raises an error that names it."""

from __future__ import annotations

import math
from pathlib import PurePosixPath
from typing import Any, Dict, NamedTuple, Sequence, cast

from objnav.benchmarks.tasks.goals import Goal
from objnav.core.cameras import Camera, CameraView
from objnav.core.geometry import Quaternion, Vec3

Json = Dict[str, Any]

_MAX_COORDINATE = 1e6  # far beyond any building, and well within float32
_MAX_PHOTO_SIDE = 4096


class EpisodeInfo(NamedTuple):
    """What a task reads from every entry as a split opens."""

    goals: Sequence[Goal]  # in their order; objnav sets their `index` and `category_id`
    episode_id: str | None = None  # None numbers the episodes of each file from 0, as habitat does
    language: str | None = None
    has_goal: bool = True  # false in a test split, whose targets are withheld
    export_id: str | None = None  # by which a leaderboard knows the episode, if not by its episode_id


def read_points(values: Sequence[Any]) -> tuple[Vec3, ...]:
    return tuple(cast(Vec3, read_numbers(value, 3, "a position")) for value in values)


def read_numbers(values: Any, count: int, name: str) -> tuple[float, ...]:
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers")
    found = tuple(map(float, values))
    if not all(abs(number) < _MAX_COORDINATE for number in found):
        raise ValueError(f"{name} must hold finite numbers under a million")
    return found


def read_rotation(values: Any, name: str) -> Quaternion:
    x, y, z, w = read_numbers(values, 4, name)
    length = math.hypot(x, y, z, w)
    if length < 1e-3:
        raise ValueError(f"{name} must not be all zeros")
    # Habitat uses a nearly unit rotation as it is, and aborts on any other.
    if abs(length**2 - 1) < 1.9e-5:
        return (x, y, z, w)
    return (x / length, y / length, z / length, w / length)


def read_photo(fields: Json) -> CameraView:
    """A goal's camera in habitat's format: `position`, `rotation`, `hfov` and `image_dimensions`."""
    height, width = read_numbers(fields["image_dimensions"], 2, "image_dimensions")
    if not all(side.is_integer() and 1 <= side <= _MAX_PHOTO_SIDE for side in (height, width)):
        raise ValueError(f"image_dimensions must be whole numbers from 1 to {_MAX_PHOTO_SIDE}")
    hfov = float(fields["hfov"])
    if not 0 < hfov < 180:
        raise ValueError("hfov must be between 0 and 180 degrees")
    (position,) = read_points([fields["position"]])
    rotation = read_rotation(fields["rotation"], "a photograph's rotation")
    return CameraView(Camera(int(width), int(height), hfov), position, rotation)


def read_text(entry: Json, key: str) -> str:
    value = entry[key]
    if not isinstance(value, str):
        raise TypeError(f"{key} must be text")
    return value


def read_id(entry: Json, key: str = "episode_id") -> str:
    """Files hold ids as text, as whole numbers, and as whole numbers with a decimal point."""
    stored = entry[key]
    return str(int(stored) if isinstance(stored, float) and stored.is_integer() else stored)


def scene_file_name(entry: Json) -> str:
    name = PurePosixPath(read_text(entry, "scene_id").replace("\\", "/")).name
    if not name or "\0" in entry["scene_id"]:
        raise ValueError("scene_id must name a file")
    return name
