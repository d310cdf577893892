"""Finding places for a room's furniture, so that every door and every piece can still be reached."""

from __future__ import annotations

import contextlib
from typing import Iterator

import numpy as np

from objnav.houses.furniture import pieces
from objnav.houses.furniture.arrangements import Arrangement, Item, Shop, alone, sofa, television
from objnav.houses.furniture.contents import CONTENTS, LIVED_IN, NEEDED, SPARE
from objnav.houses.mesh import Mesh, sin_cos
from objnav.houses.structure import paints
from objnav.houses.structure.rooms import WALL, Rect, Room, Wall
from objnav.houses.structure.shell import framed, on_wall

_FRESH_STARTS = 6  # for a room
_TRIES, _TRIES_IF_OPTIONAL = 80, 25  # for an arrangement
_PASSAGE = 0.32  # metres to either side of a way through
_CELL = 0.08
_AREA_FOR_A_SPARE = 3.0
_FLAT = 0.05  # what is lower is walked over
_SILL = 0.95  # what is higher would hide a window
_HANGINGS = (
    *[("picture", paints.artwork)] * 3,
    ("picture", paints.dark_print),
    ("mirror", paints.reflection),
)


class CrampedError(Exception):
    """A room has no space for a required piece of furniture."""


def furnish(room: Room, shop: Shop, *, has_front_door: bool) -> Furnishing:
    for _ in range(_FRESH_STARTS):
        with contextlib.suppress(CrampedError):
            return Furnishing(room, shop, has_front_door=has_front_door)
    raise CrampedError


