"""Rendering a frame of a sample house, and comparing it with the one that habitat recorded."""

from __future__ import annotations

import gzip
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from objnav.benchmarks.episodes import SAMPLE_ROOT, EpisodeKey, open_split
from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV
from objnav.benchmarks.tasks.settings import HABITAT_024
from objnav.doctor.findings import Finding, Status
from objnav.serving.client import local_client
from objnav.serving.plan import ServerOptions, ServerPlan

RECORDED = SAMPLE_ROOT / "frames"
_failed = partial(Finding, "frame", Status.FAIL)
MAX_RGB_ERROR = 2  # mean, of 255
_DEPTH_METRES, MAX_DEPTH_SHARE = 0.01, 0.01
_MAX_BLACK_PIXELS = 32  # half of the smallest tile that a GPU renders


def check_frame(server_plan: ServerPlan) -> Finding:
    (frame,) = json.loads((RECORDED / "index.json").read_bytes())
    key = EpisodeKey(frame["scene"], frame["episode_id"])
    with tempfile.TemporaryDirectory() as folder:
        is_as_recorded = server_plan.task.habitat == HABITAT_024
        dataset = "sample" if is_as_recorded else _as_rxr_episode(key, Path(folder))
        options = ServerOptions(dataset, None, str(SAMPLE_ROOT), server_plan.backend, server_plan.options.gpu)
        with local_client(options, depth_units="normalized") as client:
            client.select(key)
            for action in frame["actions"]:
                client.step(action)
            seen, renderer = client.observe(), client.provenance()["simulator"]["renderer"]
    rgb, depth = (
        np.asarray(Image.open(RECORDED / f"{frame['name']}.{kind}.png")) for kind in ("rgb", "depth")
    )
    finding = compare(seen.rgb, seen.depth, rgb, depth / 65535)
    return finding._replace(detail=f"{finding.detail} Rendered by {renderer}.")


def compare(
    rgb: np.ndarray, depth: np.ndarray, recorded_rgb: np.ndarray, recorded_depth: np.ndarray
) -> Finding:
    """Compare a frame with the recording. Both depth images are normalised."""
    black = int(((rgb.max(axis=2) == 0) & (recorded_rgb.max(axis=2) > 0)).sum())
    if black > _MAX_BLACK_PIXELS:
        return _failed(
            f"{black:,} pixels are black that should not be. Old NVIDIA drivers leave black squares, notably "
            "on the A100. Update the host's driver, or render with --gpu cpu.",
        )
    metres_off = np.abs(depth - recorded_depth) * (OBJECTNAV.max_depth - OBJECTNAV.min_depth)
    rgb_error, depth_share = frame_errors(rgb, recorded_rgb, metres_off)
    measured = (
        f"The RGB differs from the recording by {rgb_error:.2f} of 255, and {depth_share:.2%} of the depth "
        "is over 1 cm off."
    )
    if rgb_error < MAX_RGB_ERROR and depth_share <= MAX_DEPTH_SHARE:
        return Finding("frame", Status.OK, measured)
    return _failed(
        f"{measured} The limits are {MAX_RGB_ERROR} and {MAX_DEPTH_SHARE:.0%}. If --gpu cpu passes, update "
        "the GPU's driver. If it fails too, install the simulator and objnav again.",
    )


def frame_errors(rgb: np.ndarray, other_rgb: np.ndarray, metres_off: np.ndarray) -> tuple[float, float]:
    """The mean RGB error, and the share of the depth pixels that are too far off."""
    return float(np.abs(rgb.astype(int) - other_rgb).mean()), float(1 - (metres_off <= _DEPTH_METRES).mean())


def _as_rxr_episode(key: EpisodeKey, folder: Path) -> str:
    """Write the sample episode as an RxR episode, and return its file.

    RxR has ObjectNav's body, moves and camera, so a VLN-CE server can then render the same frame.
    """
    recorded = open_split("sample").find(key)
    episode = {
        "episode_id": key.episode_id,
        "scene_id": recorded.scene_id,
        "start_position": recorded.start_position,
        "start_rotation": recorded.start_rotation,
        "instruction": {"instruction_text": "Look ahead.", "language": "en-US"},
    }
    index_file = folder / "frame.json.gz"
    index_file.write_bytes(gzip.compress(json.dumps({"episodes": [episode]}).encode()))
    return str(index_file)
