"""What a diagnosis says about one episode."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

# An object is seen if it fills this share of a frame. The frames are small, so this is a little under 1%:
# then every object that fills 1% of the agent's own frame counts.
VISIBLE_SHARE = 0.008
VISIBILITY_NOTE = f"A goal is seen when one of its objects fills at least {VISIBLE_SHARE:.1%} of the frame."
APPROXIMATE_NOTE = (
    "Depth and the goal's position decided whether it was seen, because the goal is not an object in the "
    "scene's semantic files. A stop at another object is not recognised in those episodes."
)
MISTAKES_NOTE = (
    "The object is inferred from where the agent stopped and what it faced. An agent that stops for another "
    "reason may happen to face an object too."
)


class Cause(enum.Enum):
    """Why an episode ended as it did. Each value is the text that readers see."""

    SUCCESS = "success"
    NEVER_SAW = "never saw the goal"
    WRONG_FLOOR = "never reached the goal's floor"
    DID_NOT_GO = "saw the goal but did not go there"
    DID_NOT_STOP = "reached the goal but did not stop"
    OTHER_OBJECT = "stopped at another object"
    UNLISTED_OBJECT = "stopped at an unlisted object of the right kind"
    OTHER_INSTANCE = "stopped at another object of the right kind"
    OUTSIDE_REGION = "stopped near the goal but outside its region"
    LEFT_ROUTE = "left the reference path"
    ENDED_ON_ROUTE = "ended partway along the reference path"
    UNWINNABLE = "goal could not be reached"
    UNSCORED = "goal withheld"
    ERROR = "error"

    @property
    def kind(self) -> str:
        """One of "success", "unscored", "failure" and "error", as for an outcome."""
        return self.name.lower() if self in (Cause.SUCCESS, Cause.UNSCORED, Cause.ERROR) else "failure"


@dataclass(frozen=True)
class NearbyObject:
    category: str
    instance: int
    distance: float  # metres along the floor, from the agent to the object's nearest visible part


@dataclass(frozen=True)
class Diagnosis:
    """Step N is the view after N actions. With several goals, this is about the first that was not won."""

    cause: Cause
    goal_index: int = 0
    approximate: bool = False  # the goal was recognised by its position, and not by the semantic sensor
    goal_first_seen: int | None = None
    goal_visible: list[tuple[int, int]] = field(
        default_factory=list
    )  # the first and last step of each sighting
    largest_share: float | None = None  # of a frame, that one goal object filled
    nearest_sighting: float | None = None  # metres from the camera, in the frames in which the goal was seen
    stopped_at: str | None = None  # the category of the object that was taken for the goal
    objects_at_stop: list[NearbyObject] = field(default_factory=list)  # nearest first
    floor_seen: float | None = None  # the share of the floor that can be reached from the start
    left_path_at: int | None = None  # a step, in a task with a reference path
    later_goals: list[Diagnosis] = field(default_factory=list)  # the others that opened, and were not won

    @property
    def of_each_goal(self) -> list[Diagnosis]:
        return [self, *self.later_goals]

    @property
    def headline(self) -> str:
        """The cause, with the object or the step that it concerns."""
        cause = self.cause.value.capitalize()
        if self.stopped_at:
            cause += f": {self.stopped_at}"
        if self.cause is Cause.LEFT_ROUTE:
            cause += f" at step {self.left_path_at}"
        return cause

    def explanation(self) -> str:
        """The cause and its evidence, as sentences."""
        sentences = [f"{self.headline}."]
        if self.goal_first_seen is not None and self.largest_share and self.nearest_sighting is not None:
            sentences.append(
                f"The goal was first seen at step {self.goal_first_seen}. It filled up to "
                f"{self.largest_share:.0%} of the frame, and the nearest sighting was from "
                f"{self.nearest_sighting:.1f} m."
            )
        elif self.largest_share is not None and self.cause is not Cause.NEVER_SAW:
            sentences.append("The goal was never seen.")
        if self.floor_seen is not None:
            sentences.append(f"The agent saw {self.floor_seen:.0%} of the reachable floor.")
        if self.approximate:
            sentences.append("The sightings are approximate.")
        sentences += (f"Goal {each.goal_index + 1}: {each.headline}." for each in self.later_goals)
        if self.later_goals:
            sentences.insert(0, f"Goal {self.goal_index + 1}:")
        return " ".join(sentences)
