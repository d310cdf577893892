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
    """The first release's reader. It refuses fewer files, and treats all but VLN-CE episodes as ObjectNav."""

    searches_for_ground_truth = False

    def recognise_task(self, entry: Json, document: Json, named: str | None) -> TaskDefinition:
        for definition in map(definition_of, ("r2r", "rxr")):
            if definition.recognises(entry):
                return definition
        return definition_of("objectnav")

    def explain_guess(self, definition: TaskDefinition, file: Path, seen: Collection[str]) -> None:
        """Accept any guess of the task."""

    def name_scenes(self, episodes: list[Episode]) -> list[Episode]:
        return episodes

    def check_start(self, rotation: Quaternion) -> None:
        """Accept any start rotation."""


def reader_for(version: int) -> SplitReader:
    return ReaderV1() if version == 1 else SplitReader()
