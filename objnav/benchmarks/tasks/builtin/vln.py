"""VLN-CE: follow a route that is given in words. R2R-CE and RxR-CE share a format, but not a body."""

from __future__ import annotations

import dataclasses
from functools import partial
from pathlib import Path
from typing import Any, Collection, Sequence

from objnav.benchmarks.tasks.builtin.objectnav import OBJECTNAV
from objnav.benchmarks.tasks.builtin.warping import ndtw, ndtw_of_each_build
from objnav.benchmarks.tasks.definition import NodesetSpec, TaskDefinition
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json, read_id, read_points, read_text
from objnav.benchmarks.tasks.goals import INSTRUCTION, Goal, Target
from objnav.benchmarks.tasks.leaderboards import CLOSED_NOTICE, r2r_submission, rxr_submission
from objnav.benchmarks.tasks.metrics import COMMON, LOWER, Metric, Metrics
from objnav.benchmarks.tasks.sensors import (
    CAMERA,
    NORMALIZED,
    ODOMETRY,
    SEMANTICS,
    Sensor,
    SensorInput,
    depth_in,
)
from objnav.benchmarks.tasks.settings import HABITAT_017, HABITAT_024, TaskSettings
from objnav.benchmarks.tasks.state import EpisodeState
from objnav.core.errors import InputError
from objnav.core.geometry import Vec3

R2R = TaskSettings(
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


def _ndtw(state: EpisodeState) -> float | None:
    truth = state.leg.target.ground_truth
    return ndtw(tuple(state.positions), truth, state.settings.success_radius) if truth else None


def _sdtw(state: EpisodeState) -> float | None:
    score = _ndtw(state)
    if score is None:
        return None
    return score if state.success else 0.0


def _was_near(state: EpisodeState) -> bool:
    return state.leg.closest_distance < state.settings.success_radius


def _raw_obs(now: SensorInput) -> dict[str, Any]:
    return {"rgb": now.frame.rgb, "depth": depth_in(NORMALIZED, now.frame.depth, now.settings)[..., None]}


_effort = partial(Metric, better=LOWER, needs_goal=False)
_METRICS = (
    Metric(
        "ndtw",
        "nDTW",
        "%",
        _ndtw,
        uses_radius=True,
        definition="Similarity to the ground-truth path: `exp(−DTW / (radius × ground-truth points))`",
    ),
    Metric("sdtw", "SDTW", "%", _sdtw, needs_success=True, uses_radius=True, definition="`success × ndtw`"),
    Metric(
        "oracle_success",
        "Oracle success",
        "%",
        _was_near,
        tolerance=0,
        uses_radius=True,
        definition="1 if `d` was ever under the success radius, and otherwise 0",
    ),
    _effort("path_length", "Path length", "m", lambda state: state.length, definition="`walked`"),
    _effort(
        "steps_taken",
        "Steps",
        "",
        lambda state: len(state.actions),
        tolerance=0,
        definition="The number of primitive actions",
    ),
)
_SENSORS = (
    Sensor("raw_obs", "Habitat's stock rgb, and its normalised (H, W, 1) depth", _raw_obs, renders=True),
    Sensor("instruction_text", "The route to follow", lambda now: now.goal.text, wire_type="TEXT"),
)


class VlnCe(TaskDefinition):
    nodes = NodesetSpec(
        "env_habitat",
        "VLN-CE",
        "instruction",
        "The route to follow",
        goal_radius=0.5,
        text_scores=True,
        resizable=True,
    )
    habitats = (HABITAT_017, HABITAT_024)
    uses_habitat_lab = False
    habitat_sensors = ("instruction", "rxr_instruction", "gps", "compass")
    has_free_turns = True
    has_ground_truth = True
    has_unique_ids = True  # since the ground truth is keyed by them
    goal_region = "its end"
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

    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        told = entry["instruction"]
        tokens = tuple(told.get("instruction_tokens") or ())
        return EpisodeInfo(
            episode_id=read_id(entry),  # which keys the ground truth
            goals=[Goal(INSTRUCTION, read_text(told, "instruction_text"), tokens=tokens)],
            export_id=None if told.get("instruction_id") is None else read_id(told, "instruction_id"),
            language=None if told.get("language") is None else read_text(told, "language"),
            has_goal=bool(entry.get("goals")),
        )

    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        destinations = [goal["position"] for goal in entry.get("goals") or []]
        return [Target(read_points(destinations), route=read_points(entry.get("reference_path") or []))]

    def explain_guess(self, file: Path, recognised: Collection[str]) -> str:
        name, language = file.name.lower(), "a language" if self.has_languages else "no language"
        other, signs = ("R2R", ["r2r"]) if self.has_languages else ("RxR", ["rxr", "_guide", "_follower"])
        if len(recognised) > 1:
            doubt = "only some of its instructions have a language"
        elif any(sign in name for sign in signs):
            doubt = f"it is named like {other}'s files, but its instructions have {language}"
        else:
            task = self.name
            return (
                f"{file} is taken to be {task}, as its instructions have {language}. To choose the task, "
                "give --task."
            )
        raise InputError(
            f"{file} may be R2R-CE or RxR-CE, which have different bodies and turns: {doubt}. "
            "Pass --task r2r or --task rxr."
        )

    def honest_variants(
        self, settings: TaskSettings, targets: Sequence[Target], path: Sequence[Vec3], own: Metrics
    ) -> list[Metrics]:
        truth = targets[0].ground_truth
        builds = ndtw_of_each_build(path, truth, settings.success_radius) if truth else []
        return [{**own, "ndtw": value, "sdtw": value * (own["success"] or 0)} for value in builds]


class R2rCe(VlnCe):
    title = "R2R-CE"
    default_settings = R2R
    has_languages = False
    leaderboards = (("r2r", r2r_submission),)


class RxrCe(VlnCe):
    title = "RxR-CE"
    default_settings = RXR
    has_languages = True
    leaderboards = (("rxr", rxr_submission),)
