import numpy as np
import pytest

from objnav.benchmarks.tasks.sensors import NORMALIZED, depth_in, sensed_depth
from objnav.sim.backends.habitat.pixels import without_alpha
from tests.support import OBJECTNAV


@pytest.mark.parametrize("size", [(1, 1), (5, 1), (1, 7), (5, 7), (480, 640)])
def test_colour_loses_only_its_alpha(size):
    rgba = np.random.default_rng(0).integers(0, 256, (*size, 4), np.uint8)[::-1]
    assert np.array_equal(without_alpha(rgba), rgba[..., :3])


def test_depth_in_metres_can_still_be_normalized():
    task = OBJECTNAV.with_overrides({"min_depth": 0.3, "max_depth": 4.9})
    raw = np.random.default_rng(0).uniform(0, 7, (9, 37)).astype(np.float32)[::-1]
    raw[0, :5] = 0, 0.3, np.nextafter(np.float32(0.3), np.float32(1)), 4.9, np.inf
    metres = sensed_depth(raw, task)
    assert metres[0, :5].tolist() == [0, 0, raw[0, 2], raw[0, 3], raw[0, 3]]
    as_habitat_does = (np.clip(raw, 0.3, 4.9) - 0.3) / (4.9 - 0.3)
    assert np.array_equal(depth_in(NORMALIZED, metres, task), as_habitat_does)
