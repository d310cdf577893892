"""A home's rooms, doors and windows. Random plans are generated until one meets all the constraints."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from random import Random
from typing import Iterator, NamedTuple, Sequence

from objnav.houses.mesh import sin_cos

STOREY, CEILING, WALL = 2.8, 2.6, 0.06  # each room has half of a wall's thickness
STEPS, TREAD, LANDING = 15, 0.27, 1.3
STAIRS_END = LANDING + (STEPS - 1) * TREAD

_GIVING_UP = 2e-4  # on a set of rooms, at each try; any sooner, and small homes would crowd out the large
_DOOR, _DOOR_HEIGHT = 0.9, 2.05
# The least and the most floor of each kind of room, and its least side.
_SIZES = {
    "living room": (24, 36, 3.8),
    "kitchen": (12, 18, 2.9),
    "dining room": (12, 17, 3.1),
    "bedroom": (13, 19, 3.1),
    "study": (8, 12, 2.4),
    "bathroom": (5, 8, 1.9),
}
_OPEN_PLAN = ("living room", "dining room", "kitchen")
# The rooms that may be walked through, in order of preference.
_THROUGH = {"hall": 0, "living room": 1, "dining room": 2, "kitchen": 3}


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


def draw_plan(chance: Random) -> list[Room]:
    """Plan five to ten rooms, and the stairs if there are two storeys."""
    storeys = _programme(chance)
    while not (rooms := _attempt(storeys, chance)):
        if chance.random() < _GIVING_UP:
            storeys = _programme(chance, len(storeys))
    for room in rooms:
        _add_windows(room, rooms, chance)
    return rooms


def _programme(chance: Random, storeys: int | None = None) -> list[list[str]]:
    """The kinds of room on each storey."""

    def maybe(kind: str, odds: float) -> list[str]:
        return [kind] if chance.random() < odds else []

    storeys = storeys or 1 + (chance.random() < 0.35)
    while True:
        day = ["living room", "kitchen", *maybe("dining room", 0.5), *maybe("bathroom", 0.25 * storeys)]
        night = ["bedroom"] * chance.randint(storeys, 3) + ["bathroom", *maybe("study", 0.5)]
        kinds = [day, [*night, "hall"]] if storeys == 2 else [day + night + maybe("hall", 0.8)]
        if 5 <= sum(map(len, kinds)) <= 10:
            return kinds


def _attempt(storeys: list[list[str]], chance: Random) -> list[Room] | None:
    wants = [
        [(kind, chance.uniform(*_SIZES[kind][:2])) for kind in each if kind != "hall"] for each in storeys
    ]
    area = max(_area(wanted) + 9 * ("hall" in kinds) for wanted, kinds in zip(wants, storeys))
    depth = chance.uniform(7, 10)
    outline, rooms = Rect(0, 0, area / depth, depth), []
    stairs = Room("stairs", Rect(outline.x1, 0, outline.x1 + LANDING, depth), 0, STOREY + CEILING)
    landings = (stairs.rect._replace(z1=LANDING), stairs.rect._replace(z0=STAIRS_END))
    for level, (wanted, kinds) in enumerate(zip(wants, storeys)):
        chance.shuffle(wanted)
        parts = _around_hall(outline, wanted, chance) if "hall" in kinds else _sliced(outline, wanted, chance)
        storey = [Room(kind, rect, level * STOREY) for kind, rect in parts]
        landing = Room("stairs", landings[level], level * STOREY, openings=stairs.openings)
        connected = [*storey, landing] if len(storeys) > 1 else storey
        if not all(map(_is_in_proportion, storey)) or not _connect(connected, chance):
            return None
        rooms += storey
    return [*rooms, stairs] if len(storeys) > 1 else rooms


def _area(wanted: Sequence[tuple[str, float]]) -> float:
    return round(sum(area for _, area in wanted), 6)  # Python 3.12 sums with more care than earlier ones


def _sliced(
    rect: Rect, wanted: Sequence[tuple[str, float]], chance: Random, axis: int | None = None
) -> Iterator[tuple[str, Rect]]:
    """Divide a rectangle in proportion to the areas, along `axis` or else across its longer side."""
    if len(wanted) < 2:
        yield from ((kind, rect) for kind, _ in wanted)
        return
    count, along = (
        chance.randint(1, len(wanted) - 1),
        int(rect.sides[1] > rect.sides[0]) if axis is None else axis,
    )
    first, second = rect.cut(along, rect.sides[along] * _area(wanted[:count]) / _area(wanted))
    yield from _sliced(first, wanted[:count], chance, axis)
    yield from _sliced(second, wanted[count:], chance, axis)


def _around_hall(
    rect: Rect, wanted: Sequence[tuple[str, float]], chance: Random
) -> Iterator[tuple[str, Rect]]:
    """A hall with rooms on either side, and up to two at its end."""
    axis, width = chance.randint(0, 1), chance.uniform(1.4, 1.8)
    at_end = chance.randint(0, 2)
    middle = chance.randint(at_end, len(wanted))
    end, rect = rect.cut(axis, 0.9 * rect.sides[axis] * _area(wanted[:at_end]) / _area(wanted))
    share = _area(wanted[at_end:middle]) / _area(wanted[at_end:])
    first, rect = rect.cut(1 - axis, share * (rect.sides[1 - axis] - width))
    hall, second = rect.cut(1 - axis, width)
    yield "hall", hall
    yield from _sliced(end, wanted[:at_end], chance, 1 - axis)
    yield from _sliced(first, wanted[at_end:middle], chance, axis)
    yield from _sliced(second, wanted[middle:], chance, axis)


def _is_in_proportion(room: Room) -> bool:
    short, long = sorted(room.rect.sides)
    if room.kind == "hall":
        return True
    _, most, least_side = _SIZES[room.kind]
    return short >= least_side and long <= 2.2 * short and short * long <= 1.4 * most


def _connect(rooms: list[Room], chance: Random) -> bool:
    """Give each room a door from its most public neighbour, and join some of the living rooms."""
    reached = [min(rooms, key=lambda room: _THROUGH.get(room.kind, 9))]
    pairs = [(a, b) for a, b in itertools.permutations(rooms, 2) if _shared_wall(a, b)]
    while len(reached) < len(rooms):
        ways = [(a, b) for a, b in pairs if a in reached and b not in reached and _leads_to(a, b, reached)]
        if not ways:
            return False
        here, there = min(ways, key=lambda way: _THROUGH.get(way[0].kind, 9))
        _add_door(here, there, chance)
        pairs = [pair for pair in pairs if pair not in ((here, there), (there, here))]
        reached.append(there)
    for a, b in pairs:
        if a.kind < b.kind and {a.kind, b.kind} <= set(_OPEN_PLAN) and chance.random() < 0.7:
            _add_door(a, b, chance)
    return True


def _leads_to(here: Room, there: Room, reached: Sequence[Room]) -> bool:
    if (here.kind, there.kind) == ("bedroom", "bathroom"):
        return any(room.kind == "bathroom" for room in reached)
    return here.kind in _THROUGH and (here.kind != "kitchen" or there.kind not in ("bedroom", "bathroom"))


def _shared_wall(a: Room, b: Room) -> Rect | None:
    line = a.rect.common(b.rect)
    return line if abs(min(line.sides)) < 1e-6 and max(line.sides) > _DOOR + 0.35 else None


def _add_door(a: Room, b: Room, chance: Random) -> None:
    line = a.rect.common(b.rect)
    axis, length = int(line.sides[1] > line.sides[0]), max(line.sides)
    is_wide = {a.kind, b.kind} <= {*_OPEN_PLAN, "hall"}
    width = max(_DOOR, min(length - 0.5, chance.uniform(1.0, 1.9))) if is_wide else _DOOR
    # A door near a corner leaves more wall to furnish.
    margin = min((length - width) / 2, chance.uniform(0.2, 0.7))
    door = line.cut(axis, chance.choice((margin, length - width - margin)))[1].cut(axis, width)[0]
    for room in (a, b):
        room.openings.append(Opening("door", door, a.floor, a.floor + _DOOR_HEIGHT))


def _add_windows(room: Room, rooms: Sequence[Room], chance: Random) -> None:
    for wall in room.walls:
        beyond = Rect.around(wall.point(0, -0.2), wall.point(wall.length, -0.3))
        if not any(other.rect.overlaps(beyond) for other in rooms):
            room.outer_walls.append(wall)
    for wall in room.outer_walls:
        if wall.length > 1.7 and chance.random() < 0.75 and room.kind != "stairs":
            width = 0.7 if room.kind == "bathroom" else min(wall.length - 1, chance.uniform(1.0, 1.8))
            start = chance.uniform(0.45, wall.length - width - 0.45)
            line = Rect.around(wall.point(start, -WALL), wall.point(start + width, -WALL))
            sill = {"bathroom": 1.45, "kitchen": 1.25}.get(room.kind, 1.0)
            room.openings.append(Opening("window", line, room.floor + sill, room.floor + 2.15))
