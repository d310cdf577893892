"""Laying out a house. Every random draw happens in a fixed order, so a seed always gives the same house."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Iterator, NamedTuple, Sequence

import numpy as np
import trimesh

from scripts.reference.furniture import DOWNSTAIRS, FURNITURE, UPSTAIRS, ball, box

STOREY, SLAB, WALL, DOOR = 2.8, 0.1, 0.12, 1.0
_STEPS, _TREAD, _STAIRWELL = 16, 0.28, 1.4
_LEAST_ROOM = 3
_PIECES_PER_ROOM = 3


class Kind(NamedTuple):
    width: float
    depth: float
    storeys: int
    is_rough: bool = False  # cluttered, turned off the axes and uneven, as scans are
    has_annex: bool = False  # a floor that no path reaches
    is_dense: bool = False  # with about as many triangles as a real scan


KINDS = {
    "flat": Kind(11, 8, 1),
    "storeys": Kind(10, 8, 2),
    "scan": Kind(15, 11, 1, is_rough=True, has_annex=True),
    "large": Kind(24, 18, 2, is_rough=True, is_dense=True),
}


class Room(NamedTuple):
    x0: float
    x1: float
    z0: float
    z1: float


class Item(NamedTuple):
    """A piece of furniture that can be an episode's goal."""

    category: str
    bounds: np.ndarray
    floor: float


