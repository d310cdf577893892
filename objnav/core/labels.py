"""The aids, flags and labels that accompany a score, so that readers know how to interpret it."""

from __future__ import annotations

import enum
from typing import Mapping, NamedTuple, NoReturn, Sequence

from objnav.core.errors import InputError

OWN_BUILDER = "objnav"  # how a record's `navmesh_builder` begins if habitat had no hand in the navmesh


class Aid(str, enum.Enum):
    """Privileged help that the benchmark's agents do not have. A run records each aid that is used.

    Attributes:
        ORACLE: Asking for the oracle's action.
        FOLLOWER: Walking to a waypoint on the navmesh, or jumping around an obstacle.
        PANORAMA: Looking around without using a step.
        EARLY_METRICS: Reading the metrics before the episode's end.
        WORLD_POSE: Reading the true pose in the world.
        MAP: Reading the floor plan, the navmesh or the goal's position.
        SEMANTIC: Reading the semantic sensor.
    """

    ORACLE = "oracle"
    FOLLOWER = "navmesh_follower"
    PANORAMA = "panorama"
    EARLY_METRICS = "early_metrics"
    WORLD_POSE = "world_pose"
    MAP = "map"
    SEMANTIC = "semantic"


class Flag(str, enum.Enum):
    """Something unusual about an episode itself."""

    UNREACHABLE_GOAL = "unreachable_goal"
    GOAL_OUT_OF_REACH = "goal_out_of_reach"  # no walk can end within the success radius
    STARTS_ON_GOAL = "starts_on_goal"
    GOAL_ON_OTHER_FLOOR = "goal_on_other_floor"
    NO_GOAL = "no_goal"  # a test split
    GOAL_LOST = "goal_lost"  # the episode's own geodesic distance is to a goal that its file lacks
    BREAKS_REFERENCE = "breaks_reference"  # the benchmark's own code crashes on it, or gives NaN


class LabelKind(str, enum.Enum):
    """A way in which a run differs from the benchmark, or follows a paper's settings."""

    PRESET = "preset"
    PARTIAL = "partial"
    SHARD = "shard"
    SUBSET = "subset"
    CHOSEN = "chosen episodes"
    NON_STANDARD = "non-standard"
    UNPARSED_REPLIES = "unparsed replies"
    NOT_PUBLISHED = "not the published split"
    UNCHECKED = "unchecked split"
    OTHER_GROUND_TRUTH = "ground truth of other episodes"
    GOALS_MISSING = "goals missing"
    GOALS_LOST = "goals lost"
    BREAKS_REFERENCE = "undefined in the reference"
    OUT_OF_REACH = "goals out of reach"
    OFF_NAVMESH = "viewpoints off the navmesh"
    NO_STOP = "at the goal without STOP"
    REBUILT_NAVMESH = "not the shipped navmesh"
    UNFINISHED = "unfinished episodes"
    SEVERAL_SCRIPTS = "several scripts"
    RECORDED = "recorded"
    NEVER_BEGUN = "episodes never begun"
    REPEATED = "repeated episodes"
    RETRIED = "retried episodes"
    OUTSIDE_MOVES = "moves outside step"
    UNREPLAYABLE = "not replayable"
    OWN_MEASURES = "its own measures differ"
    OWN_SCORE = "its own score may differ"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise InputError(f"This objnav does not know the label {value!r:.80}. Install a newer objnav.")


_BRIEF_IN_FULL = (LabelKind.SHARD, LabelKind.PRESET)
DATA_LABEL_KINDS = (LabelKind.NOT_PUBLISHED, LabelKind.UNCHECKED, LabelKind.OTHER_GROUND_TRUTH)


class Label(NamedTuple):
    """One label of a run: its kind, and the details."""

    mark: LabelKind
    detail: str

    def __str__(self) -> str:
        return self.brief if self.mark in _BRIEF_IN_FULL else f"{self.brief}: {self.detail}"

    @property
    def brief(self) -> str:
        """The short form, which is shown beside every number."""
        return f"{self.mark.value} {self.detail}" if self.mark in _BRIEF_IN_FULL else self.mark.value

    @classmethod
    def from_json(cls, pair: Sequence[str]) -> Label:
        """Read a stored (kind, detail) pair."""
        return cls(LabelKind(pair[0]), pair[1])


def labels_of_seeds(by_seed: Mapping[int, Sequence[str]]) -> list[str]:
    """Join the labels of several seeds. One that not all of them have says which seed it describes."""
    found = []
    for seed, labels in by_seed.items():
        for label in labels:
            is_shared = all(label in others for others in by_seed.values())
            found.append(label if is_shared else f"{label} (seed {seed})")
    return list(dict.fromkeys(found))
