"""Groups of furniture, and the groups that each kind of room contains.

A group stands against a wall. x runs along the wall from the group's middle, and z runs into the room.
"""

from __future__ import annotations

from random import Random
from typing import Callable, Iterator, NamedTuple

from objnav.houses import pieces as p
from objnav.houses.library import Library, Model
from objnav.houses.pieces import Role

_GAP = 0.04  # from a wall, past its skirting


class Item(NamedTuple):
    role: Role
    model: Model
    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    degrees: float = 0.0
    clearance: float = 0.0  # the floor that it needs in front

    @property
    def width(self) -> float:
        return self.model.size[0] * self.scale

    @property
    def depth(self) -> float:
        return self.model.size[2] * self.scale

    @property
    def top(self) -> float:
        return self.y + self.model.size[1] * self.scale

    def backed(self, x: float = 0.0, y: float = 0.0, clearance: float = 0.0) -> Item:
        """Place a piece against the wall."""
        return self._replace(x=x, y=y, z=_GAP + self.depth / 2, clearance=clearance)

    def on(self, base: Item, aside: float = 0.0) -> Item:
        return self._replace(x=base.x + aside, y=base.top, z=base.z)


class Shop(NamedTuple):
    library: Library
    chance: Random

    def get(self, role: Role, *, width: float | None = None, style: int | None = None) -> Item:
        name = self.chance.choice(role.models) if style is None else role.models[style]
        model = self.library.models[name]
        return Item(role, model, width / model.size[0] if width else 1.0)

    def odds(self, odds: float) -> bool:
        return self.chance.random() < odds

    def maybe(self, item: Item, odds: float) -> list[Item]:
        """Return the item or nothing, at random.

        The item is always chosen, because every random draw affects the output.
        """
        return [item] if self.odds(odds) else []


Arrangement = Callable[[Shop], Iterator[Item]]


def alone(role: Role, clearance: float = 0.0) -> Arrangement:
    return lambda shop: iter([shop.get(role).backed(clearance=clearance)])


def bed(shop: Shop) -> Iterator[Item]:
    frame, stand, lamp = shop.get(p.BED).backed(clearance=0.6), shop.get(p.NIGHTSTAND), shop.get(p.LAMP)
    yield frame
    for side in (-1, 1):
        if shop.odds(0.7):
            placed = stand.backed(side * (frame.width + stand.width + 0.1) / 2)
            yield placed
            yield from shop.maybe(lamp.on(placed), 0.8)


def sofa(shop: Shop) -> Iterator[Item]:
    seat = shop.get(p.SOFA).backed(clearance=0.4)
    yield seat
    if shop.odds(0.6):
        yield shop.get(p.RUG, width=1.5)._replace(z=seat.depth + 0.65, degrees=90)
    if shop.odds(0.8):
        table = shop.get(p.COFFEE_TABLE)
        table = table._replace(z=seat.depth + 0.5 + table.depth / 2)
        yield table
        ornament = shop.get(shop.chance.choice((p.FRUIT, p.VASE)), width=0.2)
        yield from shop.maybe(ornament.on(table, 0.2), 0.5)


def television(shop: Shop) -> Iterator[Item]:
    stand = shop.get(p.TV_STAND if shop.odds(0.7) else p.DRESSER).backed(clearance=0.8)
    yield stand
    width = shop.chance.uniform(0.85, 1.15)
    if shop.odds(0.25):
        yield shop.get(p.WALL_TV, width=width).backed(y=stand.top + 0.2)
    else:
        yield shop.get(p.TV, width=width * 0.9).on(stand)


def armchair(shop: Shop) -> Iterator[Item]:
    chair = shop.get(p.ARMCHAIR)
    yield chair._replace(z=chair.depth / 2 + 0.25, degrees=shop.chance.uniform(-25, 25), clearance=0.5)


def dining(shop: Shop) -> Iterator[Item]:
    """Arrange a table with chairs. The table stands free, or has one end against the wall."""
    table, chair, chance = shop.get(p.TABLE), shop.get(p.CHAIR), shop.chance
    table = table._replace(z=table.width / 2 + chance.choice((_GAP, 0.8, 1.1, 1.5)), degrees=90)
    yield table
    offsets = (-0.23 * table.width, 0.23 * table.width) if shop.odds(0.8) else (0.0,)
    for side in (-1, 1):
        for offset in offsets:
            x = side * (table.depth / 2 + chance.uniform(0.05, 0.25))
            yield chair._replace(x=x, z=table.z + offset, degrees=-90 * side + chance.uniform(-12, 12))
    yield from shop.maybe(shop.get(chance.choice((p.FRUIT, p.VASE, p.POT_PLANT))).on(table), 0.6)


