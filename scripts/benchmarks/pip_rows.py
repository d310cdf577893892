"""The benchmark's rows on what stands in for habitat: the navmesh builder, and Basis textures."""

from __future__ import annotations

import os
import re
import subprocess
import time
from pathlib import Path
from typing import Iterator

from objnav import LocalServer
from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks import standard_task
from objnav.serving.plan import habitat_python
from objnav.sim.backends.embedded.textures import decode_texture
from objnav.sim.navmesh.building import build_navmesh
from objnav.sim.scenes.orientation import Z_UP
from objnav.sim.scenes.stage import Stage
from scripts.benchmarks import simulator_rows
from scripts.benchmarks.hm3d_sized import write_house
from scripts.benchmarks.rig import REPEATS, Rig, Row, median_seconds, no_longer
from scripts.reference.basis_encoder import random_texture

OBJECTNAV = standard_task("objectnav")

_STOCK_BUILD = f"""
import statistics, sys, timeit, habitat_sim
config, settings = habitat_sim.SimulatorConfiguration(), habitat_sim.NavMeshSettings()
config.scene_id, config.create_renderer = sys.argv[1], False
settings.agent_height, settings.agent_radius = {OBJECTNAV.body_height}, {OBJECTNAV.body_radius}
agent = habitat_sim.AgentConfiguration(sensor_specifications=[])
with habitat_sim.Simulator(habitat_sim.Configuration(config, [agent])) as sim:
    build = lambda: sim.recompute_navmesh(sim.pathfinder, settings)
    print(statistics.median(timeit.repeat(build, number=1, repeat={REPEATS})))
"""


def builder(large_index: Path | None) -> Iterator[Row]:
    """Ours includes reading the scene, which habitat has done before."""
    if large_index:
        split = open_split(str(large_index))
        scene = split.scene_file(split.episodes[0])
        command = [str(habitat_python(OBJECTNAV)), "-c", _STOCK_BUILD, str(scene)]
        stock = float(
            subprocess.check_output(command, env={**os.environ, "HABITAT_SIM_LOG": "quiet"}).split()[-1]
        )
        ours = median_seconds(lambda: build_navmesh(*Stage(scene, Z_UP).geometry(), OBJECTNAV.body))
        yield no_longer("Building the large house's navmesh", (stock, ours), 1, 2)


def heavy_house(scratch: Path, gpu: int | str) -> Iterator[Row]:
    texture = random_texture(4096, 4096, seed=0, choices=16_000)
    taken = median_seconds(lambda: decode_texture(texture, {}))
    yield Row("Decoding a 4096 × 4096 Basis texture", "", f"{taken:.2f} s", "", "under 0.5 s", taken < 0.5)

    index = write_house(scratch / "heavy", texture)
    for attempt in ("compiling", "measured"):
        for cached in scratch.glob("cache/navmeshes/heavy-*"):
            cached.unlink()
        started = time.perf_counter()
        with LocalServer(index, backend="embedded") as server:
            if server.url and attempt == "measured":
                taken, status = (
                    time.perf_counter() - started,
                    Path(f"/proc/{server.process.pid}/status").read_text(),
                )
    megabytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    work = "Embedded server's start on an HM3D-sized house, navmesh included"
    is_met = taken < 15 and megabytes < 1000
    yield Row(work, "", f"{taken:.1f} s", f"peak {megabytes:.0f} MB", "under 15 s and 1 GB", is_met)
    with Rig(str(index), gpu) as rig:
        yield from simulator_rows.embedded(rig, rig.oracle_scripts(4, 25), "HM3D-sized house")
