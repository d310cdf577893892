"""Finds and ranks frontiers: the edges where the seen floor ends without a wall."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .floor_map import CELL
from .routes import Routes

_LEAST_UNSEEN = 0.4  # square metres; less is a shadow behind furniture
_LEAST_WIDTH = 0.15
_DOOR_WIDTH = 0.6

# What each is worth, in metres of walking.
_PROMISE_WORTH = 3.0
_WIDTH_WORTH = 3.0  # at a door's width
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


class Frontier(NamedTuple):
    place: np.ndarray
    cost: float  # of getting there, less its worth


def frontiers(routes: Routes) -> list[Frontier]:
    """Return the frontiers, best first."""
    layers = routes.floor.layers
    unseen, _ = ndimage.label(~layers.seen & routes.has_room)
    is_large = np.bincount(unseen.ravel()) * CELL**2 > _LEAST_UNSEEN
    beside_unseen = ndimage.binary_dilation((unseen > 0) & is_large[unseen])
    edges, count = ndimage.label(beside_unseen & routes.is_open & ~layers.given_up, _EIGHT_NEIGHBOURS)
    cells = edges > 0
    numbers, places = edges[cells], routes.floor.places(cells)
    costs = routes.from_here[cells] - _PROMISE_WORTH * layers.promise[cells]
    found = []
    for members in (numbers == number for number in range(1, count + 1)):
        width = members.sum() * CELL
        if width >= _LEAST_WIDTH:
            # Its ends lie beside walls, where there is least to see.
            from_middle = np.linalg.norm(places[members] - places[members].mean(axis=0), axis=1)
            best = (costs[members] + from_middle).argmin()
            worth = _WIDTH_WORTH * min(width / _DOOR_WIDTH, 1)
            found.append(Frontier(places[members][best], costs[members][best] - worth))
    return sorted(found, key=lambda frontier: frontier.cost)
