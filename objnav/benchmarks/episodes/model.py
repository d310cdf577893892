"""An episode: its start and its goals. `Split.targets` says where the goals are."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Sequence, TypedDict

from objnav.benchmarks.tasks import Goal
from objnav.benchmarks.tasks.goals import CATEGORY, ListingFields, listing_fields, only_text
from objnav.core.geometry import Pose, Quaternion, Vec3, heading_of

# Metres. A stated distance was measured on its author's navmesh, which can lie a little off the points.
STATED_DISTANCE_MARGIN = 0.3


class EpisodeKey(NamedTuple):
    """Identifies an episode. Ids repeat across scenes, so both the scene and the id are needed."""

    scene: str
    episode_id: str

    def __str__(self) -> str:
        return f"{self.scene}/{self.episode_id}"


class _ListingKey(TypedDict):
    index: int
    scene: str
    episode_id: str


class Listing(_ListingKey, ListingFields, total=False):
    """An episode as `objnav episodes --json` and a server list it."""

    language: str
    start_position: Vec3  # these two only on request
    start_heading: float


@dataclass(frozen=True)
class Episode:
    index: int  # in its split
    scene: str  # the scene file's name up to its first dot, after its folders if that is not unique
    episode_id: str
    scene_id: str  # the scene's path, as the episode file has it
    scene_dataset_config: str | None
    start_position: Vec3
    start_rotation: Quaternion
    goals: tuple[Goal, ...]  # at least one; an image goal has no image yet
    language: str | None  # RxR
    file: Path
    position_in_file: int
    looks_like: str  # the task that its fields tell of, which --task may overrule
    has_goal: bool  # a test split's have none
    export_id: str | None = None  # by which a leaderboard knows it, if not by its episode_id
    stated_distance: float | None = None  # the file's own `info.geodesic_distance`; no score uses it
    goal_in_habitat: str | None = None  # by which `objnav record` matches it

    @property
    def key(self) -> EpisodeKey:
        return EpisodeKey(self.scene, self.episode_id)

    @property
    def category(self) -> str | None:
        """The goal's category, or None unless the episode's only goal is a category."""
        return only_text(self.goals, CATEGORY)

    @property
    def start(self) -> Pose:
        return Pose(self.start_position, heading_of(self.start_rotation))

    def lacks_own_goal(self, goal_points: Sequence[Vec3]) -> bool:
        """Whether the episode was made for a goal that its file no longer holds.

        No path is shorter than the straight line. So if the episode's own `info.geodesic_distance` is
        shorter than the straight line to every goal point, it was measured to a point that has been lost,
        as happens when a subset is cut from a split. An episode that states no distance is never reported.
        """
        if self.stated_distance is None:
            return False
        reach = self.stated_distance + STATED_DISTANCE_MARGIN
        return all(math.dist(self.start_position, point) > reach for point in goal_points)

    def listing(self, *, with_start: bool = False) -> Listing:
        listing: Listing = {
            "index": self.index,
            "scene": self.scene,
            "episode_id": self.episode_id,
            **listing_fields(self.goals),
        }
        if self.language is not None:
            listing["language"] = self.language
        if with_start:
            listing["start_position"] = self.start_position
            listing["start_heading"] = self.start.heading
        return listing
