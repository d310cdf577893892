"""Replays one episode, looks at each of its steps, and diagnoses it."""

from __future__ import annotations

import dataclasses
import math
from functools import cached_property
from typing import Sequence

import numpy as np

from objnav.analysis.diagnosis.causes import Evidence, cause_in_search, cause_of_outcome, cause_on_route
from objnav.analysis.diagnosis.findings import Cause, Diagnosis
from objnav.analysis.diagnosis.floor import Floor
from objnav.analysis.diagnosis.glances import Eyes
from objnav.analysis.diagnosis.goals import GoalFinder, goal_finder
from objnav.analysis.diagnosis.routes import departure
from objnav.analysis.diagnosis.sightings import Sightings
from objnav.analysis.diagnosis.stops import StoppingPlace
from objnav.analysis.replay.replayers import EmbeddedReplayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.scoring.outcomes import Ending, ending_of, ending_of_goal, outcome_of
from objnav.benchmarks.tasks import Target, Task
from objnav.benchmarks.tasks.goals import DESCRIPTION, IMAGE
from objnav.core.errors import DataError, UnsupportedSceneError
from objnav.core.geometry import Pose
from objnav.runs.record import EpisodeRecord
from objnav.sim.reachability import OTHER_FLOOR_HEIGHT
from objnav.sim.scenes.scene import Scene
from objnav.sim.trajectory import MAX_DRIFT, Leg

_WALK = 0.2  # metres; an agent that never got this far from its start did not go to any object


class _House:
    """What the episodes of one scene share."""

    def __init__(self, scene: Scene, task: Task) -> None:
        self.scene, self.eyes = scene, Eyes(scene, task)
        self._finders: dict[tuple[Target, str, float], GoalFinder] = {}

    @cached_property
    def floor(self) -> Floor:
        assert self.scene.navmesh, "a replay has found it"
        return Floor(self.scene.navmesh)

    def finder(self, target: Target, text: str, task: Task) -> GoalFinder:
        key = target, text, task.camera_height
        if key not in self._finders:
            self._finders[key] = goal_finder(target, text, self.eyes, task.camera_height)
        return self._finders[key]


