"""The answers of objnav's own routes, and the errors that a server sends."""

from __future__ import annotations

import enum
from typing import Any, Sequence, TypedDict

from objnav import errors
from objnav.tasks import Metrics

LEASE_HEADER = "X-Objnav-Lease"
ERROR_HEADER = "X-Objnav-Error"

# A class stands before its bases. The header carries its name, so a client raises what the server raised.
ERROR_STATUS: dict[type[errors.ObjnavError], int] = {
    errors.UnsupportedSceneError: 422,
    errors.DataError: 422,
    errors.InputError: 422,
    errors.ConflictError: 409,
    errors.SimulatorError: 503,
}


def error_class(name: str | None) -> type[errors.ObjnavError] | None:
    return next((kind for kind in ERROR_STATUS if kind.__name__ == name), None)


class Aid(str, enum.Enum):
    """Help that the benchmark's agents do not have."""

    ORACLE = "oracle"
    FOLLOWER = "navmesh_follower"
    PANORAMA = "panorama"
    EARLY_METRICS = "early_metrics"
    WORLD_POSE = "world_pose"
    MAP = "map"


class Flag(str, enum.Enum):
    """Something unusual about an episode itself."""

    UNREACHABLE_GOAL = "unreachable_goal"
    GOAL_OUT_OF_REACH = "goal_out_of_reach"  # no walk can end within the success radius
    STARTS_ON_GOAL = "starts_on_goal"
    GOAL_ON_OTHER_FLOOR = "goal_on_other_floor"
    NO_GOAL = "no_goal"  # a test split


class WirePose(TypedDict):
    position: Sequence[float]  # x, y, z
    orientation: Sequence[float]  # x, y, z, w


class EpisodeStatus(TypedDict):
    dataset: str
    split: str
    episode_index: int
    scene: str
    scene_id: str  # the scene's path, as the episode names it
    episode_id: str
    object_category: str | None
    instruction: str | None
    step_count: int
    max_steps: int
    done: bool
    placement: str  # new each time an episode is seated
    sequence: int  # of the last numbered step in this placement; 0 before any


class EpisodeRecord(TypedDict):
    """All that has happened since the episode was seated."""

    scene: str
    episode_id: str
    placement: str
    task_fingerprint: str
    scene_sha256: str
    navmesh_sha256: str  # of its geometry, not of its file
    actions: list[int]  # every primitive
    turns: list[tuple[int, float]]  # free turns: the index of the action that follows, and radians
    collisions: list[int]  # indices of the actions that collided
    path: list[Sequence[float]]  # the start, then the position after each move, to the millimetre
    final_pose: WirePose
    terminated: bool
    truncated: bool
    metrics: Metrics
    dropped_viewpoints: Metrics  # ObjectNav: success and spl, had the viewpoints been on the navmesh
    start_distance: float | None
    closest_distance: float | None  # the least distance to the goal at any step
    flags: list[str]  # `Flag` values
    aids: list[str]  # `Aid` values


class Provenance(TypedDict):
    objnav: str  # the server's version
    python: str
    image: dict[str, str] | None  # what identifies it, inside one of our images
    backend: str
    simulator: dict[str, str | None]  # simulator, renderer, driver, gpu, and task_layer on habitat-lab
    task: dict[str, Any]  # every setting
    task_fingerprint: str
    deviations: dict[str, Any]  # the settings that are not the benchmark's
    dataset: str
    split: str
    episode_count: int
    episode_files: dict[str, str]  # sha256 by path from the index file's folder
    # Servers of the first release send none of the rest.
    rules: int  # by which it read the files
    ground_truth: str | None  # the path that --ground-truth gave
    categories: dict[str, int]  # ObjectNav's goal ids, in their order
    caveats: list[str]  # to be shown beside any score on this split
    warnings: list[str]  # those, and what was guessed or passed over in reading it
