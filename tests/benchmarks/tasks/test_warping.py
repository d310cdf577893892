"""Our account of fastdtw's two builds, against the builds themselves."""

import importlib
import json
import math
import os
import random
import subprocess
import sys

import pytest

from objnav.benchmarks.tasks.builtin.warping import ndtw, ndtw_of_each_build, warping_cost

COMPILED_COSTS = """
import json, math, sys
from fastdtw._fastdtw import fastdtw
print(json.dumps([fastdtw(*pair, dist=math.dist)[0] for pair in json.load(sys.stdin)]))
"""


def walk(seed):
    """Some walks keep to a grid, where warps tie."""
    draw = random.Random(seed)
    turn, heading, points = draw.choice([15, 90]), 0, [(0.0, 0.0, 0.0)]
    for _ in range(draw.randrange(50)):
        heading += math.radians(turn) * draw.choice([-1, 0, 0, 1])
        x, y, z = points[-1]
        points.append((round(x + math.sin(heading) / 4, 6), y, round(z + math.cos(heading) / 4, 6)))
    return tuple(points)


PAIRS = [(walk(seed), walk(-seed - 1000)) for seed in range(200)]


def test_the_pure_build():
    pure = importlib.import_module("fastdtw.fastdtw").fastdtw
    expected = [pure(*pair, dist=math.dist)[0] for pair in PAIRS]
    assert [warping_cost(*pair, compiled=False) for pair in PAIRS] == expected


def test_the_compiled_build():
    python = os.environ.get("VLNCE_PYTHON", sys.executable)
    done = subprocess.run(
        [python, "-c", COMPILED_COSTS], input=json.dumps(PAIRS), capture_output=True, text=True, check=False
    )
    if "ModuleNotFoundError" in done.stderr:
        pytest.skip("needs fastdtw's compiled build, here or in $VLNCE_PYTHON")
    costs = [warping_cost(*pair, compiled=True) for pair in PAIRS]
    assert costs == pytest.approx(json.loads(done.stdout), rel=1e-12)


def test_a_score_is_one_of_the_two_even_where_they_differ():
    gaps = []
    for path, reference in PAIRS:
        with_turns = [position for position in path for _ in range(2)]
        pure, compiled = ndtw_of_each_build(with_turns, reference, 3)
        assert ndtw(path, reference, 3) in (pure, compiled)
        gaps.append(abs(pure - compiled))
    assert max(gaps) > 1e-3
