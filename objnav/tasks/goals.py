"""What an episode asks for, and reading its values out of an episode file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Dict, NamedTuple, Sequence, cast

from objnav.geometry import Vec3

Json = Dict[str, Any]

_MAX_COORDINATE = 1e6  # far beyond any building, and well within float32


class Brief(NamedTuple):
    """What an agent may be told."""

    episode_id: str | None = None  # None numbers the episodes of each file from 0, as habitat does
    object_category: str | None = None
    instruction: str | None = None
    language: str | None = None
    has_goal: bool = True  # a test split's have none
    instruction_id: str | None = None  # by which RxR's leaderboard knows it
    instruction_tokens: Sequence[Any] = ()  # as the file has them, for policies that were trained on those


@dataclass(frozen=True)
class Goal:
    """What an agent is scored against."""

    points: tuple[Vec3, ...]  # the distance is to the nearest; none in a test split
    route: tuple[Vec3, ...] = ()  # for the oracle to follow, and for maps to show
    ground_truth: tuple[Vec3, ...] = ()  # the walk that nDTW compares with
    objects: tuple[int, ...] = ()  # for each viewpoint, which instance it is a view of


def points(values: Sequence[Any]) -> tuple[Vec3, ...]:
    return tuple(cast(Vec3, numbers(value, 3, "a position")) for value in values)


def numbers(values: Any, count: int, name: str) -> tuple[float, ...]:
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers")
    found = tuple(map(float, values))
    if not all(abs(number) < _MAX_COORDINATE for number in found):
        raise ValueError(f"{name} must hold finite numbers under a million")
    return found


def text(entry: Json, key: str) -> str:
    value = entry[key]
    if not isinstance(value, str):
        raise TypeError(f"{key} must be text")
    return value


def stored_id(entry: Json, key: str = "episode_id") -> str:
    """Files hold ids as text, as whole numbers, and as those with a decimal point."""
    stored = entry[key]
    return str(int(stored) if isinstance(stored, float) and stored.is_integer() else stored)


def scene_file_name(entry: Json) -> str:
    name = PurePosixPath(text(entry, "scene_id").replace("\\", "/")).name
    if not name or "\0" in entry["scene_id"]:
        raise ValueError("scene_id must name a file")
    return name
