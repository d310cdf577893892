"""Rooms, their walls, and the openings in them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Sequence

from objnav.houses.mesh import sin_cos

STOREY = 2.8
CEILING = 2.6
WALL = 0.06  # each room has half of a wall's thickness
DOOR_WIDTH, DOOR_HEIGHT = 0.9, 2.05


class Rect(NamedTuple):
    x0: float
    z0: float
    x1: float
    z1: float

    @classmethod
    def around(cls, *points: Sequence[float]) -> Rect:
        xs, zs = zip(*points)
        return cls(min(xs), min(zs), max(xs), max(zs))

    @property
    def sides(self) -> tuple[float, float]:
        return self.x1 - self.x0, self.z1 - self.z0

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.z0 + self.z1) / 2

    @property
    def area(self) -> float:
        width, depth = self.sides
        return width * depth

    def grown(self, by: float) -> Rect:
        return Rect(self.x0 - by, self.z0 - by, self.x1 + by, self.z1 + by)

    def common(self, other: Rect) -> Rect:
        """Return the overlap of two rectangles. One of its sides is negative if they do not meet."""
        return Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def overlaps(self, other: Rect) -> bool:
        return min(self.common(other).sides) > 1e-6

    def cut(self, axis: int, at: float) -> tuple[Rect, Rect]:
        """Cut the rectangle in two, `at` metres along x (axis 0) or z."""
        if axis == 0:
            return self._replace(x1=self.x0 + at), self._replace(x0=self.x0 + at)
        return self._replace(z1=self.z0 + at), self._replace(z0=self.z0 + at)


class Opening(NamedTuple):
    kind: str  # door or window
    line: Rect  # on the room's edge, so one of its sides is 0
    bottom: float
    top: float


class Wall(NamedTuple):
    """A wall seen from inside the room. Its own x runs right from the corner, and its own z into the room."""

    corner: tuple[float, float]
    degrees: int
    length: float

    def point(self, along: float, out: float) -> tuple[float, float]:
        (x, z), (sin, cos) = self.corner, sin_cos(self.degrees)
        return x + cos * along + sin * out, z + cos * out - sin * along

    def own(self, rect: Rect) -> Rect:
        (sin, cos), (x, z) = sin_cos(self.degrees), self.corner
        ends = ((a - x, b - z) for a, b in (rect[:2], rect[2:]))
        return Rect.around(*((cos * a - sin * b, sin * a + cos * b) for a, b in ends))

    def spans(self, openings: Sequence[Opening]) -> list[tuple[float, float, Opening]]:
        """Return the openings in this wall, from left to right."""
        lines = ((self.own(opening.line), opening) for opening in openings)
        return sorted((line.x0, line.x1, opening) for line, opening in lines if line.z1 < 0)


@dataclass(eq=False)
class Room:
    kind: str
    rect: Rect
    floor: float
    height: float = CEILING
    openings: list[Opening] = field(default_factory=list)
    outer_walls: list[Wall] = field(default_factory=list)

    @property
    def walls(self) -> list[Wall]:
        """The room's four walls. Opposite walls are two places apart in the list."""
        x0, z0, x1, z1 = inside = self.rect.grown(-WALL)
        corners = ((x0, z0), (x0, z1), (x1, z1), (x1, z0))
        return [Wall(corner, 90 * turn, inside.sides[turn % 2]) for turn, corner in enumerate(corners)]
