"""Finds stairs, and follows them to the next floor."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from objnav import Action, Briefing

from .floor_map import CELL, FloorMap
from .frontiers import explore
from .routes import Routes
from .steering import Steering
from .terrain import VOXEL, Relief, Terrain
from .view import Pose

UP, DOWN = 1, -1

_THREE_STAIRS = 0.45
_SAME_LEVEL = 0.12
_LEAST_CELLS = 3  # of a relief, or along the edge of a drop
# A drop leads down only if it is this near open floor, and this far from any rail.
_BRINK, _RAILING = 0.3, 0.2

_SIGHT = 3.5
_FLOOR_AREA = 4.5  # square metres; a landing is smaller
_PATIENCE_ON_THE_FLOOR, _PATIENCE_ON_STAIRS = 14, 45  # plans without gaining height


class Stairs(NamedTuple):
    """A way that may lead to another floor."""

    foot: np.ndarray  # on this floor, whether they lead up or down
    ahead: np.ndarray  # a place on the stairs
    direction: int


def stairs_up(routes: Routes, terrain: Terrain) -> list[Stairs]:
    """Find ground that rises from the floor in steps."""
    floor = routes.floor
    relief = terrain.relief(*floor.bounds, floor.level)
    regions, rise = relief.regions(), relief.heights - floor.level
    is_floor = abs(rise) < _SAME_LEVEL
    is_floor[is_floor] = routes.is_open[floor.cells(relief.places(is_floor))]
    flights, count = ndimage.label((regions > 0) & (rise > _THREE_STAIRS))
    found = []
    for flight in (flights == number for number in range(1, count + 1)):
        below = relief.places(is_floor & (regions == regions[flight][0]))
        if flight.sum() >= _LEAST_CELLS and len(below):
            ahead = relief.places(flight & (rise < rise[flight].min() + _SAME_LEVEL)).mean(axis=0)
            found.append(Stairs(_nearest(below, ahead), ahead, UP))
    return found


def stairs_down(routes: Routes) -> list[Stairs]:
    """Find drops that the agent can walk up to. It must look down to learn whether they are stairs."""
    floor = routes.floor
    if not (floor.layers.drop.any() and routes.is_open.any()):
        return []
    is_near_floor = ndimage.distance_transform_edt(~routes.is_open, CELL) < _BRINK
    is_unguarded = ndimage.distance_transform_edt(~floor.layers.obstacle, CELL) > _RAILING
    brinks, count = ndimage.label(floor.layers.drop & is_near_floor & is_unguarded, np.ones((3, 3)))
    found = []
    for brink in (floor.places(brinks == number) for number in range(1, count + 1)):
        if len(brink) >= _LEAST_CELLS:
            middle = _nearest(brink, brink.mean(axis=0))
            ahead = floor.places(floor.layers.drop & floor.around(middle, 1)).mean(axis=0)
            found.append(Stairs(_nearest(floor.places(routes.is_open), middle), ahead, DOWN))
    return found


class Climb:
    """One attempt at some stairs. The agent heads for the highest ground that it can reach, or the lowest."""

    def __init__(self, episode: Briefing, stairs: Stairs, terrain: Terrain, steering: Steering) -> None:
        self.stairs, self._terrain, self._steering = stairs, terrain, steering
        self._radius = episode.task.body_radius
        self.map = FloorMap(episode.task.body_height)
        self._start = terrain.feet
        self._best_gain, self._plans_since_best = 0.0, 0
        self._last_stair = stairs.ahead

    @property
    def has_left_the_floor(self) -> bool:
        return self._gain > _THREE_STAIRS

    def way_back(self, pose: Pose) -> Stairs:
        return Stairs(pose.place, self._last_stair, -self.stairs.direction)

    def plan(self, pose: Pose) -> list[Action]:
        """Return the next few actions, or none once the climb is over."""
        self._plans_since_best += 1
        if self._gain > self._best_gain + _SAME_LEVEL:
            self._best_gain, self._plans_since_best = self._gain, 0
        relief = self._terrain.relief(pose.place - _SIGHT, pose.place + _SIGHT, self._terrain.feet)
        regions = relief.regions()
        is_underfoot = (regions > 0) & (abs(relief.heights - self._terrain.feet + 0.15) < 0.3)
        patience = _PATIENCE_ON_STAIRS if self.has_left_the_floor else _PATIENCE_ON_THE_FLOOR
        if self._plans_since_best > patience or not is_underfoot.any():
            return []
        here = relief.cells(_nearest(relief.places(is_underfoot), pose.place))
        is_reachable = regions == regions[here]
        gains = self.stairs.direction * (relief.heights - relief.heights[here])
        level_area = (is_reachable & (abs(gains) < _SAME_LEVEL)).sum() * VOXEL**2
        if self.has_left_the_floor and level_area > _FLOOR_AREA:
            return []
        routes = self._routes(pose, relief)
        best = gains[is_reachable].max()
        if best > _SAME_LEVEL:
            self._last_stair = pose.place
            return self._steering.toward(routes, relief.places(is_reachable & (gains > best - _SAME_LEVEL)))
        if not self.has_left_the_floor:
            return []
        # This is a landing. Look around it, but not back along the stairs.
        is_landing = is_reachable & (gains > -_SAME_LEVEL)
        return explore(routes, self._steering, within=self._on_map(relief, is_landing))

    @property
    def _gain(self) -> float:
        return self.stairs.direction * (self._terrain.feet - self._start)

    def _routes(self, pose: Pose, relief: Relief) -> Routes:
        self.map.grow_to_hold(pose.place + np.array([[-_SIGHT], [_SIGHT]]))
        layers = self.map.layers
        layers.obstacle[:] = self._on_map(relief, relief.is_blocked)
        layers.seen[:] = self._on_map(relief, relief.is_walkable) | layers.obstacle | layers.trodden
        layers.trodden[self.map.cells(pose.place)] = True
        return Routes(self.map, pose, self._radius)

    def _on_map(self, relief: Relief, mask: np.ndarray) -> np.ndarray:
        everywhere = np.ones(self.map.layers.shape, bool)
        return relief.sample(mask, self.map.places(everywhere)).reshape(everywhere.shape)


def _nearest(places: np.ndarray, place: np.ndarray) -> np.ndarray:
    return places[cdist(places, place[None]).argmin()]
