"""Chooses the cause of a failure from the evidence."""

from __future__ import annotations

from dataclasses import dataclass

from objnav.analysis.diagnosis.findings import Cause, NearbyObject
from objnav.analysis.diagnosis.kinds import is_of_kind
from objnav.analysis.reports.scoring.outcomes import NEAR_MISS, Ending, Outcome

_CAUSES_OF_OUTCOMES = {
    Outcome.SUCCESS: Cause.SUCCESS,
    Outcome.UNSCORED: Cause.UNSCORED,
    Outcome.UNREACHABLE: Cause.UNWINNABLE,
    Outcome.OUT_OF_REACH: Cause.UNWINNABLE,
}


@dataclass(frozen=True)
class Evidence:
    ending: Ending
    radius: float  # of success
    saw_goal: bool
    reached_goal_floor: bool
    at_stop: list[NearbyObject]  # that the agent saw in its last views, nearest first
    faced: NearbyObject | None  # one of those
    goal_in_last_view: bool
    goal_instances: frozenset[int]  # empty unless the semantic sensor recognises the goal
    goal_kinds: list[str]
    is_one_instance: bool  # the goal is one object, and not any of its kind

    @property
    def stopped_nearby(self) -> bool:
        distance = self.ending.distance
        return self.ending.has_stopped and distance is not None and distance < self.radius + NEAR_MISS

    @property
    def entered_region(self) -> bool:
        return self.ending.closest is not None and self.ending.closest < self.radius


def cause_of_outcome(outcome: Outcome) -> Cause | None:
    """The cause, unless it depends on what the agent saw or where it went."""
    return Cause.ERROR if outcome.kind == "error" else _CAUSES_OF_OUTCOMES.get(outcome)


def cause_in_search(evidence: Evidence) -> tuple[Cause, NearbyObject | None]:
    """Return the cause, and the object that the agent took for its goal."""
    right_kind = [each for each in evidence.at_stop if is_of_kind(each.category, evidence.goal_kinds)]
    unlisted = [each for each in right_kind if each.instance not in evidence.goal_instances]
    wrong_one = Cause.OTHER_INSTANCE if evidence.is_one_instance else Cause.UNLISTED_OBJECT
    if evidence.faced in unlisted:
        return wrong_one, evidence.faced
    if any(each.instance in evidence.goal_instances for each in right_kind):
        return Cause.OUTSIDE_REGION, None
    if unlisted:
        return wrong_one, unlisted[0]
    if evidence.stopped_nearby and (evidence.goal_in_last_view or not evidence.faced):
        return Cause.OUTSIDE_REGION, None
    if evidence.faced:
        return Cause.OTHER_OBJECT, evidence.faced
    if evidence.saw_goal:
        return Cause.DID_NOT_STOP if evidence.entered_region else Cause.DID_NOT_GO, None
    return Cause.NEVER_SAW if evidence.reached_goal_floor else Cause.WRONG_FLOOR, None


def cause_on_route(evidence: Evidence, has_left_path: bool) -> Cause:
    if evidence.entered_region:
        return Cause.DID_NOT_STOP
    if has_left_path:
        return Cause.LEFT_ROUTE
    return Cause.OUTSIDE_REGION if evidence.stopped_nearby else Cause.ENDED_ON_ROUTE
