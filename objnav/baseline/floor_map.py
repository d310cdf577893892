"""A top-down map of one floor."""

from __future__ import annotations

from collections import Counter

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from .view import View

CELL = 0.05
STEP_HEIGHT = 0.28  # anything this near the floor's height is floor

_BORDER = 1.0  # of unknown floor, kept around all that is known
_ABOVE_FURNITURE = 0.2  # over the camera; what stands there blocks the view
_UNDER_LINTELS = 0.6  # over the camera; anything higher may have an opening below it
_PROMISE_RADIUS = 1.0
_HOVER = 0.5  # habitat's agent walks on a navmesh, which can be this far above the floor
_LAYERS = np.dtype(
    [
        ("seen", bool),
        ("inspected", bool),  # seen by the detector too
        ("obstacle", bool),
        ("wall", bool),
        ("drop", bool),  # where the agent has looked down past the floor
        ("bumped", bool),  # where the body's centre could not go
        ("trodden", bool),
        ("given_up", bool),  # as a place to explore
        ("promise", np.float32),  # that the goal was seen beyond this place
    ],
    align=True,
)


class FloorMap:
    """A grid that grows as needed. Stairs are obstacles or drops on it."""

    def __init__(self, body_height: float, feet: float = 0) -> None:
        self._body_height = body_height
        self.feet = feet  # the agent's height when it came to this floor
        self._corner = np.zeros(2, int)  # of the grid, in cells from the start
        self._ground_samples = Counter({feet: 1})  # by height
        self.layers = np.zeros((1, 1), _LAYERS).view(np.recarray)

    @property
    def level(self) -> float:
        """The floor's height."""
        return self._ground_samples.most_common(1)[0][0]

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self._corner * CELL, (self._corner + self.layers.shape) * CELL

    def cells(self, places: np.ndarray) -> tuple[np.ndarray, ...]:
        """Convert places to an index into any layer. The index is valid until the map grows."""
        cells = np.rint(places / CELL).astype(int) - self._corner
        return tuple(np.moveaxis(cells.clip(0, np.subtract(self.layers.shape, 1)), -1, 0))

    def places(self, mask: np.ndarray) -> np.ndarray:
        return (np.argwhere(mask) + self._corner) * CELL

    def around(self, place: np.ndarray, radius: float) -> np.ndarray:
        rows, columns = np.ogrid[: self.layers.shape[0], : self.layers.shape[1]]
        row, column = place / CELL - self._corner
        return (rows - row) ** 2 + (columns - column) ** 2 <= (radius / CELL) ** 2

    def add(self, view: View) -> None:
        ground = view.heights[view.is_ground]
        underfoot = ground[(ground > self.feet - _HOVER) & (ground < self.feet + CELL)]
        self._ground_samples.update(
            dict(zip(*np.unique(np.rint(underfoot / CELL) * CELL, return_counts=True)))
        )
        drops = self._drops(view)
        self.grow_to_hold(np.concatenate([self._outline(view), drops]))
        heights = view.heights
        in_the_way = (heights > self.level + STEP_HEIGHT) & (heights < view.feet + self._body_height)
        is_tall = (heights > view.eye + _ABOVE_FURNITURE) & (heights < view.eye + _UNDER_LINTELS)
        self.layers.obstacle[self.cells(view.places[view.is_surface & in_the_way])] = True
        self.layers.wall[self.cells(view.places[view.is_surface & is_tall])] = True
        self.layers.drop[self.cells(drops)] = True
        self.layers.drop[self.cells(view.places[view.is_ground & (abs(heights - self.level) < CELL)])] = False
        self.layers.trodden[self.cells(view.pose.place)] = True
        self.layers.seen[self._shown_by(view)] = True

    def uninspected_area(self, view: View) -> float:
        return float((self._shown_by(view) & ~self.layers.inspected).sum() * CELL**2)

    def mark_inspected(self, view: View) -> None:
        self.layers.inspected[self._shown_by(view)] = True

    def add_promise(self, place: np.ndarray, promise: float) -> None:
        """Note that the goal may lie beyond a place."""
        near = self.around(place, _PROMISE_RADIUS)
        self.layers.promise[near] = np.maximum(self.layers.promise[near], promise)

    def grow_to_hold(self, places: np.ndarray) -> None:
        shape = np.array(self.layers.shape)
        low = np.floor((places.min(axis=0) - _BORDER) / CELL).astype(int)
        high = np.ceil((places.max(axis=0) + _BORDER) / CELL).astype(int)
        before, after = (self._corner - low).clip(0), (high - self._corner - shape).clip(0)
        if before.any() or after.any():
            self.layers = np.pad(self.layers, list(zip(before, after))).view(np.recarray)
            self._corner -= before

    def _shown_by(self, view: View) -> np.ndarray:
        rows, columns = self.cells(self._outline(view))
        picture = Image.new("1", self.layers.shape[::-1])
        ImageDraw.Draw(picture).polygon(list(zip(columns.tolist(), rows.tolist())), fill=1)
        return np.asarray(picture)

    def _outline(self, view: View) -> np.ndarray:
        """Outline the visible floor, from the camera to the farthest point of each column.

        Furniture is ignored.
        """
        heights = view.heights
        is_low = (heights > self.level - STEP_HEIGHT) & (heights < view.eye + _UNDER_LINTELS)
        distances = np.where(is_low, view.distances, 0)
        farthest = view.places[distances.argmax(axis=0), np.arange(distances.shape[1])]
        farthest[distances.max(axis=0) == 0] = view.pose.place
        return np.vstack([view.pose.place, farthest])

    def _drops(self, view: View) -> np.ndarray:
        """Find where depth rays passed below the floor's level, as they do in a stairwell."""
        # A scan's floor has cracks, which are too thin to survive the erosion.
        is_below = ndimage.binary_erosion(view.heights < self.level - STEP_HEIGHT)
        share = (view.eye - self.level) / (view.eye - view.heights[is_below])
        return view.pose.place + (view.places[is_below] - view.pose.place) * share[:, None]
