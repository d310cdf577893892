"""The voxel grid over a scene, and the body measured in its cells."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from objnav.benchmarks.tasks import Body

MAX_COORDINATE = 10_000  # metres; much farther out, float32 cannot tell one cell from the next
MAX_COLUMNS = 50_000_000
MAX_SIDE, MAX_LAYERS = 65_535, 8_190  # as many cells as habitat can count

# The four sides of a column, in the order in which a wall is followed.
STEP_X, STEP_Z = (-1, 0, 1, 0), (0, 1, 0, -1)


class UnbuildableError(ValueError):
    """No navmesh can be built. The message gives the reason, such as "it has no floor to walk on"."""


class Grid(NamedTuple):
    low: np.ndarray  # the scene's lowest corner
    rise: np.float32  # metres from there to its top
    cell: np.float32  # a column's side, in metres
    layer: np.float32  # a voxel's height
    width: int  # columns along x
    length: int  # along z
    headroom: int  # layers that the body needs
    climb: int  # layers that it can step up
    margin: int  # columns that it keeps from a wall

    @classmethod
    def over(cls, bounds: np.ndarray, body: Body) -> Grid:
        if not (np.abs(bounds) <= MAX_COORDINATE).all():
            raise UnbuildableError(f"a vertex is not within {MAX_COORDINATE:,} m of the origin")
        height, radius, climb, cell, layer = np.array(body.sizes, np.float32)
        size = bounds[1] - bounds[0]
        width, length = (int(side / cell + np.float32(0.5)) for side in size[::2])
        if width * length > MAX_COLUMNS or max(width, length) > MAX_SIDE or size[1] / layer > MAX_LAYERS:
            raise UnbuildableError(
                f"it is over the limit of {MAX_COLUMNS:,} cells, {MAX_SIDE:,} a side and {MAX_LAYERS:,} high"
            )
        if not width * length:
            raise UnbuildableError("it has no floor to walk on")
        fit = (math.ceil(height / layer), math.floor(climb / layer), math.ceil(radius / cell))
        return cls(bounds[0], size[1], cell, layer, width, length, *fit)

    def metres(self, cells: np.ndarray) -> np.ndarray:
        """(x, y, z) points, measured from `low`."""
        return cells.astype(np.float32) * np.array([self.cell, self.layer, self.cell])
