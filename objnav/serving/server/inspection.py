"""What evaluators and viewers read apart from the nodes: provenance, the record, and the map."""

from __future__ import annotations

import dataclasses
import platform
from typing import Any, cast

import numpy as np

from objnav.benchmarks.tasks.registry import plugins_of_task
from objnav.core.container import image_identity
from objnav.core.labels import Aid
from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.messages import Provenance, ServerRecord
from objnav.version import __version__


def provenance(simulator: Simulator) -> Provenance:
    split, task, backend = simulator.split, simulator.task, simulator.live.backend
    return {
        "objnav": __version__,
        "python": platform.python_version(),
        "image": image_identity(),
        "backend": backend.name,
        "simulator": backend.provenance(),
        "task": task.to_json(),
        "task_fingerprint": task.fingerprint,
        "deviations": task.deviations,
        "dataset": split.source.dataset,
        "split": split.source.split,
        "episode_count": len(split),
        "episode_files": split.file_hashes,
        "plugins": plugins_of_task(task.name),
        "rules": split.source.reader_version,
        "ground_truth": str(split.source.ground_truth) if split.source.ground_truth else None,
        "metrics": [metric.name for metric in task.definition.metrics],
        "categories": split.categories,
        "caveats": split.caveats,
        "warnings": split.warnings,
    }


def record(simulator: Simulator) -> ServerRecord:
    live = simulator.live
    extras = {
        "placement": live.token,
        "task_fingerprint": live.task.fingerprint,
        "data_fault": live.data_fault,
    }
    trajectory = live.trajectory()
    legs = [dataclasses.asdict(leg) for leg in trajectory.legs]
    return cast(ServerRecord, {**vars(trajectory), "legs": legs, **extras})


def navmesh_file(simulator: Simulator) -> dict[str, Any]:
    """Return the bytes of the current navmesh, which is the only part of a scene that a replay needs."""
    simulator.live.aids.add(Aid.MAP)
    return {"navmesh": np.frombuffer(simulator.live.backend.navmesh.content, np.uint8)}


def map_geometry(simulator: Simulator) -> dict[str, Any]:
    """Return the floor's triangles, the current goal's points and the path to it, in world coordinates."""
    live = simulator.live
    live.aids.add(Aid.MAP)
    backend, leg = live.backend, live.state.leg
    goals = leg.target.points
    start = live.episode.start_position if leg.goal.index == 0 else leg.start_position
    shortest = backend.pathfinder.search(goals).path(start) if goals and start else []
    return {
        "triangles": backend.navmesh.triangles(),
        "islands": backend.navmesh.triangle_islands(),
        "reference_path": np.array(leg.target.route, np.float32).reshape(-1, 3),
        "goal_points": np.array(goals, np.float32).reshape(-1, 3),
        "shortest_path": np.array(shortest, np.float32).reshape(-1, 3),
    }
