"""What an agent can sense before one decision. Nothing is rendered unless it is read."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from objnav.client.client import Client
from objnav.client.results import Bearings, Snapshot, Step, View
from objnav.errors import InputError
from objnav.geometry import Pose
from objnav.tasks import Action
from objnav.wire.messages import Aid


def read_bearings(client: Client) -> Bearings:
    return Bearings.from_outputs(client.call("observe_egocentric", config={"frames": "skip"}))


class Observation:
    def __init__(self, client: Client, last_step: Step | None, aids: set[str]) -> None:
        self._client: Client | None = client
        self._snapshot = last_step.snapshot if last_step else None
        self._bearings: Bearings | None = None
        self._aids = aids
        self._was_looked_at = False
        self.step_count = last_step.step_count if last_step else 0
        self.collided = last_step.collided if last_step else False

    @property
    def rgb(self) -> np.ndarray:
        """uint8, (height, width, 3)."""
        return self._view().rgb

    @property
    def depth(self) -> np.ndarray:
        """float32, (height, width), in the agent's `depth_units`. 0 for holes and anything too near."""
        return self._view().depth

    @property
    def gps(self) -> tuple[float, float]:
        """Metres forward and right of the start pose."""
        return self._whereabouts().gps

    @property
    def compass(self) -> float:
        """Radians left of the start heading."""
        return self._whereabouts().compass

    @property
    def intrinsics(self) -> Mapping[str, float]:
        return self._whereabouts().intrinsics

    @property
    def pose(self) -> Pose:
        """The body's pose in the world. Recorded as an aid."""
        self._aids.add(Aid.WORLD_POSE.value)
        return self._whereabouts().pose

    def panorama(self, n_views: int = 12) -> list[View]:
        """Views all around, at no step. Recorded as an aid."""
        return self._live_client().panorama(n_views)

    def oracle_action(self) -> Action:
        """What the oracle would do now. Recorded as an aid."""
        return self._live_client().oracle_action()

    def _expire(self) -> bool:
        """Note that the agent is about to move, and say whether it looked."""
        self._client = None
        return self._was_looked_at

    def _whereabouts(self) -> Bearings | Snapshot:
        if self._snapshot:
            return self._snapshot
        if self._bearings is None:
            self._bearings = read_bearings(self._live_client())
        return self._bearings

    def _view(self) -> Snapshot:
        self._was_looked_at = True
        if self._snapshot is None:
            self._snapshot = self._live_client().observe()
        return self._snapshot

    def _live_client(self) -> Client:
        if self._client is None:
            raise InputError(
                "This observation is from an earlier step. Read what you need of it inside act()."
            )
        return self._client
