"""The interface for navmesh queries. Habitat's pathfinder and ours both implement it."""

from __future__ import annotations

from typing import Hashable, Protocol, Sequence

from objnav.core.geometry import Vec3


class GoalSearch(Protocol):
    """Shortest paths to the nearest of a fixed set of points.

    Like habitat's, it prunes with bounds kept from its earlier queries, so on rare occasions an answer
    depends on them. A new search has no history.
    """

    def distance(self, start: Vec3) -> float:
        """The geodesic distance, or infinity when no point can be reached."""

    def path(self, start: Vec3) -> list[Vec3]:
        """The corners from `start` to the nearest point, both included. Empty when there is no path."""


class Pathfinder(Hashable, Protocol):
    def try_step(self, start: Vec3, end: Vec3, *, sliding: bool) -> Vec3:
        """Return where a body that moves toward `end` stops."""

    def search(self, goals: Sequence[Vec3]) -> GoalSearch: ...
