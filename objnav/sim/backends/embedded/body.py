"""The agent's body, moved in float32 exactly as habitat's scene graph moves it.

Whether a body that touches a wall is inside the navmesh can depend on the last bit of its position. Rounding
as habitat does therefore lets a run from one backend replay on the other.
"""

from __future__ import annotations

from numpy import float32, sqrt

from objnav.core.geometry import Quaternion, Vec3, heading_of, turn_rotation
from objnav.sim.navmesh.pathfinder import Pathfinder

_ONE, _TWO = float32(1), float32(2)
_COLLISION_SLACK = 1e-5  # square metres


class EmbeddedBody:
    def __init__(
        self, position: Vec3, rotation: Quaternion, pathfinder: Pathfinder, *, sliding: bool
    ) -> None:
        x, y, z = map(float32, position)
        self.position: Vec3 = (float(x), float(y), float(z))
        # The y and w of a rotation about the vertical.
        self._sin, self._cos = float32(rotation[1]), float32(rotation[3])
        self._pathfinder = pathfinder
        self._sliding = sliding

    @property
    def heading(self) -> float:
        return heading_of((0.0, float(self._sin), 0.0, float(self._cos)))

    def turn(self, radians: float) -> None:
        sin, cos = map(float32, turn_rotation(radians)[1::2])
        y, w = self._cos * sin + cos * self._sin, self._cos * cos - self._sin * sin
        length = sqrt(y * y + w * w)
        self._sin, self._cos = y / length, w / length

    def advance(self, metres: float) -> bool:
        """Move forward as far as the navmesh allows, and return whether the move was cut short."""
        start, back = self.position, float32(-metres)
        x = float32(start[0]) + _TWO * self._sin * self._cos * back
        z = float32(start[2]) + (_ONE - _TWO * (self._sin * self._sin)) * back
        wanted = (float(x), start[1], float(z))
        reached = self._pathfinder.try_step(start, wanted, sliding=self._sliding)
        if reached == wanted:
            self.position = wanted
            return False
        # Habitat moves to the target and then by the correction, which rounds twice.
        a, b, c = (float(float32(aim) + float32(end - aim)) for aim, end in zip(wanted, reached))
        self.position = (a, b, c)
        return _squared_gap(start, reached) + _COLLISION_SLACK < _squared_gap(start, wanted)


def _squared_gap(start: Vec3, end: Vec3) -> float:
    x, y, z = (float32(there - here) for here, there in zip(start, end))
    return float(x * x + y * y + z * z)
