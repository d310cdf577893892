"""Records where habitat-sim ends steps that hit a wall without sliding, on the sample's navmeshes.

python -m scripts.reference.record_collisions tests/reference/collisions-0.3.4.json.gz
"""

from __future__ import annotations

import gzip
import json
import math
import random
import sys
from pathlib import Path

import habitat_sim
import numpy as np

SCENES = Path("objnav/sample/scene_datasets/reference")
COLLISIONS_PER_HOUSE = 500


def collisions(navmesh: Path) -> list[list[list[float]]]:
    """Walk at random, and return each collision's start, aim and end."""
    pathfinder, chance = habitat_sim.PathFinder(), random.Random(0)
    pathfinder.load_nav_mesh(str(navmesh))
    pathfinder.seed(0)
    found = []
    while len(found) < COLLISIONS_PER_HOUSE:
        position = np.float32(pathfinder.get_random_navigable_point())
        for _ in range(20):
            heading = chance.uniform(0, math.tau)
            aim = np.float32(position + 0.25 * np.array([math.sin(heading), 0, math.cos(heading)]))
            end = np.float32(pathfinder.try_step_no_sliding(position, aim))
            if (end[::2] != aim[::2]).any():
                found.append([point.tolist() for point in (position, aim, end)])
            position = end
    return found[:COLLISIONS_PER_HOUSE]


if __name__ == "__main__":
    by_house = {file.parent.name: collisions(file) for file in sorted(SCENES.glob("*/*.objectnav.navmesh"))}
    Path(sys.argv[1]).write_bytes(gzip.compress(json.dumps(by_house).encode(), mtime=0))
