"""A top-down map of the floor that the agent has seen."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from .view import View

CELL = 0.05
LEVEL = 0.15  # anything this near the floor's height is floor

_BORDER = 2.0  # of unknown floor, kept around all that is known
_ABOVE_FURNITURE = 0.2  # over the camera; what stands there blocks the view
_UNDER_LINTELS = 0.6  # over the camera; anything higher may have an opening below it
_LAYERS = np.dtype(
    [
        ("seen", bool),
        ("obstacle", bool),
        ("wall", bool),
        ("bumped", bool),  # where the body's centre could not go
        ("trodden", bool),
        ("given_up", bool),  # as a place to explore
        ("promise", np.float32),  # the mean, over the views that showed the cell
        ("promise_weight", np.float32),
    ],
    align=True,
)


class FloorMap:
    """A grid that grows as needed. The GPS gives no height, so it has one floor, and stairs are obstacles."""

    def __init__(self, body_height: float) -> None:
        self._body_height = body_height
        self._corner = np.zeros(2, int)  # of the grid, in cells from the start
        self.layers = np.zeros((1, 1), _LAYERS).view(np.recarray)

    def cells(self, places: np.ndarray) -> tuple[np.ndarray, ...]:
        """Convert places to an index into any layer. The index is valid until the next view is added."""
        cells = np.rint(places / CELL).astype(int) - self._corner
        return tuple(np.moveaxis(cells.clip(0, np.subtract(self.layers.shape, 1)), -1, 0))

    def places(self, mask: np.ndarray) -> np.ndarray:
        return (np.argwhere(mask) + self._corner) * CELL

    def around(self, place: np.ndarray, radius: float) -> np.ndarray:
        rows, columns = np.ogrid[: self.layers.shape[0], : self.layers.shape[1]]
        row, column = place / CELL - self._corner
        return (rows - row) ** 2 + (columns - column) ** 2 <= (radius / CELL) ** 2

    def add(self, view: View) -> float:
        """Add a view to the map, and return the area that was seen for the first time."""
        self._grow_to_hold(np.concatenate([_outline(view), _drops(view)]))
        heights, eye = view.heights, view.optics.height
        in_the_way = view.is_surface & (heights > LEVEL) & (heights < self._body_height)
        tall = view.is_surface & (heights > eye + _ABOVE_FURNITURE) & (heights < eye + _UNDER_LINTELS)
        self.layers.obstacle[self.cells(view.places[in_the_way])] = True
        self.layers.obstacle[self.cells(_drops(view))] = True
        self.layers.wall[self.cells(view.places[tall])] = True
        self.layers.trodden[self.cells(view.pose.place)] = True
        new = self._shown_by(view) & ~self.layers.seen
        self.layers.seen[new] = True
        return float(new.sum() * CELL**2)

    def add_promise(self, view: View, promise: float) -> None:
        """Spread a view's rating over the floor that it shows, with most weight at the view's centre."""
        shown = self._shown_by(view)
        offsets = self.places(shown) - view.pose.place
        weights = np.cos(np.arctan2(offsets[:, 1], offsets[:, 0]) - view.pose.heading) ** 8
        layers = self.layers
        layers.promise_weight[shown] += weights + 1e-6
        layers.promise[shown] += (promise - layers.promise[shown]) * weights / layers.promise_weight[shown]

    def _shown_by(self, view: View) -> np.ndarray:
        rows, columns = self.cells(_outline(view))
        picture = Image.new("1", self.layers.shape[::-1])
        ImageDraw.Draw(picture).polygon(list(zip(columns.tolist(), rows.tolist())), fill=1)
        return np.asarray(picture)

    def _grow_to_hold(self, places: np.ndarray) -> None:
        shape = np.array(self.layers.shape)
        low = np.floor((places.min(axis=0) - _BORDER) / CELL).astype(int)
        high = np.ceil((places.max(axis=0) + _BORDER) / CELL).astype(int)
        before, after = (self._corner - low).clip(0), (high - self._corner - shape).clip(0)
        if before.any() or after.any():
            self.layers = np.pad(self.layers, list(zip(before, after))).view(np.recarray)
            self._corner -= before


def _outline(view: View) -> np.ndarray:
    """Outline the visible floor, from the camera to the farthest point of each column.

    Furniture is ignored.
    """
    is_low = (view.heights > -LEVEL) & (view.heights < view.optics.height + _UNDER_LINTELS)
    distances = np.where(is_low, view.distances, 0)
    farthest = view.places[distances.argmax(axis=0), np.arange(distances.shape[1])]
    farthest[distances.max(axis=0) == 0] = view.pose.place
    return np.vstack([view.pose.place, farthest])


def _drops(view: View) -> np.ndarray:
    """Find where depth rays passed below the floor's level, as they do in a stairwell."""
    is_below = view.heights < -2 * LEVEL
    share = view.optics.height / (view.optics.height - view.heights[is_below])
    return view.pose.place + (view.places[is_below] - view.pose.place) * share[:, None]
