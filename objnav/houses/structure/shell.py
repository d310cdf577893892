"""A room's floor, ceiling, walls and fittings, and the lights among them. Only their insides are built."""

from __future__ import annotations

import math
from random import Random
from typing import Iterator, NamedTuple

import numpy as np

from objnav.houses.mesh import Holes, Mesh, Paint, box, panel
from objnav.houses.structure import paints
from objnav.houses.structure.rooms import CEILING, STOREY, WALL, Opening, Rect, Room, Wall
from objnav.houses.structure.stairs import Stairwell

_LAMP_SPACING = 4.5
_FINE = 0.1  # the cells of walls and panes, which give holes their shape
_OVERLAP = 0.015  # of neighbouring panels, so that no crack opens when they are distorted


class Style(NamedTuple):
    """The materials that all rooms of a home share."""

    boards: Paint
    frames: Paint


def shell_of(
    room: Room, well: Stairwell | None, style: Style, chance: Random
) -> Iterator[tuple[str, list[Mesh]]]:
    """Return each part together with its category."""
    rect, top = room.rect, room.floor + room.height
    if well and room.kind == "stairs":
        yield "stairs", list(well.meshes(round(room.floor / STOREY), style.boards))
    else:
        paint = paints.floor_paint(room.kind, style.boards, chance)
        yield "floor", [_level(rect.grown(_OVERLAP), room.floor, paint)]
    if room.height == CEILING:  # a stairwell is open to the storey above
        width, depth = rect.sides
        yield "ceiling", [panel((rect.x0, top, rect.z0), (width, 0, 0), (0, 0, depth), paints.WHITE)]
        for x, _, z in ceiling_lights(room):
            low, high = (x - 0.15, top - 0.05, z - 0.15), (x + 0.15, top, z + 0.15)
            yield "ceiling light", box(low, high, paints.BULB)
    paint = paints.wall_paint(room.kind, chance)
    for wall in room.walls:
        spans = wall.spans(room.openings)
        # Through a hole in an inner wall, an agent would see goals that it has not reached.
        paint = paint._replace(holes=Holes.FEW if wall in room.outer_walls else Holes.NONE)
        yield "wall", on_wall(wall, list(_wall(room, wall, spans, paint, style)))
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
    return [*border, _pane((left, bottom, 0.04), width, height, picture)]


def on_wall(wall: Wall, meshes: list[Mesh]) -> list[Mesh]:
    return [mesh.placed(wall.degrees, (wall.corner[0], 0, wall.corner[1])) for mesh in meshes]


def _level(rect: Rect, height: float, paint: Paint) -> Mesh:
    width, depth = rect.sides
    return panel((rect.x0, height, rect.z1), (width, 0, 0), (0, 0, -depth), paint, cell=0.12)


def _pane(corner: tuple[float, float, float], width: float, height: float, picture: Paint) -> Mesh:
    """Build an upright panel, with one picture stretched over it."""
    pane = panel(corner, (width, 0, 0), (0, height, 0), picture, cell=_FINE)
    x, y, _ = (pane.vertices - corner).T
    return pane._replace(uvs=np.stack([x / width, 1 - y / height], axis=1))


def _wall(
    room: Room, wall: Wall, spans: list[tuple[float, float, Opening]], paint: Paint, style: Style
) -> Iterator[Mesh]:
    floor, top = room.floor, room.floor + room.height
    edges = [0, *(edge for start, end, _ in spans for edge in (start, end)), wall.length]
    stretches = [(start, end, floor, top) for start, end in zip(edges[::2], edges[1::2])]
    for start, end, opening in spans:
        stretches += [(start, end, floor, opening.bottom), (start, end, opening.top, top)]
    for start, end, low, high in stretches:
        if high > low:
            corner, width = (start - _OVERLAP, low, 0), end - start + 2 * _OVERLAP
            yield panel(corner, (width, 0, 0), (0, high - low, 0), paint, cell=_FINE)
            if low == floor and room.kind != "stairs":
                yield from box((start, floor - 0.02, 0), (end, floor + 0.08, 0.02), style.frames)


def _door_frame(start: float, end: float, door: Opening, style: Style) -> list[Mesh]:
    """Build the half of a doorway that belongs to this room."""
    sides = [
        (start - 0.07, door.bottom, start + 0.01, door.top),
        (end - 0.01, door.bottom, end + 0.07, door.top),
    ]
    bars = [*sides, (start - 0.07, door.top - 0.01, end + 0.07, door.top + 0.07)]
    return [mesh for x0, y0, x1, y1 in bars for mesh in box((x0, y0, -WALL), (x1, y1, 0.025), style.frames)]


def _window(start: float, end: float, window: Opening, chance: Random) -> list[Mesh]:
    width, height = end - start, window.top - window.bottom
    meshes = [_pane((start, window.bottom, -0.02), width, height, paints.outdoors(chance))]
    for edge in (window.bottom, window.top):
        meshes += box((start, edge - 0.03, -0.03), (end, edge + 0.03, 0.03), paints.WHITE)
    meshes += box(
        (start - 0.08, window.bottom - 0.07, 0), (end + 0.08, window.bottom - 0.03, 0.07), paints.WHITE
    )
    panes = round(width / 0.6)
    for bar in (start + width * index / panes for index in range(panes + 1)):
        meshes += box((bar - 0.03, window.bottom, -0.03), (bar + 0.03, window.top, 0.04), paints.WHITE)
    return meshes
