"""A coarse map in three dimensions. It gives the agent's height, which the GPS lacks, and shows stairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .view import View

VOXEL = 0.1

_SHAPE = (512, 512, 128)  # it wraps around, so any home of up to 50 by 50 by 12 m fits
_VOXELS = np.dtype([("solid", bool), ("ground", bool), ("height", np.float32)], align=True)

_MOST_SHIFT = 0.45  # in the agent's height, in one step
_SHIFTS = np.arange(-_MOST_SHIFT, _MOST_SHIFT, 0.01)
_AGREEMENT = 0.025
_VOTERS, _LEAST_VOTES = 600, 20

_WINDOW = 1.3  # above and below; it is under half a storey, so it never holds two floors
_STEP = 0.3  # what is higher cannot be stepped onto
_TREAD = 0.21  # how far ground is assumed to go on, where a stair's edge hides it


class Relief(NamedTuple):
    """The ground at about one height, seen from above."""

    corner: np.ndarray  # in voxels
    heights: np.ndarray  # of the nearest ground
    is_blocked: np.ndarray
    is_walkable: np.ndarray

    def cells(self, places: np.ndarray) -> tuple[np.ndarray, ...]:
        cells = np.rint(places / VOXEL).astype(int) - self.corner
        return tuple(np.moveaxis(cells.clip(0, np.subtract(self.heights.shape, 1)), -1, 0))

    def sample(self, mask: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return a mask's value at each place. Places beyond the relief get False."""
        return np.pad(mask[1:-1, 1:-1], 1)[self.cells(places)]

    def places(self, mask: np.ndarray) -> np.ndarray:
        return (np.argwhere(mask) + self.corner) * VOXEL

    def regions(self) -> np.ndarray:
        """Number the stretches of ground that a body can walk across. Other cells are 0."""
        return ndimage.label(self.is_walkable & ~ndimage.binary_dilation(self.is_blocked))[0]


class Terrain:
    def __init__(self, body_height: float) -> None:
        self._body_height = body_height
        self._voxels = np.zeros(_SHAPE, _VOXELS).view(np.recarray)
        self._fixed_at = np.zeros(2)  # where the height was last known
        self.feet = 0.0

    def add(self, view: View) -> None:
        """Correct the height of a view, and then add it to the map."""
        if view.pose.distance_to(self._fixed_at) > 0.01 and view.is_ground.sum() >= _LEAST_VOTES:
            self._fixed_at = view.pose.place
            view.feet = self.feet = self.feet + self._shift_of(view)
        heights = view.heights
        self._voxels.solid[_index(view.places[view.is_surface], heights[view.is_surface])] = True
        ground = _index(view.places[view.is_ground], heights[view.is_ground])
        # The first height stays, so that errors do not add up while the agent is in known rooms.
        self._voxels.height[ground] = np.where(
            self._voxels.ground[ground], self._voxels.height[ground], heights[view.is_ground]
        )
        self._voxels.ground[ground] = True

    def relief(self, low: np.ndarray, high: np.ndarray, height: float) -> Relief:
        """Return the ground near a height, between two corners."""
        corner = np.rint(low / VOXEL).astype(int)
        first = np.array([*corner, round((height - _WINDOW) / VOXEL)])
        last = np.rint(np.array([*high, height + _WINDOW + self._body_height]) / VOXEL).astype(int)
        block = self._voxels[np.ix_(*(np.arange(a, b + 1) % size for a, b, size in zip(first, last, _SHAPE)))]
        layers = round(2 * _WINDOW / VOXEL)
        solid_below = np.cumsum(block["solid"], axis=2, dtype=np.int8)
        knee, head = round(_STEP / VOXEL) - 1, int(self._body_height / VOXEL)
        has_headroom = solid_below[..., head : head + layers] == solid_below[..., knee : knee + layers]
        is_standable = block["ground"][..., :layers] & has_headroom
        top = layers - 1 - is_standable[..., ::-1].argmax(axis=2)

        gaps, nearest = ndimage.distance_transform_edt(~is_standable.any(axis=2), VOXEL, return_indices=True)
        layer = top[tuple(nearest)]
        heights = block["height"][(*nearest, layer)]
        is_ground = gaps < _TREAD
        highest = ndimage.maximum_filter(np.where(is_ground, heights, -np.inf), 2)
        lowest = ndimage.minimum_filter(np.where(is_ground, heights, np.inf), 2)
        is_blocked = ~has_headroom[(*np.indices(layer.shape), layer)] | (highest - lowest > _STEP)
        return Relief(corner, heights, is_blocked, is_ground & ~is_blocked)

    def _shift_of(self, view: View) -> float:
        """Find how far a view must be raised for its ground to meet the ground that is mapped."""
        every = view.is_ground.sum() // _VOTERS + 1
        places, heights = view.places[view.is_ground][::every], view.heights[view.is_ground][::every]
        offsets = np.arange(-_MOST_SHIFT, _MOST_SHIFT + VOXEL, VOXEL)[:, None]
        nearby = self._voxels[_index(places, heights + offsets)]
        shifts = (nearby.height - heights)[nearby.ground]
        agrees = abs(shifts - _SHIFTS[:, None]) < _AGREEMENT
        votes = agrees.sum(axis=1) * (1 - abs(_SHIFTS))  # a small shift is likelier
        if votes.max() < _LEAST_VOTES:
            return 0.0
        return float(np.median(shifts[agrees[votes.argmax()]]))


def _index(places: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, ...]:
    coordinates = (places[:, 0], places[:, 1], heights)
    return tuple(np.rint(values / VOXEL).astype(int) % size for values, size in zip(coordinates, _SHAPE))
