"""VLN-CE: follow a route that is given in words. R2R-CE and RxR-CE share a format, but not a body."""

from __future__ import annotations

import dataclasses
from functools import partial
from pathlib import Path
from typing import Any, Collection, Sequence

from objnav.errors import InputError
from objnav.geometry import Vec3
from objnav.tasks.definition import Definition, Nodes, register
from objnav.tasks.goals import Brief, Goal, Json, points, stored_id, text
from objnav.tasks.leaderboards import CLOSED_NOTICE, r2r_submission, rxr_submission
from objnav.tasks.metrics import COMMON, LOWER, Metric, Metrics, Walk
from objnav.tasks.objectnav import OBJECTNAV
from objnav.tasks.sensors import CAMERA, NORMALIZED, ODOMETRY, SEMANTICS, Sensor, Situation, depth_in
from objnav.tasks.settings import HABITAT_017, HABITAT_024, Task
from objnav.tasks.warping import ndtw, ndtw_of_each_build

R2R = Task(
    name="r2r",
    forward_step=0.25,
    turn_angle=15,
    tilt_angle=0,
    body_height=1.5,
    body_radius=0.1,
    camera_height=1.25,
    rgb_width=224,
    rgb_height=224,
    depth_width=256,
    depth_height=256,
    hfov=90,
    min_depth=0.0,
    max_depth=10.0,
    sliding=True,
    max_steps=500,
    success_radius=3.0,
)
RXR = dataclasses.replace(OBJECTNAV, name="rxr", success_radius=3.0)


def _ndtw(walk: Walk) -> float | None:
    truth = walk.goal.ground_truth
    return ndtw(tuple(walk.path), truth, walk.task.success_radius) if truth else None


def _sdtw(walk: Walk) -> float | None:
    return (found := _ndtw(walk)) and found * walk.success


def _was_near(walk: Walk) -> bool:
    return walk.closest_distance < walk.task.success_radius


def _raw_obs(now: Situation) -> dict[str, Any]:
    return {"rgb": now.frame.rgb, "depth": depth_in(NORMALIZED, now.frame.depth, now.task)[..., None]}


_effort = partial(Metric, better=LOWER, needs_goal=False)
_METRICS = (
    Metric("ndtw", "nDTW", "%", _ndtw, uses_radius=True),
    Metric("sdtw", "SDTW", "%", _sdtw, needs_success=True, uses_radius=True),
    Metric("oracle_success", "Oracle success", "%", _was_near, tolerance=0, uses_radius=True),
    _effort("path_length", "Path length", "m", lambda walk: walk.length),
    _effort("steps_taken", "Steps", "", lambda walk: len(walk.actions), tolerance=0),
)
_SENSORS = (
    Sensor("raw_obs", "Habitat's stock rgb, and its normalised (H, W, 1) depth", _raw_obs, renders=True),
    Sensor("instruction_text", "The route to follow", lambda now: now.instruction, wire_type="TEXT"),
)


class VlnCe(Definition):
    nodes = Nodes("env_habitat", "VLN-CE", "instruction", goal_radius=0.5, text_scores=True, resizable=True)
    habitats = (HABITAT_017, HABITAT_024)
    has_lab = False
    has_free_turns = has_ground_truth = is_in_first_release = True
    leaderboard_notice = CLOSED_NOTICE
    metrics = (*COMMON, *_METRICS)
    packages = ("fastdtw",)
    sensors = (*CAMERA, *_SENSORS, *ODOMETRY, *SEMANTICS)
    depth_units = NORMALIZED  # as its trained policies and waypoint predictors expect
    oracle_radius = 0.4  # success allows 3 m, but nDTW wants the whole route
    also_reads = ("r2r", "rxr")
    has_languages: bool

    def recognises(self, entry: Json) -> bool:
        is_route = "instruction" in entry and "rigid_objs" not in entry
        return is_route and bool(entry["instruction"].get("language")) == self.has_languages

    def brief(self, entry: Json, document: Json) -> Brief:
        told = entry["instruction"]
        return Brief(
            stored_id(entry),  # which keys the ground truth
            instruction_id=None if told.get("instruction_id") is None else stored_id(told, "instruction_id"),
            instruction=text(told, "instruction_text"),
            instruction_tokens=tuple(told.get("instruction_tokens") or ()),
            language=None if told.get("language") is None else text(told, "language"),
            has_goal=bool(entry.get("goals")),
        )

    def goal(self, entry: Json, document: Json) -> Goal:
        destinations = [goal["position"] for goal in entry.get("goals") or []]
        return Goal(points(destinations), route=points(entry.get("reference_path") or []))

    def explain_guess(self, file: Path, recognised: Collection[str]) -> str:
        name, language = file.name.lower(), "a language" if self.has_languages else "no language"
        other, signs = ("R2R", ["r2r"]) if self.has_languages else ("RxR", ["rxr", "_guide", "_follower"])
        if len(recognised) > 1:
            doubt = "only some of its instructions have a language"
        elif any(sign in name for sign in signs):
            doubt = f"it is named like {other}'s files, but its instructions have {language}"
        else:
            task = self.standard.name
            return f"{file} is taken to be {task}, as its instructions have {language}. --task decides."
        raise InputError(
            f"{file} may be R2R-CE or RxR-CE, which have different bodies and turns: {doubt}. "
            "Pass --task r2r or --task rxr."
        )

    def honest_variants(self, task: Task, goal: Goal, path: Sequence[Vec3], own: Metrics) -> list[Metrics]:
        builds = ndtw_of_each_build(path, goal.ground_truth, task.success_radius) if goal.ground_truth else []
        return [{**own, "ndtw": value, "sdtw": value * (own["success"] or 0)} for value in builds]


@register
class R2rCe(VlnCe):
    title, standard, has_languages = "R2R-CE", R2R, False
    leaderboards = (("r2r", r2r_submission),)


@register
class RxrCe(VlnCe):
    title, standard, has_languages = "RxR-CE", RXR, True
    leaderboards = (("rxr", rxr_submission),)
