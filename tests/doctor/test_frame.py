import json

import numpy as np
import pytest
from PIL import Image

from objnav.doctor.findings import Status
from objnav.doctor.frame import RECORDED, compare
from tests.reference.replay import RECORDINGS


@pytest.fixture
def recorded():
    rgb, depth = (np.array(Image.open(RECORDED / f"flat-0.{kind}.png")) for kind in ("rgb", "depth"))
    return rgb, depth / 65535


def test_the_shipped_frame_is_one_of_the_recordings():
    (frame,) = json.loads((RECORDED / "index.json").read_bytes())
    assert frame in json.loads((RECORDINGS / "frames/index.json").read_bytes())
    for name in (f"{frame['name']}.rgb.png", f"{frame['name']}.depth.png"):
        assert (RECORDED / name).read_bytes() == (RECORDINGS / "frames" / name).read_bytes()


def test_another_renderer_s_rounding_passes(recorded):
    rgb, depth = recorded
    assert compare(rgb ^ 1, depth + 0.001, *recorded).status is Status.OK


def test_one_black_tile_is_blamed_on_the_driver(recorded):
    rgb = recorded[0].copy()
    rgb[200:208, 320:328] = 0
    finding = compare(rgb, recorded[1], *recorded)
    assert finding.status is Status.FAIL
    assert "64 pixels are black" in finding.detail
    assert "driver" in finding.detail


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rgb, depth: (rgb[..., ::-1], depth),
        lambda rgb, depth: (rgb, depth + 0.01),
        lambda rgb, depth: (rgb, depth * np.nan),
    ],
)
def test_wrong_colour_or_depth_fails(recorded, spoil):
    assert compare(*spoil(*recorded), *recorded).status is Status.FAIL
