"""Irregular scenes that try a navmesh builder, and the hashes of the navmeshes that habitat builds for them.

$OBJNAV_PYTHON -m scripts.reference.terrain [SCENES] > tests/reference/navmeshes.json
"""

from __future__ import annotations

import json
import math
import os
import random
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Tuple

import numpy as np

from objnav.benchmarks.tasks import Body
from objnav.houses.files import GlbBuilder
from objnav.sim.navmesh.files import read_navmesh
from objnav.sim.navmesh.store import geometry_sha256

SCENES = 36
BODIES = (Body(0.88, 0.18), Body(1.5, 0.1), Body(1.41, 0.17, climb=0.1, cell_height=0.05))

Shape = Tuple[np.ndarray, np.ndarray]  # vertices with Z up, and triangles

_BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def terrain(seed: int) -> bytes:
    """Rolling, noisy ground with stairs, ramps, spirals, low roofs and clutter, in a tree of nodes."""
    chance = random.Random(seed)
    width, length = chance.uniform(6, 16), chance.uniform(6, 16)
    scene = GlbBuilder(nodes=[], meshes=[], materials=[{}])

    def node(shapes: list[Shape], **fields: Any) -> int:
        primitives = [
            # To the millimetre, so that no library's last bit shows.
            {"attributes": {"POSITION": scene.add(vertices.round(3).astype(np.float32))}, "material": 0}
            | {"indices": scene.add(triangles.astype(np.uint32).ravel())}
            for vertices, triangles in shapes
        ]
        scene.document["meshes"].append({"primitives": primitives})
        scene.document["nodes"].append({"mesh": len(scene.document["meshes"]) - 1, **fields})
        return len(scene.document["nodes"]) - 1

    def pose(x: float, y: float) -> dict[str, list[float]]:
        angle, lean = (
            chance.choice([0, chance.uniform(0, math.tau)]),
            chance.choice([0, 0, chance.uniform(0, 0.04)]),
        )
        turn = (lean, 0, math.sin(angle / 2), math.cos(angle / 2))
        size = math.hypot(*turn) * (
            1.1 if chance.random() < 0.005 else 1
        )  # habitat corrects an occasional bad one
        rotation = [round(part / size, 6) for part in turn]
        return {"translation": [round(x, 3), round(y, 3), 0], "rotation": rotation}

    children: list[int] = []
    node(
        [_ground(chance, width, length)],
        children=children,
        **pose(chance.uniform(-40, 40), chance.uniform(-9, 9)),
    )
    for make in chance.choices(
        [_stairs, _ramp, _spiral, _roof, _clutter, _clutter, _wall], k=chance.randint(5, 22)
    ):
        scale = [chance.choice([1, 1, 0.8, 1.3]) for _ in range(3)]
        children.append(
            node(make(chance), scale=scale, **pose(chance.uniform(0, width), chance.uniform(0, length)))
        )
    chance.shuffle(children)
    return bytes(scene)


def sheet(place: Callable[[float, float], tuple[float, float, float]], across: int, along: int) -> Shape:
    """`place` takes two shares from 0 to 1."""
    vertices = [place(i / across, j / along) for i in range(across + 1) for j in range(along + 1)]
    ids = np.arange(len(vertices)).reshape(across + 1, along + 1)
    a, b, c, d = ids[:-1, :-1], ids[1:, :-1], ids[1:, 1:], ids[:-1, 1:]
    return np.array(vertices), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _box(x: float, y: float, z: float, width: float, length: float, height: float) -> Shape:
    vertices = [
        (x + i * width, y + j * length, z + k * height) for i in (0, 1) for j in (0, 1) for k in (0, 1)
    ]
    return np.array(vertices), np.array([(a, b, c, a, c, d) for a, b, c, d in _BOX_FACES]).reshape(-1, 3)