def counter(shop: Shop) -> Iterator[Item]:
    style, chance = shop.chance.randrange(len(p.CABINET.models)), shop.chance
    units = [shop.get(p.KITCHEN_SINK, style=style), shop.get(p.STOVE)]
    units += [shop.get(p.CABINET, style=style)] * chance.randint(1, 3)
    chance.shuffle(units)
    x, gadgets = 0.0, [p.MICROWAVE, p.COFFEE_MAKER, p.TOASTER]
    chance.shuffle(gadgets)
    has_wall_cabinets = shop.odds(0.85)
    for unit in units:
        placed = unit.backed(x + unit.width / 2, clearance=0.8)
        x += unit.width
        yield placed
        if unit.role is p.CABINET:
            yield shop.get(gadgets.pop()).on(placed)
            if has_wall_cabinets:
                yield shop.get(p.WALL_CABINET, width=unit.width, style=style).backed(placed.x, y=1.45)


def desk(shop: Shop) -> Iterator[Item]:
    table = shop.get(p.DESK).backed(clearance=0.7)
    yield table
    turn = 180 + shop.chance.uniform(-35, 35)
    yield shop.get(p.DESK_CHAIR)._replace(z=table.depth + 0.3, degrees=turn)
    yield from shop.maybe(shop.get(p.MONITOR, width=0.52).on(table), 0.7)
    yield from shop.maybe(shop.get(p.LAMP, width=0.22).on(table, table.width / 2 - 0.13), 0.5)


def dresser(shop: Shop) -> Iterator[Item]:
    base = shop.get(p.DRESSER).backed(clearance=0.7)
    yield base
    for side, role in ((-1, p.LAMP), (1, shop.chance.choice((p.VASE, p.POT_PLANT)))):
        yield from shop.maybe(shop.get(role).on(base, side * 0.45), 0.6)


def plant(shop: Shop) -> Iterator[Item]:
    item = shop.get(p.PLANT)
    yield item._replace(scale=max(1.0, shop.chance.uniform(0.7, 1.3) / item.top)).backed()


def basin(shop: Shop) -> Iterator[Item]:
    stand = shop.get(p.BASIN).backed(clearance=0.6)
    yield stand
    yield from shop.maybe(shop.get(p.MAT)._replace(z=stand.depth + 0.35), 0.5)


NEEDED = 2.0  # odds that stand for something that the room cannot do without
_SPARE = [(alone(p.RADIATOR), 0.3), (alone(p.BOX), 0.12), (alone(p.SUITCASE), 0.08)]
# In the order in which they get their places.
CONTENTS: dict[str, list[tuple[Arrangement, float]]] = {
    "living room": [
        *((sofa, NEEDED), (television, 0.92), (armchair, 0.7), (plant, 0.8), (alone(p.BOOKCASE, 0.6), 0.7)),
        *((alone(p.SOFA, 0.6), 0.25), (alone(p.FIREPLACE, 0.8), 0.25), (alone(p.PIANO, 0.8), 0.15)),
        *((alone(p.FLOOR_LAMP), 0.6), (dresser, 0.4), (armchair, 0.3), *_SPARE),
    ],
    "kitchen": [(counter, NEEDED), (alone(p.FRIDGE, 0.8), NEEDED), (dining, 0.7), (alone(p.BIN), 0.7)],
    "dining room": [(dining, NEEDED), (dresser, 0.8), (plant, 0.5), (alone(p.BOOKCASE, 0.6), 0.4), *_SPARE],
    "bedroom": [
        *((bed, NEEDED), (alone(p.WARDROBE, 0.7), 0.9), (dresser, 0.5), (television, 0.15), (desk, 0.25)),
        *((armchair, 0.15), (plant, 0.15), (alone(p.BASKET), 0.25), *_SPARE),
    ],
    "study": [
        *((desk, NEEDED), (alone(p.BOOKCASE, 0.6), 1), (alone(p.FILING_CABINET, 0.5), 0.7), (plant, 0.35)),
        *((alone(p.BOOKCASE, 0.6), 0.5), (alone(p.EXERCISE_BIKE), 0.25), (alone(p.BIN), 0.5), *_SPARE),
    ],
    "bathroom": [
        *((alone(p.TOILET, 0.7), NEEDED), (basin, NEEDED), (alone(p.BATHTUB), 0.6), (alone(p.SHOWER), 0.5)),
        *((alone(p.WASHING_MACHINE, 0.6), 0.35), (alone(p.BIDET, 0.5), 0.12), (alone(p.BIN), 0.4)),
    ],
    "hall": [(dresser, 0.4), (plant, 0.15), *_SPARE],
    "stairs": [],
}
