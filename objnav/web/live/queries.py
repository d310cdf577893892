"""Reads what the page shows from the server, and converts it for a browser.

Nothing here changes the episode.
"""

from __future__ import annotations

import threading
from typing import Any

from PIL import Image

from objnav.analysis.reports.maps.atlas import EpisodeMap
from objnav.analysis.reports.maps.floors import Floors
from objnav.analysis.reports.maps.house import House, as_array
from objnav.analysis.reports.page.data import map_data
from objnav.benchmarks.tasks import Metric, Target
from objnav.benchmarks.tasks.goals import describe_goals, goals_in
from objnav.benchmarks.tasks.metrics import scores_first
from objnav.core.geometry import pose_from_json, vec3
from objnav.core.labels import Flag, Label
from objnav.serving.client import Client
from objnav.serving.client.client import task_in
from objnav.web.pictures import frame_urls, jpeg_url

_PANORAMA_VIEWS = 8
_THUMBNAIL = (320, 320)


def state(client: Client) -> dict[str, Any]:
    client.request("GET", "/ready")  # answers at once, where the other routes would wait for a start
    return {"holder": client.request("GET", "/lease")["holder"], "episode": client.status()}


def catalogue(client: Client) -> dict[str, Any]:
    return {
        "datasets": client.request("GET", "/env-panel/options/dataset"),
        "splits": client.request("GET", "/env-panel/options/split"),
        "episodes": [
            {"index": each["index"], "scene": each["scene"], "goal": describe_goals(goals_in(each))}
            for each in client.episodes()
        ],
    }


def progress(client: Client) -> dict[str, Any]:
    record, served = client.record(), client.provenance()
    task = task_in(served)
    caveats = [str(Label.from_json(pair)) for pair in served["caveats"]]
    if served["deviations"]:
        caveats.append(f"non-standard {', '.join(served['deviations'])}")
    if Flag.GOAL_OUT_OF_REACH in record["flags"]:
        caveats.append("no walk can end within the success radius of this goal")
    return {
        **record,
        "task": served["task"],
        "caveats": caveats,
        "metric_rows": [
            (metric.title, _written(metric, record["metrics"][metric.name]))
            for metric in scores_first(task.definition.metrics)
            if metric.name in record["metrics"]
        ],
        "action_names": {action.value: action.name for action in task.actions},
    }


def frame(client: Client) -> dict[str, str]:
    client.depth_units = "normalized"
    seen = client.observe()
    return frame_urls(seen.rgb, seen.depth)


def photo(client: Client) -> str | None:
    """Return the current goal's photograph, if it has one."""
    image = client.goal().image
    return None if image is None else jpeg_url(Image.fromarray(image))


def panorama(client: Client) -> list[dict[str, Any]]:
    """Return the panorama's views, ordered from left to right around the agent."""
    views = []
    for view in client.panorama(_PANORAMA_VIEWS):
        image = Image.fromarray(view.rgb)
        image.thumbnail(_THUMBNAIL)
        left = view.heading_deg if view.heading_deg <= 180 else view.heading_deg - 360
        views.append({"degrees_left": left, "rgb": jpeg_url(image)})
    return sorted(views, key=lambda view: view["degrees_left"], reverse=True)


class LiveMap:
    """The report's map, for the episode in progress. The scene is drawn once for each goal."""

    def __init__(self) -> None:
        self._drawn_for: tuple[str, int] | None = None
        self._lock = threading.Lock()

    def __call__(self, client: Client) -> dict[str, Any] | None:
        """Return the map, or None if the server loaded another episode while this one was being read."""
        with self._lock:
            record = client.record()
            opened_goals = sum(leg["first_action"] is not None for leg in record["legs"])
            if (record["placement"], opened_goals) != self._drawn_for:
                self._drawn_for = None
                self._read_scene(client)
                if client.status()["placement"] != record["placement"]:
                    return None
                self._drawn_for = (record["placement"], opened_goals)
            episode_map = EpisodeMap(as_array(record["path"]), self._house, self._goal, [self._shortest])
            return map_data(episode_map, pose_from_json(record["final_pose"]).heading, self._task)

    def _read_scene(self, client: Client) -> None:
        self._task, arrays = client.task(), client.request("GET", "/episode/map")
        triangles, self._shortest = arrays["triangles"], arrays["shortest_path"]
        floors = Floors(triangles, arrays["islands"])
        points, route = (tuple(map(vec3, arrays[name])) for name in ("goal_points", "reference_path"))
        self._house, self._goal = House(floors, self._task.success_radius), Target(points, route=route)


def _written(metric: Metric, value: float | None) -> str:
    digits = 0 if metric.tolerance == 0 else 3 if metric.is_share else 2
    if value is None:
        return "none"
    return f"{value:.{digits}f} m" if metric.unit == "m" else f"{value:.{digits}f}"


QUERIES = (state, catalogue, progress, frame, photo, panorama)  # each is served under its name
