"""A room's floor, ceiling, walls and fittings, and the lights among them. Only their insides are built."""

from __future__ import annotations

import math
from random import Random
from typing import Iterator, NamedTuple

import numpy as np

from objnav.houses import paints
from objnav.houses.mesh import Mesh, Paint, box, panel
from objnav.houses.plan import (
    LANDING,
    STAIRS_END,
    STEPS,
    STOREY,
    TREAD,
    WALL,
    Opening,
    Rect,
    Room,
    Wall,
)

_LAMP_SPACING = 4.5
_PICTURE = np.array([(0, 1), (1, 1), (0, 0), (1, 0)], float)  # the uvs of a panel of one cell


class Style(NamedTuple):
    """The materials that all rooms of a home share."""

    boards: Paint
    frames: Paint


def shell_of(room: Room, style: Style, chance: Random) -> Iterator[tuple[str, list[Mesh]]]:
    """Return each part together with its category."""
    rect, top = room.rect, room.floor + room.height
    if room.kind == "stairs":
        yield "stairs", list(_stairs(rect, style))
    else:
        yield "floor", [_level(rect, room.floor, paints.floor_paint(room.kind, style.boards, chance))]
    width, depth = rect.sides
    yield "ceiling", [panel((rect.x0, top, rect.z0), (width, 0, 0), (0, 0, depth), paints.WHITE, cell=0.25)]
    for x, _, z in ceiling_lights(room):
        yield "ceiling light", box((x - 0.15, top - 0.05, z - 0.15), (x + 0.15, top, z + 0.15), paints.BULB)
    paint = paints.wall_paint(room.kind, chance)
    for wall in room.walls:
        spans = wall.spans(room.openings)
        doors = [span for span in spans if span[2].kind == "door"]
        yield "wall", on_wall(wall, list(_wall(room, wall, doors, paint, style)))
        for start, end, opening in spans:
            if opening.kind == "door":
                yield "door frame", on_wall(wall, _door_frame(start, end, opening, style))
            else:
                yield "window", on_wall(wall, _window(start, end, opening, chance))


def ceiling_lights(room: Room) -> list[tuple[float, float, float]]:
    rect = room.rect
    xs, zs = (
        [start + side * (index + 0.5) / count for index in range(count)]
        for start, side in zip(rect[:2], rect.sides)
        for count in [math.ceil(side / _LAMP_SPACING)]
    )
    return [(x, room.floor + room.height - 0.4, z) for x in xs for z in zs]


def window_lights(room: Room) -> list[tuple[float, float, float]]:
    return [
        (x, (opening.bottom + opening.top) / 2, z)
        for wall in room.walls
        for start, end, opening in wall.spans(room.openings)
        if opening.kind == "window"
        for x, z in [wall.point((start + end) / 2, 0.4)]
    ]


def framed(
    left: float, bottom: float, width: float, height: float, picture: Paint, frame: Paint
) -> list[Mesh]:
    """Build a framed picture against a wall, in the wall's own axes."""
    border = box((left - 0.04, bottom - 0.04, 0), (left + width + 0.04, bottom + height + 0.04, 0.025), frame)
    pane = panel((left, bottom, 0.03), (width, 0, 0), (0, height, 0), picture, cell=math.inf)
    return [*border, pane._replace(uvs=_PICTURE)]


def on_wall(wall: Wall, meshes: list[Mesh]) -> list[Mesh]:
    return [mesh.placed(wall.degrees, (wall.corner[0], 0, wall.corner[1])) for mesh in meshes]


def _level(rect: Rect, height: float, paint: Paint) -> Mesh:
    width, depth = rect.sides
    return panel((rect.x0, height, rect.z1), (width, 0, 0), (0, 0, -depth), paint, cell=0.12)


def _wall(
    room: Room, wall: Wall, doors: list[tuple[float, float, Opening]], paint: Paint, style: Style
) -> Iterator[Mesh]:
    floor, top = room.floor, room.floor + room.height
    edges = [0, *(edge for start, end, _ in doors for edge in (start, end)), wall.length]
    stretches = [(start, end, floor, top) for start, end in zip(edges[::2], edges[1::2])]
    for start, end, _, _ in stretches:
        yield from box((start, floor, 0), (end, floor + 0.08, 0.012), style.frames)
    for start, end, door in doors:
        stretches += [(start, end, floor, door.bottom), (start, end, door.top, top)]
    for start, end, low, high in stretches:
        if high > low:
            yield panel((start, low, 0), (end - start, 0, 0), (0, high - low, 0), paint, cell=0.2)


def _door_frame(start: float, end: float, door: Opening, style: Style) -> list[Mesh]:
    """Build the half of a doorway that belongs to this room."""
    sides = [
        (start - 0.07, door.bottom, start + 0.01, door.top),
        (end - 0.01, door.bottom, end + 0.07, door.top),
    ]
    bars = [*sides, (start - 0.07, door.top - 0.01, end + 0.07, door.top + 0.07)]
    return [mesh for x0, y0, x1, y1 in bars for mesh in box((x0, y0, -WALL), (x1, y1, 0.018), style.frames)]


def _window(start: float, end: float, window: Opening, chance: Random) -> list[Mesh]:
    width, height = end - start, window.top - window.bottom
    meshes = framed(start, window.bottom, width, height, paints.outdoors(chance), paints.WHITE)
    meshes += box(
        (start - 0.08, window.bottom - 0.07, 0), (end + 0.08, window.bottom - 0.03, 0.07), paints.WHITE
    )
    panes = round(width / 0.6)
    for bar in (start + width * index / panes for index in range(1, panes)):
        meshes += box((bar - 0.025, window.bottom, 0), (bar + 0.025, window.top, 0.04), paints.WHITE)
    return meshes


def _stairs(rect: Rect, style: Style) -> Iterator[Mesh]:
    rise = STOREY / STEPS
    yield _level(rect._replace(z1=LANDING), 0, style.boards)
    for step in range(STEPS):
        edge = LANDING + step * TREAD
        yield panel((rect.x1, step * rise, edge), (-rect.sides[0], 0, 0), (0, rise, 0), paints.WHITE)
        if step + 1 < STEPS:
            yield _level(rect._replace(z0=edge, z1=edge + TREAD), (step + 1) * rise, style.boards)
    yield _level(rect._replace(z0=STAIRS_END), STOREY, style.boards)
