"""Designs a whole home: its plan, its furniture, and how it looks as a scan."""

from __future__ import annotations

import contextlib
from random import Random
from typing import Iterator, NamedTuple

import numpy as np

from objnav.houses.furniture.arrangements import Shop
from objnav.houses.furniture.furnishing import CrampedError, furnish
from objnav.houses.furniture.library import Library
from objnav.houses.light import Voxels
from objnav.houses.mesh import Mesh, Thing
from objnav.houses.scanning import Scanner
from objnav.houses.structure import paints
from objnav.houses.structure.plan import Plan, draw_plan
from objnav.houses.structure.rooms import Room
from objnav.houses.structure.shell import Style, shell_of

# The storeys of a seed's houses, in turn. A fixed order gives every seed the same share of stairs.
_STOREYS = (2, 2, 1, 2, 3, 2, 2)


class Home(NamedTuple):
    rooms: list[Room]
    things: list[Thing]
    scanner: Scanner

    def shaded(self, voxels: Voxels) -> Iterator[tuple[Mesh, np.ndarray]]:
        """Yield each mesh with the colours of its vertices, from 0 to 1."""
        for thing in self.things:
            for mesh in thing.meshes:
                colours = self.scanner.exposure(mesh.vertices) * np.array(mesh.paint.colour)
                if not mesh.paint.glows:
                    colours *= voxels.light(self.rooms[thing.room], mesh.vertices, mesh.normals)
                yield mesh, np.minimum(colours, 1.0)


def house_name(seed: int, number: int) -> str:
    return f"house-{seed}-{number:03}"


def design(library: Library, seed: int, number: int) -> Home:
    chance = Random(house_name(seed, number))
    while True:
        with contextlib.suppress(CrampedError):
            return _furnished(draw_plan(_STOREYS[number % len(_STOREYS)], chance), Shop(library, chance))


def _furnished(plan: Plan, shop: Shop) -> Home:
    rooms, chance = plan.rooms, shop.chance
    style = Style(paints.wood(chance), chance.choice(paints.FRAMES))
    entrance = next(room for room in rooms if room.kind == "living room")
    furnishings = [furnish(room, shop, has_front_door=room is entrance) for room in rooms]
    scanner = Scanner(chance)
    things = [
        scanner.scanned(Thing(category, number, meshes))
        for number, (room, furnishing) in enumerate(zip(rooms, furnishings))
        for category, meshes in (*shell_of(room, plan.stairwell, style, chance), *furnishing.things())
    ]
    return Home(rooms, [thing for thing in things if thing.meshes], scanner)
