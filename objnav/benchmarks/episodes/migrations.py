"""Reading a split as an earlier release did, so that the episodes of a stored run keep their meaning."""

from __future__ import annotations

from pathlib import Path
from typing import Collection

from objnav.benchmarks.episodes.model import Episode
from objnav.benchmarks.episodes.reader import SplitReader
from objnav.benchmarks.tasks import TaskDefinition, definition_of
from objnav.benchmarks.tasks.entries import Json
from objnav.core.geometry import Quaternion


class ReaderV1(SplitReader):
    """It refuses less than today's reader, and takes every episode that is not VLN-CE's for ObjectNav's."""

    searches_for_ground_truth = False

    def recognise_task(self, entry: Json, document: Json, named: str | None) -> TaskDefinition:
        for definition in map(definition_of, ("r2r", "rxr")):
            if definition.recognises(entry):
                return definition
        return definition_of("objectnav")

    def explain_guess(self, definition: TaskDefinition, file: Path, seen: Collection[str]) -> None:
        """It accepts any guess."""

    def name_scenes(self, episodes: list[Episode]) -> list[Episode]:
        return episodes

    def check_start(self, rotation: Quaternion) -> None:
        """It accepts any start."""


def reader_for(version: int) -> SplitReader:
    return ReaderV1() if version == 1 else SplitReader()
