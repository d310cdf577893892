"""The cost of reaching each place on the map. A metre of open floor costs 1."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric

from .floor_map import CELL, FloorMap
from .view import Pose

_BERTH = 0.15  # kept from obstacles where there is room, since the body does not slide along them
_BRUSHING_COST = 2.0
_SQUEEZING_COST = 15.0  # the map says that the body does not fit, but maps are wrong at times
_UNSEEN_COST = 3.0
_UNSEEN_REACH = 0.5


class Routes:
    """Route costs for one map and one pose."""

    def __init__(self, floor: FloorMap, pose: Pose, body_radius: float) -> None:
        self.floor, self.pose = floor, pose
        layers = floor.layers
        clearance = ndimage.distance_transform_edt(~(layers.obstacle | layers.drop), sampling=CELL)
        self.has_room = ((clearance > body_radius) & ~layers.bumped) | layers.trodden
        nearness = ((body_radius + _BERTH - clearance) / _BERTH).clip(0, 1)
        self.costs = np.where(layers.seen, 1, _UNSEEN_COST) + _BRUSHING_COST * nearness
        self.costs[~self.has_room] = _SQUEEZING_COST
        is_near_seen = ndimage.maximum_filter(layers.seen, round(2 * _UNSEEN_REACH / CELL))
        self.costs[((clearance < body_radius / 2) & ~layers.trodden) | ~is_near_seen] = np.inf

    @cached_property
    def from_here(self) -> np.ndarray:
        return self.to(self.pose.place[None])

    @cached_property
    def is_open(self) -> np.ndarray:
        """The seen floor that the agent can reach and stand on."""
        return self.has_room & self.floor.layers.seen & np.isfinite(self.from_here)

    def cost_of(self, places: np.ndarray) -> float:
        """Return the cost of reaching the nearest of some places."""
        return float(self.from_here[self.floor.cells(places)].min())

    def to(self, places: np.ndarray) -> np.ndarray:
        """Return the cost from each cell to the nearest of the given cells."""
        costs, _ = MCP_Geometric(self.costs).find_costs(np.transpose(self.floor.cells(places)))
        return costs * CELL
