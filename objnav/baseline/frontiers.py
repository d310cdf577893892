"""Finds and ranks frontiers: the edges where the seen floor ends without a wall."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from objnav import Action

from .floor_map import CELL
from .routes import Routes
from .steering import Steering

_LEAST_UNSEEN = 0.4  # square metres; less is a shadow behind furniture
_LEAST_WIDTH = 0.15
_DOOR_WIDTH = 0.6
_AT_FRONTIER = 0.5

# What each is worth, in metres of walking.
_PROMISE_WORTH = 12.0
_WIDTH_WORTH = 7.0  # at a door's width
_EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


class Frontier(NamedTuple):
    place: np.ndarray
    cost: float  # of getting there, less its worth


def explore(routes: Routes, steering: Steering, within: np.ndarray | bool = True) -> list[Action]:
    """Head for the best frontier, or return no actions if none is left."""
    floor, pose = routes.floor, routes.pose
    for frontier in frontiers(routes, within):
        if pose.distance_to(frontier.place) < _AT_FRONTIER:
            actions = steering.face(pose, frontier.place)
        else:
            actions = steering.toward(routes, frontier.place[None])
        if actions:
            return actions
        floor.layers.given_up[floor.around(frontier.place, _AT_FRONTIER)] = True
    return []


def frontiers(routes: Routes, within: np.ndarray | bool = True) -> list[Frontier]:
    """Return the frontiers, best first."""
    layers = routes.floor.layers
    unseen, _ = ndimage.label(~layers.seen & routes.has_room)
    is_large = np.bincount(unseen.ravel()) * CELL**2 > _LEAST_UNSEEN
    beside_unseen = ndimage.binary_dilation((unseen > 0) & is_large[unseen])
    edges, count = ndimage.label(
        beside_unseen & routes.is_open & within & ~layers.given_up, _EIGHT_NEIGHBOURS
    )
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
