"""What evaluators and viewers read beside the nodes: provenance, and the map."""

from __future__ import annotations

import platform
from typing import Any

import numpy as np

from objnav.errors import DataError
from objnav.image import image_identity
from objnav.nodeset.manager import Manager
from objnav.version import __version__
from objnav.wire.messages import Aid, Provenance


def provenance(manager: Manager) -> Provenance:
    split, task, backend = manager.split, manager.task, manager.placement.backend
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
        "categories": split.categories,
        "caveats": split.caveats,
        "warnings": split.warnings,
    }


def navmesh_file(manager: Manager) -> dict[str, Any]:
    """The bytes of the navmesh that is being walked on, which is all that a replay needs of the scene."""
    manager.placement.aids.add(Aid.MAP)
    file = manager.placement.backend.navmesh.path
    try:
        return {"navmesh": np.fromfile(file, np.uint8)}
    except OSError as error:
        raise DataError(
            f"The server could not keep its navmesh ({error.strerror}). Give it a writable OBJNAV_CACHE."
        ) from error


def map_geometry(manager: Manager) -> dict[str, Any]:
    """Arrays of world coordinates: the floor's triangles, the goal's points, and the way from the start."""
    placement = manager.placement
    placement.aids.add(Aid.MAP)
    backend, goals = placement.backend, placement.goal.points
    shortest = backend.pathfinder.search(goals).path(placement.episode.start_position) if goals else []
    return {
        "triangles": backend.navmesh.triangles(),
        "goal_points": np.array(goals, np.float32).reshape(-1, 3),
        "shortest_path": np.array(shortest, np.float32).reshape(-1, 3),
    }
