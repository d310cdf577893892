"""Draws a home's plan. Each storey is cut into rooms around a hall, and each room's size decides its use."""

from __future__ import annotations

import contextlib
from random import Random
from typing import Iterator, NamedTuple

from objnav.houses.structure.openings import add_doors, add_windows, join
from objnav.houses.structure.rooms import CEILING, STOREY, Rect, Room
from objnav.houses.structure.stairs import Stairwell

_LEAST_SIDE = 1.9
_MOST_ELONGATION = 2.4


class Size(NamedTuple):
    least_area: float
    usual_area: float
    most_area: float
    least_side: float


_SIZES = {
    "living room": Size(20, 32, 48, 3.6),
    "family room": Size(16, 24, 48, 3.4),
    "kitchen": Size(11, 17, 28, 2.9),
    "dining room": Size(12, 16, 28, 3.1),
    "bedroom": Size(11.5, 17, 32, 3.0),
    "study": Size(7, 11, 20, 2.3),
    "nursery": Size(7, 11, 20, 2.3),
    "gym": Size(9, 16, 48, 2.6),
    "bathroom": Size(3.5, 7, 13, 1.9),
    "laundry": Size(3.5, 7, 14, 1.9),
    "storeroom": Size(0, 5, 14, 0),
}


class Programme(NamedTuple):
    """The rooms of a storey."""

    needed: tuple[str, ...]
    wished: tuple[tuple[str, float], ...]  # with their odds
    spare: tuple[str, ...]  # for the rooms that are left


_GROUND = Programme(
    ("living room", "kitchen"),
    (("dining room", 0.85), ("bathroom", 0.65), ("study", 0.5), ("bedroom", 0.25), ("laundry", 0.5)),
    ("family room", "study", "gym", "storeroom"),
)
_UPSTAIRS = Programme(
    ("bedroom", "bathroom", "bedroom"),
    (("bathroom", 0.7), ("study", 0.5), ("family room", 0.25), ("nursery", 0.4), ("laundry", 0.3)),
    ("bedroom", "bedroom", "study", "gym", "storeroom"),
)
_BASEMENT = Programme(
    ("family room",),
    (("laundry", 0.9), ("gym", 0.7), ("bathroom", 0.5), ("bedroom", 0.4)),
    ("study", "gym", "storeroom"),
)
_FLAT = Programme(
    ("living room", "kitchen", "bedroom", "bathroom", "bedroom"),
    (("dining room", 0.7), ("bathroom", 0.7), ("study", 0.6), ("laundry", 0.5), ("nursery", 0.3)),
    ("bedroom", "family room", "gym", "storeroom"),
)
_PROGRAMMES = {1: [_FLAT], 2: [_GROUND, _UPSTAIRS], 3: [_BASEMENT, _GROUND, _UPSTAIRS]}


class Plan(NamedTuple):
    rooms: list[Room]
    stairwell: Stairwell | None


class _MisfitError(Exception):
    """A storey has no room of the size that some use needs, or a room has no way in."""


def draw_plan(storeys: int, chance: Random) -> Plan:
    while True:
        with contextlib.suppress(_MisfitError):
            return _attempt(storeys, chance)


def _attempt(storeys: int, chance: Random) -> Plan:
    length = chance.uniform(17, 20) if storeys == 1 else chance.uniform(12.6, 15)
    near_depth, hall_width, far_depth = (
        chance.uniform(*span) for span in ((3.6, 4.3), (1.3, 1.7), (3.2, 4.3))
    )
    outline = Rect(0, 0, length, near_depth + hall_width + far_depth)
    hall = outline._replace(z0=near_depth, z1=near_depth + hall_width)
    well = Stairwell.beside(outline._replace(z1=near_depth), storeys, chance) if storeys > 1 else None
    rooms = []
    for level, programme in enumerate(_PROGRAMMES[storeys]):
        rooms += _storey(outline, hall, well, level, programme, chance)
    return Plan(rooms, well)


def _storey(
    outline: Rect, strip: Rect, well: Stairwell | None, level: int, programme: Programme, chance: Random
) -> list[Room]:
    floor = level * STOREY
    hall = Room("hall", _shortened(strip, well, chance), floor)
    cells = [cell for block in _blocks(outline, hall.rect, well) for cell in _sliced(block, chance)]
    rooms = [hall, *(Room(kind, cell, floor) for kind, cell in _assign_uses(cells, programme, chance))]
    if not add_doors(rooms, chance):
        raise _MisfitError
    for room in rooms:
        add_windows(room, outline, chance)
    if well:
        stairs = Room("stairs", well.rect, floor, CEILING if level + 1 == well.storeys else STOREY)
        for doorway in well.doorways(level):
            join(hall, stairs, doorway)
        rooms.append(stairs)
    return rooms


def _shortened(strip: Rect, well: Stairwell | None, chance: Random) -> Rect:
    """Cut the hall's ends off, to leave rooms that are as deep as the house. It still passes the stairs."""
    passes = well.rect if well else Rect.around(strip.centre)
    cuts = []
    for room_beside in (passes.x0 - strip.x0, strip.x1 - passes.x1):
        cut = chance.uniform(3.6, 6) if chance.random() < 0.8 else 0
        cuts.append(cut if room_beside - cut >= _LEAST_SIDE else room_beside)
    return strip._replace(x0=strip.x0 + cuts[0], x1=strip.x1 - cuts[1])


def _blocks(outline: Rect, hall: Rect, well: Stairwell | None) -> list[Rect]:
    """Divide what the hall and the stairwell leave of a storey into rectangles."""
    near = Rect(hall.x0, outline.z0, hall.x1, hall.z0)
    far = Rect(hall.x0, hall.z1, hall.x1, outline.z1)
    blocks = [outline._replace(x1=hall.x0), outline._replace(x0=hall.x1), far]
    if well:
        x0, z0, x1, _ = well.rect
        blocks += [near._replace(x1=x0), near._replace(x0=x1), Rect(x0, near.z0, x1, z0)]
    else:
        blocks.append(near)
    return [block for block in blocks if min(block.sides) > 1e-6]


def _sliced(rect: Rect, chance: Random) -> Iterator[Rect]:
    short, long = sorted(rect.sides)
    is_small_enough = rect.area < chance.uniform(12, 36) and long < _MOST_ELONGATION * short
    if is_small_enough or long < 2 * _LEAST_SIDE:
        yield rect
        return
    for part in rect.cut(rect.sides.index(long), chance.uniform(_LEAST_SIDE, long - _LEAST_SIDE)):
        yield from _sliced(part, chance)


def _assign_uses(cells: list[Rect], programme: Programme, chance: Random) -> list[tuple[str, Rect]]:
    free, assigned = list(cells), []
    wished = [kind for kind, odds in programme.wished if chance.random() < odds]
    for place, kind in enumerate((*programme.needed, *wished)):
        fitting = [cell for cell in free if _fits(kind, cell)]
        if fitting:
            _, cell = min((abs(cell.area - _SIZES[kind].usual_area), cell) for cell in fitting)
            free.remove(cell)
            assigned.append((kind, cell))
        elif place < len(programme.needed):
            raise _MisfitError
    for cell in free:
        kinds = [kind for kind in programme.spare if _fits(kind, cell)]
        if not kinds:
            raise _MisfitError
        assigned.append((chance.choice(kinds), cell))
    return assigned


def _fits(kind: str, cell: Rect) -> bool:
    size = _SIZES[kind]
    return size.least_area <= cell.area <= size.most_area and min(cell.sides) >= size.least_side
