import numpy as np

from objnav.backends.habitat.pixels import in_range, without_alpha
from objnav.tasks.objectnav import OBJECTNAV
from objnav.tasks.sensors import METRES, NORMALIZED, sensed_depth


def test_colour_loses_only_its_alpha():
    rgba = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)[::-1]
    assert np.array_equal(without_alpha(rgba), rgba[..., :3])


def test_depth_is_as_numpy_senses_it_and_can_still_be_normalized():
    task = OBJECTNAV.with_overrides({"min_depth": 0.3, "max_depth": 4.9})
    raw = np.random.default_rng(0).uniform(0, 7, (9, 37)).astype(np.float32)[::-1]
    raw[0, :5] = 0, 0.3, np.nextafter(np.float32(0.3), np.float32(1)), 4.9, np.inf
    metres = in_range(raw, task)
    assert np.array_equal(metres, sensed_depth(raw, task, METRES))
    assert np.array_equal(sensed_depth(metres, task, NORMALIZED), sensed_depth(raw, task, NORMALIZED))
