"""Replays recordings of stock habitat through a server, and measures how far it strays from them."""

import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from objnav.core.geometry import heading_of, wrap_angle
from tests.support import read_gz

RECORDINGS = Path(__file__).parent

# The worst allowed anywhere; those named `..._share` are the share of steps or pixels that may differ.
TOLERANCES = {
    "position": 1e-3,
    "heading": 1e-3,
    "gps": 1e-3,
    "compass": 1e-3,
    "collided_share": 0.005,
    "distance_share": 0.005,
    "success": 0,
    "oracle_success": 0,
    "steps_taken": 0,
    "spl": 1e-3,
    "soft_spl": 1e-3,
    "ndtw": 1e-3,
    "sdtw": 1e-3,
    "path_length": 1e-2,
    "depth_share": 0.01,
    "rgb": 2,
}
_DISTANCE_TOLERANCE = 1e-3
_DEPTH_TOLERANCE = 0.01


def beyond_tolerance(errors):
    return {name: error for name, error in errors.items() if not error <= TOLERANCES[name]}


def replay_traces(client, name, recordings=RECORDINGS):
    """The worst error of each quantity over `traces/NAME.json.gz`. gps and compass cost a render each."""
    worst, differing, steps = defaultdict(float), defaultdict(int), 0

    def note(quantity, error):
        worst[quantity] = max(worst[quantity], error) if math.isfinite(error) else math.inf

    for trace in read_gz(recordings / "traces" / f"{name}.json.gz"):
        client.select((trace["scene"], str(trace["episode_id"])))
        for action, state in zip([None, *trace["actions"]], trace["states"]):
            if action is None:
                seen = client.observe()
                pose = seen.pose
            else:
                step = client.step(action, observe="gps" in state)
                seen, pose = step.snapshot, step.pose
                differing["collided_share"] += step.collided != state["collided"]
            steps += 1
            note("position", math.dist(pose.position, state["position"]))
            note("heading", abs(wrap_angle(pose.heading - heading_of(state["rotation"]))))
            if "gps" in state:
                note("gps", math.dist(seen.gps, state["gps"]))
                note("compass", abs(wrap_angle(seen.compass - state["compass"])))
            distance = client.metrics()["distance_to_goal"]
            differing["distance_share"] += abs(distance - state["distance_to_goal"]) > _DISTANCE_TOLERANCE
        for metric in trace["metrics"].keys() & TOLERANCES.keys():
            note(metric, abs(step.metrics[metric] - trace["metrics"][metric]))
    return {**worst, **{quantity: count / steps for quantity, count in differing.items()}}


def replay_frames(client, recordings=RECORDINGS):
    """The worst frame's mean RGB error, and the worst share of depth pixels that are off."""
    folder, task = recordings / "frames", client.task()
    rgb_errors, depth_shares = [], []
    for frame in json.loads((folder / "index.json").read_text()):
        client.select((frame["scene"], frame["episode_id"]))
        for action in frame["actions"]:
            client.step(action)
        seen = client.call("observe_egocentric", config={"depth": "normalized"})
        rgb, depth = (
            np.asarray(Image.open(folder / f"{frame['name']}.{kind}.png")) for kind in ("rgb", "depth")
        )
        metres_off = np.abs(seen["depth"] - depth / 65535) * (task.max_depth - task.min_depth)
        rgb_errors.append(np.abs(seen["rgb"].astype(int) - rgb).mean())
        depth_shares.append((metres_off > _DEPTH_TOLERANCE).mean())
    return {"rgb": float(max(rgb_errors)), "depth_share": float(max(depth_shares))}