class Building:
    def __init__(self, kind: Kind, rng: np.random.Generator) -> None:
        self._kind, self._rng = kind, rng
        self.meshes: dict[str, list[trimesh.Trimesh]] = defaultdict(list)  # by material
        self.items: list[Item] = []
        self.furniture: list[tuple[str, list[trimesh.Trimesh]]] = []  # each piece's category and parts
        for level, furniture in enumerate(
            [tuple(FURNITURE)] if kind.storeys == 1 else [DOWNSTAIRS, UPSTAIRS]
        ):
            self._add_storey(level * STOREY, furniture)
        if kind.storeys > 1:
            self._add_stairs()
        self._add_shell()

    def _add_storey(self, y: float, furniture: Sequence[str]) -> None:
        width, depth = self._kind.width, self._kind.depth
        self.meshes["floor"].append(box((0, width), (y - SLAB, y), (0, depth)))
        rooms = list(self._divide(Room(0, width, 0, depth), y))
        for room in rooms:
            self._add_windows(room, y)
        categories = itertools.cycle(map(str, self._rng.permutation(furniture)))
        for room in rooms:
            taken: list[tuple[float, float]] = []
            for category in itertools.islice(categories, _PIECES_PER_ROOM):
                if spot := self._free_spot(room, category, taken):
                    taken.append(spot)
                    self._add_furniture(category, spot[0], y, spot[1])
            if self._kind.is_rough:
                self._add_clutter(room, y)

    def _divide(self, room: Room, y: float) -> Iterator[Room]:
        """Wall off the longer side, again and again, and yield the rooms that are left."""
        cuts_x = room.x1 - room.x0 > room.z1 - room.z0
        (low, high), (start, end) = (room[:2], room[2:]) if cuts_x else (room[2:], room[:2])
        if high - low < 2 * _LEAST_ROOM + 0.4:
            yield room
            return
        cut = self._rng.uniform(low + _LEAST_ROOM, high - _LEAST_ROOM)
        door = float(self._rng.choice([start + 0.5, end - 0.5 - DOOR]))

        def add(material: str, proud: float, along: Sequence[float], heights: Sequence[float]) -> None:
            across = (cut - WALL / 2 - proud, cut + WALL / 2 + proud)
            self.meshes[material].append(
                box(across, heights, along) if cuts_x else box(along, heights, across)
            )

        far, top = door + DOOR, y + STOREY - SLAB
        add("wall", 0, (start, door), (y, top))
        add("wall", 0, (far, end), (y, top))
        add("wall", 0, (door, far), (y + 2.05, top))
        add("wood", 0.015, (door - 0.07, door + 0.01), (y, y + 2.04))
        add("wood", 0.015, (far - 0.01, far + 0.07), (y, y + 2.04))
        add("wood", 0.015, (door - 0.07, far + 0.07), (y + 2.04, y + 2.12))
        yield from self._divide(room._replace(x1=cut) if cuts_x else room._replace(z1=cut), y)
        yield from self._divide(room._replace(x0=cut) if cuts_x else room._replace(z0=cut), y)

    def _add_windows(self, room: Room, y: float) -> None:
        x = (room.x0 + room.x1) / 2
        for z, inward in ((room.z0, 1), (room.z1, -1)):
            if z in (0, self._kind.depth):
                self.meshes["trim"].append(
                    box((x - 0.7, x + 0.7), (y + 0.9, y + 2.1), (z, z + inward * 0.02))
                )
                for left in (x - 0.63, x + 0.03):
                    self.meshes["sky"].append(
                        box((left, left + 0.6), (y + 0.97, y + 2.03), (z, z + inward * 0.03))
                    )

    def _free_spot(
        self, room: Room, category: str, taken: Sequence[tuple[float, float]]
    ) -> tuple[float, float] | None:
        margin = 1.45 if category in ("bed", "sofa") else 0.9
        if min(room.x1 - room.x0, room.z1 - room.z0) <= 2 * margin:
            return None
        tries = self._rng.uniform(
            (room.x0 + margin, room.z0 + margin), (room.x1 - margin, room.z1 - margin), (30, 2)
        )
        return next(((x, z) for x, z in tries if all(np.hypot(x - a, z - b) > 1.9 for a, b in taken)), None)

    def _add_furniture(self, category: str, x: float, y: float, z: float) -> None:
        pose = trimesh.transformations.rotation_matrix(self._rng.uniform(0, 2 * np.pi), [0, 1, 0])
        pose[:3, 3] = x, y, z
        placed = []
        for part in FURNITURE[category]:
            placed.append(part.mesh().apply_transform(pose))
            self.meshes[part.material].append(placed[-1])
        self.furniture.append((category, placed))
        if category != "table":
            self.items.append(Item(category, trimesh.util.concatenate(placed).bounds, y))

    def _add_clutter(self, room: Room, y: float) -> None:
        uniform = self._rng.uniform
        for _ in range(3):
            radius, x, rise = uniform(0.08, 0.25), uniform(room.x0 + 0.6, room.x1 - 0.6), uniform(0, 0.2)
            z = uniform(room.z0 + 1.6, max(room.z1 - 1.6, room.z0 + 1.7))
            self.meshes["clutter"].append(ball(radius, (x, y + rise, z)))

    def _add_stairs(self) -> None:
        width, depth = self._kind.width, self._kind.depth
        well, partition = (width, width + _STAIRWELL), (width - WALL, width)
        self.meshes["floor"].append(box(well, (-SLAB, 0), (0, depth)))
        self.meshes["floor"].append(box(well, (STOREY - SLAB, STOREY), (1.5 + _STEPS * _TREAD, depth)))
        for step in range(_STEPS):
            tread = (1.5 + step * _TREAD, 1.5 + (step + 1) * _TREAD)
            self.meshes["stairs"].append(box(well, (0, (step + 1) * STOREY / _STEPS), tread))
        self.meshes["wall"].append(box(partition, (0, STOREY - SLAB), (_STAIRWELL, depth)))
        self.meshes["wall"].append(box(partition, (STOREY, 2 * STOREY), (0, depth - _STAIRWELL)))

    def _add_shell(self) -> None:
        kind = self._kind
        east, top = kind.width + (_STAIRWELL if kind.storeys > 1 else 0), kind.storeys * STOREY
        self.meshes["wall"] += [box(x, (0, top), (0, kind.depth)) for x in ((-WALL, 0), (east, east + WALL))]
        self.meshes["wall"] += [
            box((0, east), (0, top), z) for z in ((-WALL, 0), (kind.depth, kind.depth + WALL))
        ]
        self.meshes["ceiling"].append(box((0, east), (top - SLAB, top), (0, kind.depth)))
        if kind.has_annex:
            self.meshes["floor"].append(box((-3.2, -WALL), (-SLAB, 0), (0, 3)))
