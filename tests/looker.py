"""An agent that depends on its frames. It imports nothing from the tests, so a container can run a copy."""

from pathlib import Path

import numpy as np
from PIL import Image

from objnav import Action

STEPS = 25


def count_colours(rgb):
    return len(np.unique(rgb.reshape(-1, 3).astype(int) @ [65536, 256, 1]))


class Looker:
    """Walks while the depth ahead is clear, and saves each episode's first view in `frames`.

    It raises an error if most frames of an episode are blank. A few may be, since a scan has holes.
    """

    def __init__(self, frames):
        self._frames = Path(frames)

    def reset(self, episode):
        self._name = episode.episode_id
        self._blank_frames = 0

    def act(self, observation):
        if count_colours(observation.rgb) < 100 or np.ptp(observation.depth) == 0:
            self._blank_frames += 1
        if self._blank_frames > STEPS / 2:
            raise ValueError(f"{self._blank_frames} frames of this episode were blank.")
        if observation.step_count == 0:
            Image.fromarray(observation.rgb).save(self._frames / f"{self._name}.png")
        if observation.step_count == STEPS:
            return Action.STOP
        is_clear = np.median(observation.depth[200:280, 280:360]) > 0.7 and not observation.collided
        return Action.FORWARD if is_clear else Action.LEFT
