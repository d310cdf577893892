"""A stairwell, which has the same place on every storey. The hall runs along its side of greatest z."""

from __future__ import annotations

from random import Random
from typing import Iterator, NamedTuple

from objnav.houses.mesh import Mesh, Paint, box, panel
from objnav.houses.structure.paints import WHITE
from objnav.houses.structure.rooms import CEILING, DOOR_WIDTH, STOREY, Rect

_STEPS = 16  # for a storey
_RISE = STOREY / _STEPS
_TREAD = 0.27
_WIDTH = 1.2  # of a flight, and the depth of a landing
_SLAB = STOREY - CEILING
_RAIL_HEIGHT, _BALUSTER_GAP = 0.95, 0.12


class Stairwell(NamedTuple):
    rect: Rect
    turns_back: bool  # at a landing halfway up; otherwise it is one straight flight
    is_mirrored: bool
    storeys: int

    @classmethod
    def beside(cls, band: Rect, storeys: int, chance: Random) -> Stairwell:
        """Choose a stairwell in the band of rooms that borders the hall, away from the band's ends."""
        turns_back = chance.random() < 0.55
        length = 2 * _WIDTH if turns_back else 2 * _WIDTH + (_STEPS - 1) * _TREAD
        x = chance.uniform(band.x0 + 3, band.x1 - 3 - length)
        rect = Rect(x, band.z0 if turns_back else band.z1 - _WIDTH, x + length, band.z1)
        return cls(rect, turns_back, chance.random() < 0.5, storeys)

    def doorways(self, level: int) -> list[Rect]:
        """Return the openings to the hall on a storey."""
        x0, _, x1, z = self.rect
        if self.turns_back:
            return [Rect(x0 + 0.15, z, x1 - 0.15, z)]
        middles = [landing.centre[0] for landing in self._landings(level)]
        return [Rect(x - DOOR_WIDTH / 2, z, x + DOOR_WIDTH / 2, z) for x in middles]

    def meshes(self, level: int, boards: Paint) -> Iterator[Mesh]:
        """Build a storey's landings, and the stairs that rise from it."""
        floor = level * STOREY
        for landing in self._landings(level):
            yield from _slab(landing, floor, boards)
        if self.turns_back:
            yield from self._two_flights(level, boards)
        elif level + 1 < self.storeys:
            x0, z0, x1, z1 = self.rect
            foot = (x1 - _WIDTH, floor, z0) if self.is_mirrored else (x0 + _WIDTH, floor, z1)
            yield from _flight(_STEPS, -90 if self.is_mirrored else 90, foot, boards)

    @property
    def _foot_of_flights(self) -> float:
        return self.rect.z0 + _WIDTH + (_STEPS // 2 - 1) * _TREAD

    def _landings(self, level: int) -> list[Rect]:
        rect = self.rect
        if self.turns_back:
            return [rect._replace(z0=self._foot_of_flights)]
        lower, upper = rect._replace(x1=rect.x0 + _WIDTH), rect._replace(x0=rect.x1 - _WIDTH)
        if self.is_mirrored:
            lower, upper = upper, lower
        landings = [lower] if level + 1 < self.storeys else []
        return [*landings, upper] if level > 0 else landings

    def _two_flights(self, level: int, boards: Paint) -> Iterator[Mesh]:
        floor, halfway = level * STOREY, (level + 0.5) * STOREY
        middle, near, far = self.rect.centre[0], self._foot_of_flights, self.rect.z0 + _WIDTH
        first, second = (middle, self.rect.x0) if self.is_mirrored else (self.rect.x0, middle)  # their x0
        if level + 1 == self.storeys:
            yield from _railing(Rect(first, near, first + _WIDTH, near), floor, boards)
            yield from _railing(Rect(middle, far, middle, near), floor, boards)
            return
        yield from _flight(_STEPS // 2, 180, (first + _WIDTH, floor, near), boards)
        yield from _slab(self.rect._replace(z1=far), halfway, boards)
        yield from _flight(_STEPS // 2, 0, (second, halfway, far), boards)
        yield from box((middle - 0.04, floor, far), (middle + 0.04, floor + STOREY, near), WHITE)
        if level == 0:  # it closes the space under the second flight
            yield panel((second, floor, near), (_WIDTH, 0, 0), (0, CEILING, 0), WHITE)


def _flight(steps: int, degrees: float, foot: tuple[float, float, float], boards: Paint) -> list[Mesh]:
    """Build a flight that rises along +z, and then turn it and move it to its place."""
    meshes = []
    for step in range(steps):
        low, edge = step * _RISE, step * _TREAD
        meshes.append(panel((_WIDTH, low, edge), (-_WIDTH, 0, 0), (0, _RISE, 0), WHITE))
        if step + 1 < steps:
            meshes.append(panel((0, low + _RISE, edge + _TREAD), (_WIDTH, 0, 0), (0, 0, -_TREAD), boards))
    underside = (0, (steps - 1) * _RISE, (steps - 1) * _TREAD)
    meshes.append(panel((0, -0.05, 0), (_WIDTH, 0, 0), underside, WHITE, cell=0.3))
    return [mesh.placed(degrees, foot) for mesh in meshes]


def _slab(rect: Rect, height: float, boards: Paint) -> list[Mesh]:
    width, depth = rect.sides
    top = panel((rect.x0, height, rect.z1), (width, 0, 0), (0, 0, -depth), boards)
    if height == 0:
        return [top]
    low, high = (rect.x0 + 0.01, height - _SLAB, rect.z0 + 0.01), (rect.x1 - 0.01, height - 0.03, rect.z1)
    return [top, *box(low, high, WHITE)]


def _railing(line: Rect, floor: float, boards: Paint) -> Iterator[Mesh]:
    rail, top = line.grown(0.03), floor + _RAIL_HEIGHT
    yield from box((rail.x0, top - 0.05, rail.z0), (rail.x1, top, rail.z1), boards)
    gaps = round(max(line.sides) / _BALUSTER_GAP)
    for index in range(gaps + 1):
        x, z = (start + side * index / gaps for start, side in zip(line, line.sides))
        yield from box((x - 0.015, floor, z - 0.015), (x + 0.015, top - 0.05, z + 0.015), WHITE)