class Furnishing:
    def __init__(self, room: Room, shop: Shop, *, has_front_door: bool) -> None:
        self._room, self._shop, self._inside = room, shop, room.rect.grown(-WALL)
        self._doorways, self._windows = (self._before(kind) for kind in ("door", "window"))
        self._solid: list[Rect] = []
        self._tall: list[Rect] = list(self._windows)
        self._kept_free = list(self._doorways)
        self._placed: list[tuple[Wall, Item]] = []
        self._sofa: tuple[Wall, float] | None = None
        if has_front_door:
            self._add(alone(pieces.FRONT_DOOR, 0.9), room.outer_walls, _TRIES)
        for arrangement, odds in CONTENTS[room.kind]:
            if odds == NEEDED:
                if not self._add(arrangement, room.walls, _TRIES):
                    raise CrampedError
            elif shop.odds(odds):
                self._add(arrangement, room.walls, _TRIES_IF_OPTIONAL)
        if room.kind in LIVED_IN:
            for _ in range(round(room.rect.area / _AREA_FOR_A_SPARE)):
                self._add(shop.chance.choice(SPARE), room.walls, _TRIES_IF_OPTIONAL)

    def things(self) -> Iterator[tuple[str, list[Mesh]]]:
        """Return each piece together with its category."""
        for wall, item in self._placed:
            at = (item.x, self._room.floor + item.y, item.z)
            meshes = (mesh.with_backs() if item.role.has_backs else mesh for mesh in item.model.meshes)
            yield (
                item.role.category,
                on_wall(wall, [mesh.placed(item.degrees, at, item.scale) for mesh in meshes]),
            )
        if self._room.kind not in ("bathroom", "storeroom", "stairs"):
            for wall in self._room.walls:
                yield from self._pictures(wall)

    def _add(self, arrangement: Arrangement, walls: list[Wall], tries: int) -> bool:
        chance = self._shop.chance
        for attempt in range(tries if walls else 0):
            wall, items = chance.choice(walls), list(arrangement(self._shop))
            spans = [_footprint(item) for item in items]
            least, most = 0.03 - min(s.x0 for s in spans), wall.length - 0.03 - max(s.x1 for s in spans)
            along = chance.choice((least, most, *(chance.uniform(least, most) for _ in range(2))))
            if arrangement is television and self._sofa and attempt < tries // 2:
                wall = walls[(walls.index(self._sofa[0]) + 2) % 4]
                along = wall.length - self._sofa[1] + chance.uniform(-1, 1) * attempt / 8
            if self._take(wall, [item._replace(x=item.x + along) for item in items]):
                self._sofa = (wall, along) if arrangement is sofa else self._sofa
                return True
        return False

    def _take(self, wall: Wall, items: list[Item]) -> bool:
        areas = [(item, _in_room(wall, _footprint(item))) for item in items]
        solid = [rect for item, rect in areas if item.top > _FLAT]
        tall = [rect for item, rect in areas if item.top > _SILL + 0.3 * (self._room.kind == "kitchen")]
        fronts = [_in_room(wall, _front(item)) for item in items if item.clearance]
        bounds = self._inside.grown(1e-6)
        if (
            any(rect.common(bounds) != rect for rect in (*(rect for _, rect in areas), *fronts))
            or _any_overlap(solid, [*self._solid, *self._kept_free])
            or _any_overlap(fronts, self._solid)
            or _any_overlap(tall, self._windows)
            or not self._is_passable([*self._solid, *solid], [*self._kept_free, *fronts])
        ):
            return False
        self._solid += solid
        self._tall += (rect for item, rect in areas if item.top > 1.15)
        self._kept_free += fronts
        self._placed += ((wall, item) for item in items)
        return True

    def _is_passable(self, solid: list[Rect], destinations: list[Rect]) -> bool:
        """Whether the first doorway connects to the other doorways, and to the front of each piece."""
        inside = self._inside.grown(-_PASSAGE)
        xs, zs = (start + _CELL * np.arange(side // _CELL + 1) for start, side in zip(inside, inside.sides))

        def cells(rect: Rect) -> np.ndarray:
            return np.outer((rect.x0 < xs) & (xs < rect.x1), (rect.z0 < zs) & (zs < rect.z1))

        free = ~np.any([cells(rect.grown(_PASSAGE)) for rect in solid], axis=0)
        doors = [cells(rect.grown(-0.25)) for rect in self._doorways]
        reached, count = doors[0] & free, -1
        while count < reached.sum():
            count = reached.sum()
            wider = np.pad(reached, 1)
            reached = (
                reached | wider[2:, 1:-1] | wider[:-2, 1:-1] | wider[1:-1, 2:] | wider[1:-1, :-2]
            ) & free
        return all((reached & area).any() for area in (*doors, *(cells(r.grown(0.3)) for r in destinations)))

    def _before(self, kind: str) -> list[Rect]:
        room, reach = self._room, 0.9 if kind == "door" else 0.5
        return [
            _in_room(wall, Rect(start - 0.1, 0, end + 0.1, reach))
            for wall in room.walls
            for start, end, opening in wall.spans(room.openings)
            if opening.kind == kind
        ]

    def _pictures(self, wall: Wall) -> Iterator[tuple[str, list[Mesh]]]:
        chance = self._shop.chance
        for _ in range(int(wall.length / 1.2)):
            width, height = chance.uniform(0.35, 0.9), chance.uniform(0.4, 0.65)
            left = chance.uniform(0.2, wall.length - width - 0.2)
            area = _in_room(wall, Rect(left - 0.15, 0, left + width + 0.15, 0.3))
            if chance.random() < 0.6 and not _any_overlap([area], [*self._tall, *self._doorways]):
                self._tall.append(area)
                category, paint = chance.choice(_HANGINGS)
                art, frame = paint(chance), chance.choice(paints.FRAMES)
                bottom = self._room.floor + chance.uniform(1.2, 1.45)
                yield category, on_wall(wall, framed(left, bottom, width, height, art, frame))


def _footprint(item: Item) -> Rect:
    sin, cos = map(abs, sin_cos(item.degrees))
    across, deep = (cos * item.width + sin * item.depth) / 2, (sin * item.width + cos * item.depth) / 2
    return Rect(item.x - across, item.z - deep, item.x + across, item.z + deep)


def _front(item: Item) -> Rect:
    rect = _footprint(item)
    return rect._replace(z0=rect.z1, z1=rect.z1 + item.clearance)


def _in_room(wall: Wall, own: Rect) -> Rect:
    return Rect.around(wall.point(own.x0, own.z0), wall.point(own.x1, own.z1))


def _any_overlap(first: list[Rect], second: list[Rect]) -> bool:
    return any(a.overlaps(b) for a in first for b in second)
