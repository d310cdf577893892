"""The answers of objnav's own routes, and the errors that a server sends."""

from __future__ import annotations

from typing import Any, Sequence, TypedDict

from objnav import errors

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


class EpisodeStatus(TypedDict):
    dataset: str
    split: str
    episode_index: int
    scene: str
    scene_id: str  # the scene's path, as the episode names it
    episode_id: str
    object_category: str | None
    instruction: str | None
    instruction_tokens: Sequence[Any]  # servers of the first release send none
    step_count: int
    max_steps: int
    done: bool
    placement: str  # new each time an episode is seated
    sequence: int  # of the last numbered step in this placement; 0 before any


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
    metrics: list[str]  # the names of those that it measures
    caveats: Sequence[Sequence[str]]  # a mark and its detail, to be shown beside any score on this split
    warnings: list[str]  # those, and what was guessed or passed over in reading it
