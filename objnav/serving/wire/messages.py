"""The answers of objnav's own routes, and the errors that a server sends."""

from __future__ import annotations

from typing import Any, Sequence, TypedDict

from objnav.benchmarks.tasks import Metrics
from objnav.benchmarks.tasks.goals import StatusFields
from objnav.core import errors
from objnav.core.entry_points import PluginInfo
from objnav.core.geometry import JsonPose, Vec3

# Raise it whenever a client and a server of different releases would misunderstand each other.
PROTOCOL = 3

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


class Health(TypedDict):
    status: str
    name: str  # of the nodeset
    version: str
    protocol: int


class EpisodeStatus(StatusFields):
    dataset: str
    split: str
    episode_index: int
    scene: str
    scene_id: str  # the scene's path, as the episode names it
    episode_id: str
    goal: str  # the current one, in words
    goal_kind: str
    goal_index: int
    goal_count: int
    step_count: int
    max_steps: int
    done: bool
    placement: str  # new each time an episode is loaded
    sequence: int  # of the last numbered step in this placement; 0 before any


class _StepInfo(JsonPose):
    step_count: int


class StepInfo(_StepInfo, total=False):
    """A step's `info`. Its keys depend on the node, and docs/reference/protocol.md lists them."""

    metrics: Metrics  # once the episode is over
    goal_index: int  # in an episode with several goals
    already_over: bool
    action: int
    collided: bool
    nav_steps: int
    n_hops: int
    end_reason: str
    distance_to_target: float
    pose: JsonPose


class ServerRecord(TypedDict):
    """The fields of `objnav.sim.trajectory.Trajectory` as plain values, and three that only a server has."""

    scene: str
    episode_id: str
    metrics: Metrics
    dropped_viewpoints: Metrics
    terminated: bool
    truncated: bool
    start_distance: float | None
    closest_distance: float | None
    legs: list[dict[str, Any]]
    flags: list[str]
    aids: list[str]
    scene_sha256: str
    navmesh_sha256: str
    navmesh_builder: str
    final_pose: JsonPose
    actions: list[int]
    turns: list[tuple[int, float]]
    lengths: list[tuple[int, float]]
    destinations: list[tuple[int, list[float]]]
    collisions: list[int]
    path: list[Vec3]
    placement: str
    task_fingerprint: str
    data_fault: str | None  # why a sensor could not be read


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
    plugins: list[PluginInfo]  # that the task comes from
    rules: int  # the version of the reader of its episode files
    ground_truth: str | None  # the path that --ground-truth gave
    categories: dict[str, int]  # ObjectNav's goal ids, in their order
    metrics: list[str]  # the names of those that it measures
    caveats: Sequence[Sequence[str]]  # the kind and the detail of each label for scores on this split
    warnings: list[str]  # the labels, and anything that was guessed or skipped while reading
