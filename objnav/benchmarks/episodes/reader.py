"""The parts of reading a split that have changed between releases. `migrations` has the earlier versions."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path
from typing import Collection

from objnav.benchmarks.episodes import scenes
from objnav.benchmarks.episodes.model import Episode
from objnav.benchmarks.tasks import TaskDefinition
from objnav.benchmarks.tasks.entries import Json
from objnav.benchmarks.tasks.registry import recognise_task
from objnav.core.geometry import Quaternion

# A run stores this as `data.rules`, and keeps the reader that it began with.
READER_VERSION = 2

_MAX_LEAN = 1e-3  # of a start rotation's x and z together; about a tenth of a degree


class SplitReader:
    searches_for_ground_truth = True  # beside the index file, if the usual name is missing

    def recognise_task(self, entry: Json, document: Json, named: str | None) -> TaskDefinition | str:
        return recognise_task(entry, document, named)

    def explain_guess(self, definition: TaskDefinition, file: Path, seen: Collection[str]) -> str | None:
        return definition.explain_guess(file, seen)

    def name_scenes(self, episodes: list[Episode]) -> list[Episode]:
        """Give different names to scenes whose files have the same name."""
        names = scenes.disambiguate_names({episode.scene_id: episode.scene for episode in episodes})
        return [dataclasses.replace(episode, scene=names[episode.scene_id]) for episode in episodes]

    def check_start(self, rotation: Quaternion) -> None:
        x, y, z, w = rotation
        if math.hypot(x, z) <= _MAX_LEAN:
            return
        if math.hypot(y, w) <= _MAX_LEAN:
            cause = "it looks like (w, x, y, z), where habitat's order is (x, y, z, w)"
        else:
            lean = math.degrees(2 * math.atan2(math.hypot(x, z), math.hypot(y, w)))
            cause = (
                f"it is pitched or rolled by {lean:.3g} degrees, as a camera's or a Z-up rotation would be"
            )
        raise ValueError(f"start_rotation must be upright, as (0, y, 0, w), but {cause}")