class Examiner:
    """Diagnoses a run's episodes. It keeps one scene loaded, so give it the episodes scene by scene."""

    def __init__(self, data: RunData) -> None:
        self._data, self._replayer = data, EmbeddedReplayer(data, None)
        self._house: _House | None = None

    def diagnose(self, record: EpisodeRecord) -> Diagnosis:
        task = record.task_within(self._data.run.task)
        ending, known_cause = ending_of(record, task), cause_of_outcome(outcome_of(record, task))
        if known_cause and known_cause.kind in ("error", "unscored"):
            return Diagnosis(known_cause)
        poses = self._replayed_poses(record)
        if len(record.legs) == 1 or known_cause is Cause.SUCCESS:
            return self._diagnose_goal(record, poses, ending, known_cause)
        lost = [
            self._diagnose_goal(record, poses, ending_of_goal(record, index), _cause_of_leg(leg))
            for index, leg in enumerate(record.legs)
            if index == ending.goal_index or (leg.first_action is not None and not leg.metrics.get("success"))
        ]
        return dataclasses.replace(lost[0], later_goals=lost[1:])

    def _diagnose_goal(
        self, record: EpisodeRecord, all_poses: Sequence[Pose], ending: Ending, known_cause: Cause | None
    ) -> Diagnosis:
        task, leg = record.task_within(self._data.run.task), record.legs[ending.goal_index]
        first_step = _first_step(record, leg)
        poses = all_poses[first_step : first_step + leg.steps + 1]
        house, target = self._house_of(record), self._target(record, ending.goal_index)
        text = _sought(leg)
        finder = house.finder(target, text, task)
        sightings = Sightings(finder, house.floor.reachable_from(poses[0].position), task.max_depth)
        sightings.watch(house.eyes, [pose.raised(task.camera_height) for pose in poses], task.rgb_camera)

        place, at_stop = None, []
        if ending.has_stopped and house.eyes.has_semantics:
            place = StoppingPlace(house.eyes, sightings.last_views[-1].eye)
        # Furniture is near almost any start. And without the goal's instances, any object could be the goal.
        if place and _leaves_start(poses) and not finder.is_approximate:
            at_stop = place.seen_in(sightings.last_views)
        names = [house.eyes.categories[instance] for instance in finder.instances]
        evidence = Evidence(
            ending=ending,
            radius=task.success_radius,
            saw_goal=bool(sightings.spans),
            reached_goal_floor=_reaches_floor(poses, target),
            at_stop=at_stop,
            faced=place.faced_among(at_stop) if place else None,
            goal_in_last_view=any(last == len(poses) - 1 for _, last in sightings.spans),
            goal_instances=finder.instances,
            goal_kinds=[text, *names],
            is_one_instance=leg.kind in (DESCRIPTION, IMAGE),
        )
        left_at = departure([pose.position for pose in poses], target) if target.route else None
        mistaken = None
        if known_cause:
            cause = known_cause
        elif target.route:
            cause = cause_on_route(evidence, has_left_path=left_at is not None)
        else:
            cause, mistaken = cause_in_search(evidence)
        spans = [(first_step + first, first_step + last) for first, last in sightings.spans]
        return Diagnosis(
            cause=cause,
            goal_index=ending.goal_index,
            approximate=finder.is_approximate,
            goal_first_seen=spans[0][0] if spans else None,
            goal_visible=spans,
            largest_share=round(sightings.largest_share, 4),
            nearest_sighting=round(sightings.nearest, 2) if spans else None,
            stopped_at=mistaken.category if mistaken else None,
            objects_at_stop=place.objects if place else [],
            floor_seen=sightings.floor_seen,
            left_path_at=None if left_at is None else first_step + left_at,
        )

    def goal_pixels(self, record: EpisodeRecord, goal_index: int, pose: Pose) -> np.ndarray:
        """A mask of the goal's objects in the frame that the agent gets at a pose."""
        task, house = record.task_within(self._data.run.task), self._house_of(record)
        glance = house.eyes.look(pose.raised(task.camera_height), task.rgb_camera)
        text = _sought(record.legs[goal_index])
        masks = house.finder(self._target(record, goal_index), text, task).masks(glance)
        return np.any([np.zeros(glance.depth.shape, bool), *masks], axis=0)

    def _replayed_poses(self, record: EpisodeRecord) -> list[Pose]:
        self._replayer.require_scene(record)
        poses = [moment.pose for moment in self._replayer.moments(record)]
        end = record.final_pose["position"] if record.final_pose else ()
        if len(end) != 3 or math.dist(poses[-1].position, end) > MAX_DRIFT:
            raise DataError(
                f"The replay of {record.key} does not end where its record does. Run `objnav verify`."
            )
        goals = self._data.split.find(record.key).goals
        spans = [(_first_step(record, leg), _first_step(record, leg) + leg.steps) for leg in record.legs]
        if len(spans) != len(goals) or not all(0 <= first <= last < len(poses) for first, last in spans):
            raise DataError(f"The legs of {record.key} do not fit its episode. Run `objnav verify`.")
        return poses

    def _target(self, record: EpisodeRecord, goal_index: int) -> Target:
        split = self._data.split
        return split.targets(split.find(record.key))[goal_index]

    def _house_of(self, record: EpisodeRecord) -> _House:
        scene = self._data.scene(self._data.split.find(record.key))
        assert scene, "a replay has found it"
        if self._house is None or self._house.scene is not scene:
            self._house = None  # so that two scenes are never in memory together
            try:
                self._house = _House(scene, self._data.run.task)
            except UnsupportedSceneError as error:  # whose own remedy is habitat
                raise DataError(
                    f"A diagnosis needs the embedded backend, which cannot read {scene.file}. The "
                    "formats are in docs/reference/embedded.md. Use `objnav report --table outcomes` instead."
                ) from error
        return self._house


def _sought(leg: Leg) -> str:
    """Name the kind of object to look for. A photograph or a description does not name it."""
    return leg.category or leg.text or ""


def _first_step(record: EpisodeRecord, leg: Leg) -> int:
    return len(record.actions) if leg.first_action is None else leg.first_action


def _cause_of_leg(leg: Leg) -> Cause | None:
    has_no_path = leg.first_action is not None and leg.start_distance is None
    return Cause.UNWINNABLE if has_no_path else None


def _leaves_start(poses: Sequence[Pose]) -> bool:
    return any(math.dist(poses[0].position, pose.position) > _WALK for pose in poses)


def _reaches_floor(poses: Sequence[Pose], target: Target) -> bool:
    heights = np.unique([pose.position[1] for pose in poses])
    goal_heights = np.unique(np.array(target.points)[:, 1].round(2))
    return bool((abs(heights[:, None] - goal_heights) <= OTHER_FLOOR_HEIGHT).any())
