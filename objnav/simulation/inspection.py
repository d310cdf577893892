"""What evaluators and viewers read beside the nodes: provenance, the record, and the map."""

from __future__ import annotations

import platform
from typing import Any

import numpy as np

from objnav.caveats import Aid
from objnav.image import image_identity
from objnav.simulation.simulator import Simulator
from objnav.version import __version__
from objnav.wire.messages import Provenance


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
        "rules": split.source.rules,
        "ground_truth": str(split.source.ground_truth) if split.source.ground_truth else None,
        "metrics": [metric.name for metric in task.definition.metrics],
        "categories": split.categories,
        "caveats": split.caveats,
        "warnings": split.warnings,
    }


def record(simulator: Simulator) -> dict[str, Any]:
    live = simulator.live
    extras = {"placement": live.id, "task_fingerprint": live.task.fingerprint, "data_fault": live.data_fault}
    return {**vars(live.record()), **extras}


def navmesh_file(simulator: Simulator) -> dict[str, Any]:
    """The bytes of the navmesh that is being walked on, which is all that a replay needs of the scene."""
    simulator.live.aids.add(Aid.MAP)
    return {"navmesh": np.frombuffer(simulator.live.backend.navmesh.content, np.uint8)}


def map_geometry(simulator: Simulator) -> dict[str, Any]:
    """Arrays of world coordinates: the floor's triangles, the goal's points, and the way from the start."""
    live = simulator.live
    live.aids.add(Aid.MAP)
    backend, goals = live.backend, live.goal.points
    shortest = backend.pathfinder.search(goals).path(live.episode.start_position) if goals else []
    return {
        "triangles": backend.navmesh.triangles(),
        "islands": backend.navmesh.triangle_islands(),
        "reference_path": np.array(live.goal.route, np.float32).reshape(-1, 3),
        "goal_points": np.array(goals, np.float32).reshape(-1, 3),
        "shortest_path": np.array(shortest, np.float32).reshape(-1, 3),
    }
