"""Groups of furniture.

A group stands against a wall. x runs along the wall from the group's middle, and z runs into the room.
"""

from __future__ import annotations

from random import Random
from typing import Callable, Iterator, NamedTuple

from objnav.houses.furniture import pieces as p
from objnav.houses.furniture.library import Library, Model
from objnav.houses.furniture.pieces import Role

_GAP = 0.04  # from a wall, past its skirting
_RUG_HEIGHT = 0.012  # clear of an uneven floor
_ORNAMENTS = (
    p.BOOK,
    p.PHOTO,
    p.CANDLE,
    p.BOTTLE,
    p.RADIO,
    p.VASE,
    p.FLOWERS,
    p.LAMP,
    p.FOLDED_CLOTHES,
    p.LAPTOP,
)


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


def hung(role: Role, height: float) -> Arrangement:
    return lambda shop: iter([shop.get(role).backed(y=height)])


def astray(*roles: Role) -> Arrangement:
    """One of these, left somewhere on the floor."""

    def arrangement(shop: Shop) -> Iterator[Item]:
        item = shop.get(shop.chance.choice(roles))
        distance = max(item.width, item.depth) * 0.7 + shop.chance.uniform(0.05, 1.3)
        yield item._replace(z=distance, degrees=shop.chance.uniform(-60, 60))

    return arrangement


def topped(role: Role, *things: Role) -> Arrangement:
    """A piece with a flat top, on which things have been left."""

    def arrangement(shop: Shop) -> Iterator[Item]:
        base = shop.get(role).backed(clearance=0.6)
        yield base
        places = max(1, int(base.width / 0.42))
        for place in range(places):
            thing = shop.get(shop.chance.choice(things or _ORNAMENTS))
            aside = base.width * ((place + 0.5) / places - 0.5)
            yield from shop.maybe(thing.on(base, aside)._replace(degrees=shop.chance.uniform(-20, 20)), 0.8)

    return arrangement


def bed(shop: Shop) -> Iterator[Item]:
    frame, stand, lamp = shop.get(p.BED).backed(clearance=0.6), shop.get(p.NIGHTSTAND), shop.get(p.LAMP)
    yield frame
    for side in (-1, 1):
        if shop.odds(0.7):
            placed = stand.backed(side * (frame.width + stand.width + 0.1) / 2)
            yield placed
            yield from shop.maybe(lamp.on(placed), 0.8)


def sofa(shop: Shop) -> Iterator[Item]:
    """Arrange a sofa, which may stand away from the wall, with a rug and a table."""
    seat = shop.get(p.SOFA).backed(clearance=0.4)
    seat = seat._replace(z=seat.z + shop.chance.choice((0, 0, 0.9)))
    front = seat.z + seat.depth / 2
    yield seat
    if shop.odds(0.6):
        yield shop.get(p.RUG, width=1.5)._replace(y=_RUG_HEIGHT, z=front + 0.65, degrees=90)
    if shop.odds(0.8):
        table = shop.get(p.COFFEE_TABLE)
        table = table._replace(z=front + 0.5 + table.depth / 2)
        yield table
        for aside, roles in ((0.3, (p.FRUIT, p.VASE, p.FLOWERS)), (-0.2, (p.BOOK, p.LAPTOP, p.BOTTLE))):
            yield from shop.maybe(shop.get(shop.chance.choice(roles)).on(table, aside), 0.6)


def television(shop: Shop) -> Iterator[Item]:
    stand = shop.get(p.TV_STAND if shop.odds(0.7) else p.DRESSER).backed(clearance=0.8)
    yield stand
    width = shop.chance.uniform(0.85, 1.15)
    if shop.odds(0.25):
        yield shop.get(p.WALL_TV, width=width).backed(y=stand.top + 0.2)
    else:
        yield shop.get(p.TV, width=width * 0.9).on(stand)
    if shop.odds(0.4):
        speaker = shop.get(p.SPEAKER)
        yield from (speaker.backed(side * (stand.width / 2 + 0.16)) for side in (-1, 1))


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
    yield from shop.maybe(shop.get(chance.choice((p.FRUIT, p.FLOWERS, p.POT_PLANT))).on(table), 0.8)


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
    yield (shop.get(p.MONITOR, width=0.52) if shop.odds(0.55) else shop.get(p.LAPTOP)).on(table)
    yield from shop.maybe(shop.get(p.BOOK).on(table, 0.16 - table.width / 2), 0.5)
    yield from shop.maybe(shop.get(p.LAMP, width=0.22).on(table, table.width / 2 - 0.13), 0.5)


def plant(shop: Shop) -> Iterator[Item]:
    item = shop.get(p.PLANT)
    yield item._replace(scale=max(1.0, shop.chance.uniform(0.7, 1.3) / item.top)).backed()


def basin(shop: Shop) -> Iterator[Item]:
    stand = shop.get(p.BASIN).backed(clearance=0.6)
    yield stand
    yield from shop.maybe(shop.get(p.MAT)._replace(y=_RUG_HEIGHT, z=stand.depth + 0.35), 0.5)
