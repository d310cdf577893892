"""Gives the rooms of a storey their doors and windows."""

from __future__ import annotations

import itertools
from random import Random

from objnav.houses.structure.rooms import DOOR_HEIGHT, DOOR_WIDTH, WALL, Opening, Rect, Room

# The rooms that people walk through, in order of preference.
_THROUGH = ("hall", "living room", "family room", "dining room", "kitchen")
_BACK_ROOMS = ("bathroom", "storeroom", "laundry")  # which may open off another private room
_WINDOWLESS = ("storeroom",)


def add_doors(rooms: list[Room], chance: Random) -> bool:
    """Give each room a door from its most public neighbour. Returns False if some room has none.

    The first room is the hall.
    """
    reached = rooms[:1]
    pairs = [(a, b) for a, b in itertools.permutations(rooms, 2) if _share_a_wall(a, b)]
    while len(reached) < len(rooms):
        ways = [(a, b) for a, b in pairs if a in reached and b not in reached and _may_lead_to(a, b)]
        if not ways:
            return False
        here, there = min(ways, key=lambda way: _privacy(way[0]))
        _add_door(here, there, chance)
        pairs = [pair for pair in pairs if pair not in ((here, there), (there, here))]
        reached.append(there)
    for a, b in pairs:
        if a.kind < b.kind and {a.kind, b.kind} <= set(_THROUGH) and chance.random() < 0.7:
            _add_door(a, b, chance)
    return True


def join(a: Room, b: Room, line: Rect) -> None:
    for room in (a, b):
        room.openings.append(Opening("door", line, a.floor, a.floor + DOOR_HEIGHT))


def add_windows(room: Room, outline: Rect, chance: Random) -> None:
    for wall in room.walls:
        beyond = Rect.around(wall.point(0, -0.2), wall.point(wall.length, -0.3))
        if not outline.overlaps(beyond):
            room.outer_walls.append(wall)
    for wall in room.outer_walls:
        if wall.length > 1.7 and chance.random() < 0.75 and room.kind not in _WINDOWLESS:
            width = 0.7 if room.kind == "bathroom" else min(wall.length - 1, chance.uniform(1.0, 1.8))
            start = chance.uniform(0.45, wall.length - width - 0.45)
            line = Rect.around(wall.point(start, -WALL), wall.point(start + width, -WALL))
            sill = {"bathroom": 1.45, "kitchen": 1.25}.get(room.kind, 1.0)
            room.openings.append(Opening("window", line, room.floor + sill, room.floor + 2.15))


def _privacy(room: Room) -> int:
    return _THROUGH.index(room.kind) if room.kind in _THROUGH else len(_THROUGH)


def _may_lead_to(here: Room, there: Room) -> bool:
    if here.kind == "kitchen":
        return there.kind not in ("bedroom", "bathroom")
    return here.kind in _THROUGH or (there.kind in _BACK_ROOMS and here.kind not in _BACK_ROOMS)


def _share_a_wall(a: Room, b: Room) -> bool:
    line = a.rect.common(b.rect)
    return abs(min(line.sides)) < 1e-6 and max(line.sides) > DOOR_WIDTH + 0.35


def _add_door(a: Room, b: Room, chance: Random) -> None:
    line = a.rect.common(b.rect)
    axis, length = int(line.sides[1] > line.sides[0]), max(line.sides)
    width = DOOR_WIDTH
    if {a.kind, b.kind} <= set(_THROUGH):
        width = max(DOOR_WIDTH, min(length - 0.5, chance.uniform(1.0, 1.9)))
    # A door near a corner leaves more wall to furnish.
    margin = min((length - width) / 2, chance.uniform(0.2, 0.7))
    start = chance.choice((margin, length - width - margin))
    join(a, b, line.cut(axis, start)[1].cut(axis, width)[0])