def _ground(chance: random.Random, width: float, length: float) -> Shape:
    swell, noise, wave = (
        chance.choice([0, 0.15, 0.5, 0.9]),
        chance.choice([0, 0.01, 0.05]),
        chance.uniform(2, 9),
    )

    def place(u: float, v: float) -> tuple[float, float, float]:
        return (
            u * width,
            v * length,
            swell * math.sin(wave * u) * math.cos(7 * v) + chance.uniform(-noise, noise),
        )

    vertices, triangles = sheet(place, chance.randint(8, 50), chance.randint(8, 50))
    gaps = chance.choice([0, 0, 0.004])
    return vertices, triangles[[chance.random() >= gaps for _ in triangles]]


def _stairs(chance: random.Random) -> list[Shape]:
    rise, run, width, count = (
        chance.uniform(0.06, 0.24),
        chance.uniform(0.22, 0.4),
        chance.uniform(0.8, 2),
        chance.randint(3, 14),
    )
    steps = [_box(step * run, 0, step * rise, run, width, rise) for step in range(count)]
    return [
        *steps,
        _box(count * run, -1, count * rise - 0.1, chance.uniform(1, 5), chance.uniform(2, 5), 0.1),
    ]


def _ramp(chance: random.Random) -> list[Shape]:
    run, slope = chance.uniform(1.5, 5), math.tan(math.radians(chance.choice([8, 20, 35, 44, 45, 50])))
    return [sheet(lambda u, v: (u * run, 1.6 * v, u * run * slope), 3, 2)]


def _spiral(chance: random.Random) -> list[Shape]:
    turns, pitch = chance.uniform(0.8, 2.2), chance.uniform(1.2, 2.4)

    def place(u: float, v: float) -> tuple[float, float, float]:
        radius, angle = 0.5 + 1.4 * u, v * turns * math.tau
        return radius * math.cos(angle), radius * math.sin(angle), v * turns * pitch

    return [sheet(place, 2, 50)]


def _roof(chance: random.Random) -> list[Shape]:
    height = chance.choice([0.85, 1, 1.1, 1.2, 1.45, 1.6, 1.7, 1.8])
    return [_box(0, 0, height, chance.uniform(1, 4), chance.uniform(1, 4), chance.uniform(0.02, 0.3))]


def _clutter(chance: random.Random) -> list[Shape]:
    def size() -> float:
        return chance.choice([0.03, 0.1, 0.4]) * chance.uniform(1, 2)

    spots = [(chance.uniform(-2, 2), chance.uniform(-2, 2)) for _ in range(chance.randint(1, 8))]
    return [_box(x, y, -0.2, size(), size(), chance.uniform(0.25, 1.4)) for x, y in spots]


def _wall(chance: random.Random) -> list[Shape]:
    return [_box(0, 0, -1, chance.uniform(1, 7), 0.1, 3.5)]


def habitat_hashes(scene: Path, bodies: tuple[Body, ...] = BODIES) -> list[str]:
    """Runs in habitat's interpreter."""
    import habitat_sim

    config = habitat_sim.SimulatorConfiguration()
    config.scene_id, config.create_renderer = str(scene), False
    agent, hashes = habitat_sim.AgentConfiguration(sensor_specifications=[]), []
    with habitat_sim.Simulator(habitat_sim.Configuration(config, [agent])) as simulator:
        for body in bodies:
            settings = habitat_sim.NavMeshSettings()
            for name, metres in zip(
                ("agent_height", "agent_radius", "agent_max_climb", "cell_size", "cell_height"), body.sizes
            ):
                setattr(settings, name, metres)
            saved = scene.with_suffix(".built")
            is_built = simulator.recompute_navmesh(simulator.pathfinder, settings)
            is_saved = is_built and simulator.pathfinder.save_nav_mesh(str(saved))
            hashes.append(geometry_sha256(read_navmesh(saved)) if is_saved else "")
    return hashes


def main(count: int = SCENES) -> None:
    os.environ.update(MAGNUM_LOG="quiet", HABITAT_SIM_LOG="quiet")
    with tempfile.TemporaryDirectory() as folder:
        scenes = [Path(folder, f"{seed}.glb") for seed in range(count)]
        for seed, scene in enumerate(scenes):
            scene.write_bytes(terrain(seed))
        print(json.dumps([habitat_hashes(scene) for scene in scenes], indent=1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
