"""Reading what all of habitat's episode files have alike. A task's definition reads the rest."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, cast

from objnav.episodes.files import blaming
from objnav.episodes.model import Episode
from objnav.errors import DataError
from objnav.geometry import Quaternion, Vec3
from objnav.tasks import Definition, definition_for, definition_of
from objnav.tasks.goals import numbers, scene_file_name, text

_MAX_CATEGORY_ID = 100_000
_MAX_LEAN = 1e-3  # of a start rotation's x and z together; about a tenth of a degree


def read_episodes(
    path: Path, document: dict[str, Any], task: str | None = None, *, lenient: bool = False
) -> list[Episode]:
    """The episodes of one file, without their goals. Their `index` is their position in the file.

    `task` is the one that they are said to be for. `lenient` lets through what cannot be scored rightly,
    but may be in a stored run.
    """
    with blaming(path, "the top level"):
        entries = document["episodes"]
        if not isinstance(entries, list):
            raise TypeError("'episodes' must be a list")
    episodes = []
    for position, entry in enumerate(entries):
        with blaming(path, f"episode {position}"):
            definition = definition_for(entry, document, lenient=lenient)
            if isinstance(definition, str):
                raise DataError(
                    f"{path} holds episodes of {definition}, which objnav does not support. "
                    "It scores ObjectNav and OVON in scanned scenes such as HM3D's, R2R-CE and RxR-CE."
                )
            if task and definition.standard.name in definition_of(task).also_reads:
                definition = definition_of(task)
            episodes.append(_episode(path, position, definition, document))
            if not lenient:
                _require_upright(episodes[-1].start_rotation)
    return episodes


def read_category_ids(path: Path, document: dict[str, Any]) -> dict[str, int]:
    with blaming(path, "category_to_task_category_id"):
        ids = {name: float(n) for name, n in (document.get("category_to_task_category_id") or {}).items()}
        if not all(0 <= number < _MAX_CATEGORY_ID and number % 1 == 0 for number in ids.values()):
            raise ValueError(f"its ids must be whole numbers under {_MAX_CATEGORY_ID}")
        return {name: int(number) for name, number in ids.items()}


def _episode(path: Path, position: int, definition: Definition, document: dict[str, Any]) -> Episode:
    entry = document["episodes"][position]
    brief, config = definition.brief(entry, document), entry.get("scene_dataset_config")
    return Episode(
        index=position,
        scene=scene_file_name(entry).partition(".")[0],
        scene_id=entry["scene_id"],
        scene_dataset_config=None if config in (None, "", "default") else text(entry, "scene_dataset_config"),
        start_position=cast(Vec3, numbers(entry["start_position"], 3, "start_position")),
        start_rotation=_rotation(entry["start_rotation"]),
        file=path,
        position_in_file=position,
        looks_like=definition.standard.name,
        stated_distance=_stated_distance(entry),
        **brief._replace(
            episode_id=str(position) if brief.episode_id is None else brief.episode_id
        )._asdict(),
    )


def _stated_distance(entry: dict[str, Any]) -> float | None:
    """Habitat does not check this field, so it may hold anything. 0 and -1 are taken for placeholders."""
    try:
        value = entry["info"]["geodesic_distance"]
        distance = float(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    if isinstance(value, bool) or not 0 < distance < math.inf:
        return None
    return distance


def _rotation(values: Any) -> Quaternion:
    x, y, z, w = numbers(values, 4, "start_rotation")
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
