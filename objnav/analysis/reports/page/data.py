"""The episodes and their maps, as the compact JSON that the page's script reads."""

from __future__ import annotations

import math
from typing import Any, Dict, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from objnav.analysis.reports.maps.atlas import EpisodeMap, RunMaps
from objnav.analysis.reports.maps.floors import Box, Layer
from objnav.analysis.reports.scoring import GROUPINGS, ScoredEpisode, Scores
from objnav.benchmarks.tasks import Task
from objnav.core.geometry import Pose
from objnav.runs.record import EpisodeRecord

Json = Dict[str, Any]


def page_data(scores: Scores, atlas: RunMaps | None) -> Json:
    pictures, episodes = _Pictures(), []
    for result in scores.results:
        episode_map = atlas.map_of(result) if atlas else None
        drawing = _drawing(episode_map, result.final_heading, pictures) if episode_map else None
        episodes.append({**_facts(result, scores), "map": drawing})
    return {
        "metrics": [{"name": m.name, "title": m.title, "unit": m.unit} for m in scores.shown_metrics],
        "name": scores.name,
        "marks": scores.marks,
        "region": _region(scores.run.task),
        "pictures": pictures.encoded,
        "episodes": episodes,
    }


def map_data(episode_map: EpisodeMap, heading: float, task: Task) -> Json:
    """One map, with everything that is needed to draw it."""
    pictures = _Pictures()
    drawing = _drawing(episode_map, heading, pictures)
    return {**drawing, "pictures": pictures.encoded, "region": _region(task)}


def track_data(episode_map: EpisodeMap, poses: Sequence[Pose]) -> list[list[int]]:
    """Encode each pose as x and z in centimetres, the heading in degrees, and the floor's number."""
    floors = episode_map.floor_of(np.array([pose.position for pose in poses])).tolist()
    return [
        [round(100 * x), round(100 * z), round(math.degrees(heading)), floor + 1]
        for ((x, _, z), heading, _), floor in zip(poses, floors)
    ]


def filter_choices(scores: Scores) -> dict[str, tuple[str, list[str]]]:
    groups = {name: (each.title, list(each.members(scores.results))) for name, each in GROUPINGS.items()}
    return {"cause": ("Cause", [cause.value for cause in scores.causes.counts]), **groups}


def _region(task: Task) -> str:
    radius = f"within {task.success_radius:g} m in a straight line"
    return "goal region" if task.definition.has_viewpoints else radius


class _Pictures:
    """Collects the maps' layers, so that the page holds each one once, however many episodes use it."""

    def __init__(self) -> None:
        self.encoded: list[str] = []
        self._numbers: WeakKeyDictionary[Layer, int] = WeakKeyDictionary()

    def placed(self, layer: Layer) -> list[float]:
        """Return the picture's number, followed by its box."""
        if layer not in self._numbers:
            self._numbers[layer] = len(self.encoded)
            self.encoded.append(layer.base64_png)
        return [self._numbers[layer], *_box(layer.box)]


def _facts(result: ScoredEpisode, scores: Scores) -> Json:
    return {
        "id": result.record.key.episode_id,
        **{name: grouping.group_of(result) for name, grouping in GROUPINGS.items()},
        "goal": result.goal,
        "legs": _legs(result.record),
        "outcome": result.outcome.value,
        "kind": result.outcome.kind,
        "cause": result.diagnosis.cause.value if result.diagnosis else None,
        "explanation": result.diagnosis.explanation() if result.diagnosis else None,
        "error": result.record.error,
        "values": [_rounded(result.record.metrics.get(metric.name)) for metric in scores.shown_metrics],
        "start": _rounded(result.record.start_distance),
        "closest": _rounded(result.record.closest_distance),
        "steps": result.steps,
        "collisions": result.collisions,
        "flags": result.record.flags,
        "aids": result.record.aids,
    }


def _legs(record: EpisodeRecord) -> list[Json]:
    """Describe the goals, or return nothing if the goal's text is enough."""
    if len(record.legs) == 1 and record.legs[0].text is not None:
        return []
    return [
        {
            "goal": f"(image: {leg.category})" if goal.text is None and leg.category else str(goal),
            "kind": goal.kind,
            "first": leg.first_action,
            "steps": leg.steps,
            "closed": leg.closed,
            "success": bool(leg.metrics.get("success")),
            "spl": _rounded(leg.metrics.get("spl")),
        }
        for goal, leg in zip(record.goals, record.legs)
    ]


def _drawing(episode_map: EpisodeMap, heading: float, pictures: _Pictures) -> Json:
    ends = {"target": episode_map.shortest[-1:], "start": episode_map.path[:1], "end": episode_map.path[-1:]}
    floors = [
        {
            "number": floor + 1 if episode_map.plan(floor) else None,
            "layers": [
                pictures.placed(layer)
                for layer in (episode_map.plan(floor), episode_map.goal_region(floor))
                if layer
            ],
            "lines": _lines(episode_map, floor),
            "marks": {
                name: _steps(at) for name, end in ends.items() for at in episode_map.pieces(end, floor)
            },
        }
        for floor in episode_map.floors
    ]
    return {"view": _box(episode_map.view), "heading": round(math.degrees(heading)), "floors": floors}


def _lines(episode_map: EpisodeMap, floor: int) -> dict[str, list[list[int]]]:
    pieces = {}
    if len(episode_map.reference):
        pieces["reference"] = episode_map.pieces(episode_map.reference, floor)
    if len(episode_map.shortest):
        pieces["shortest"] = episode_map.shortest_pieces(floor)
    pieces["walked"] = episode_map.pieces(episode_map.path, floor)
    return {name: [_steps(piece) for piece in found] for name, found in pieces.items()}


def _steps(points: np.ndarray) -> list[int]:
    """Encode a line in centimetres, as the first point and then each move.

    An SVG path uses this form directly.
    """
    return list(np.diff((points * 100).round().astype(int), axis=0, prepend=0).ravel().tolist())


def _box(box: Box) -> list[int]:
    return [round(100 * side) for side in (box.x, box.z, box.width, box.depth)]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 7)
