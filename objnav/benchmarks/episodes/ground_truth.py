"""Finds the file of ground-truth paths for nDTW, and checks that it belongs to the episodes."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Sequence

from objnav.benchmarks.episodes.files import blame_file, load_json
from objnav.benchmarks.episodes.model import Episode
from objnav.benchmarks.tasks.entries import read_points
from objnav.core.errors import DataError
from objnav.core.geometry import Vec3

_START_TOLERANCE = 0.5  # metres between an episode's start and its walk's


class GroundTruth:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._document = load_json(file)

    def walk(self, episode: Episode) -> tuple[Vec3, ...]:
        with blame_file(self.file, f"the ground truth of episode {episode.episode_id}"):
            return read_points(self._document[episode.episode_id]["locations"])

    def misfit(self, episodes: Sequence[Episode]) -> str | None:
        """Return why the file does not fit these episodes, if so.

        Ids repeat across splits, so starts must match too.
        """
        for episode in episodes:
            try:
                (first,) = read_points(self._document[episode.episode_id]["locations"][:1])
            except (LookupError, TypeError, ValueError, OverflowError):
                return f"it has no walk for episode {episode.episode_id}"
            gap = math.dist(first, episode.start_position)
            if gap > _START_TOLERANCE:
                return f"its walk for episode {episode.episode_id} begins {gap:.1f} m from the start"
        return None


def usual_file(index_file: Path) -> Path:
    stem, dot, suffixes = index_file.name.rpartition(".json")
    return index_file.with_name(f"{stem}_gt{dot}{suffixes}")


def named(file: Path, episodes: Sequence[Episode]) -> GroundTruth:
    truth = GroundTruth(file)
    if reason := truth.misfit(episodes):
        raise DataError(
            f"{file} is not the ground truth of these episodes: {reason}. "
            "Give --ground-truth the _gt file of the split that they were taken from."
        )
    return truth


def search_beside(index_file: Path, episodes: Sequence[Episode]) -> tuple[GroundTruth | None, list[str]]:
    """Find the `*_gt.json*` file that fits these episodes, and the reasons why the others do not."""
    fitting, rejections = [], []
    for file in sorted(index_file.parent.glob("[!.]*_gt.json*")):
        try:
            truth = GroundTruth(file)
        except DataError:
            rejections.append(f"{file.name} cannot be read.")
            continue
        if reason := truth.misfit(episodes):
            rejections.append(f"{file.name} is for other episodes: {reason}.")
        else:
            fitting.append(truth)
    if len({tuple(map(truth.walk, episodes)) for truth in fitting}) > 1:
        names = " and ".join(truth.file.name for truth in fitting)
        raise DataError(f"{names} both fit {index_file}, with different walks. Name one with --ground-truth.")
    return next(iter(fitting), None), rejections
