"""What the page shows, read from the server and put in a browser's terms. None of it changes anything."""

from __future__ import annotations

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from objnav.caveats import Caveat, Flag
from objnav.client import Client
from objnav.geometry import pose_from_json
from objnav.tasks import Metric, Task
from objnav.tasks.metrics import scores_first

_PANORAMA_VIEWS = 8
_THUMBNAIL = (320, 320)


def state(client: Client) -> dict[str, Any]:
    client.request("GET", "/ready")  # answers at once, where the other routes would wait for a start
    return {"holder": client.request("GET", "/lease")["holder"], "episode": client.status()}


def catalogue(client: Client) -> dict[str, Any]:
    return {
        "datasets": client.request("GET", "/env-panel/options/dataset"),
        "splits": client.request("GET", "/env-panel/options/split"),
        "episodes": client.episodes(),
    }


def progress(client: Client) -> dict[str, Any]:
    record, served = client.record(), client.provenance()
    task = Task.from_json(served["task"])
    caveats = [str(Caveat.from_json(pair)) for pair in served.get("caveats", ())]
    if served["deviations"]:
        caveats.append(f"non-standard {', '.join(served['deviations'])}")
    if Flag.GOAL_OUT_OF_REACH in record["flags"]:
        caveats.append("no walk can end within the success radius of this goal")
    pose = pose_from_json(record["final_pose"])
    return {
        **record,
        "position": pose.position,
        "heading": pose.heading,
        "task": served["task"],
        "caveats": caveats,
        "metric_rows": [
            (metric.title, _written(metric, record["metrics"][metric.name]))
            for metric in scores_first(task.definition.metrics)
            if metric.name in record["metrics"]
        ],
        "action_names": [action.name for action in task.actions],
    }


def frame(client: Client) -> dict[str, str]:
    client.depth_units = "normalized"
    seen = client.observe()
    nearness = np.where(seen.depth > 0, 255 - np.sqrt(seen.depth) * 215, 0)  # leaves black for "no reading"
    return {"rgb": _jpeg(Image.fromarray(seen.rgb)), "depth": _jpeg(Image.fromarray(nearness.astype("u1")))}


def panorama(client: Client) -> list[dict[str, Any]]:
    """From left to right, as they lie around the agent."""
    views = []
    for view in client.panorama(_PANORAMA_VIEWS):
        image = Image.fromarray(view.rgb)
        image.thumbnail(_THUMBNAIL)
        left = view.heading_deg if view.heading_deg <= 180 else view.heading_deg - 360
        views.append({"degrees_left": left, "rgb": _jpeg(image)})
    return sorted(views, key=lambda view: view["degrees_left"], reverse=True)


def floor_plan(client: Client) -> dict[str, Any]:
    geometry = client.request("GET", "/episode/map")
    return {name: points.astype(float).round(2).tolist() for name, points in geometry.items()}


def _written(metric: Metric, value: float | None) -> str:
    digits = 0 if metric.tolerance == 0 else 3 if metric.is_share else 2
    return "none" if value is None else f"{value:.{digits}f}" + " m" * (metric.unit == "m")


def _jpeg(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getbuffer()).decode()}"


QUERIES = (state, catalogue, progress, frame, panorama)  # each is served under its name
