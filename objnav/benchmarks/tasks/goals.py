"""An episode is a sequence of goals. A `Goal` is what the agent is told; its `Target` is what is scored."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Mapping, Sequence, TypedDict

from objnav.core.cameras import CameraView
from objnav.core.geometry import Vec3

if TYPE_CHECKING:
    import numpy as np

# The kinds of goal. A plug-in may use others.
CATEGORY, INSTRUCTION, DESCRIPTION, IMAGE = "category", "instruction", "description", "image"


@dataclass(frozen=True)
class Goal:
    """What the agent must reach next.

    Attributes:
        kind: "category", "instruction", "description", "image", or a plug-in's own kind.
        text: The category, the instruction or the description. None for a goal without words.
        image: The photograph of an image goal, as uint8 of shape (height, width, 3). Otherwise None.
        index: The goal's position among the goals of its episode, from 0.
        category_id: The id that the episode file gives a category.
        tokens: An instruction's tokens, from the episode file.
        hfov: The photograph's horizontal field of view, in degrees. None for a goal without a photograph.
    """

    kind: str
    text: str | None = None
    image: np.ndarray | None = field(default=None, compare=False, repr=False)
    index: int = 0
    category_id: int | None = None
    tokens: Sequence[Any] = field(default=(), repr=False)
    hfov: float | None = None

    def __str__(self) -> str:
        return f"({self.kind})" if self.text is None else self.text

    def as_sentence(self) -> str:
        """Describe the goal for a person or a language model.

        Returns:
            A sentence such as "Find: chair".
        """
        if self.kind == INSTRUCTION:
            return f"Follow this route: {self.text}"
        if self.kind == IMAGE:
            return "Find what the photograph shows."
        return f"Find: {self}"

    def as_habitat_observations(self) -> dict[str, Any]:
        """Convert the goal for an agent in habitat's style.

        Returns:
            The values that habitat's own goal sensors give, by sensor name.
        """
        import numpy as np

        if self.kind == INSTRUCTION:
            return {"instruction": {"text": self.text, "tokens": list(self.tokens)}}
        if self.kind == CATEGORY:
            return {"objectgoal": np.array([self.category_id], np.int64)}
        if self.kind == IMAGE:
            hfov = np.array([self.hfov], np.float32)
            return {"instance_imagegoal": self.image, "instance_imagegoal_hfov": hfov}
        return {}


@dataclass(frozen=True)
class GoalObject:
    """An object that counts as the goal. `objnav diagnose` looks for it, and no score depends on it.

    Attributes:
        centre: The middle of the object.
        name: Its category in the scene's semantics, such as "armchair" for the goal "chair".
        instance: Its id in the scene's semantics, if the episode file gives one.
    """

    centre: Vec3
    name: str = ""
    instance: int | None = None


@dataclass(frozen=True)
class Target:
    """Where a goal is. An agent never sees this.

    Attributes:
        points: The distance to the goal is measured to the nearest of these. Empty in a test split.
        route: A path for the oracle to follow, and for maps to show.
        ground_truth: The path that nDTW compares with.
        objects: For each viewpoint in `points`, the number of the object that it belongs to.
        photo: The camera that renders an image goal.
        goal_objects: The objects that `objects` numbers. Empty if the goal is a place.
        category: The kind of object, for reports, where the goal does not name it.
    """

    points: tuple[Vec3, ...]
    route: tuple[Vec3, ...] = ()
    ground_truth: tuple[Vec3, ...] = ()
    objects: tuple[int, ...] = ()
    photo: CameraView | None = None
    goal_objects: tuple[GoalObject, ...] = ()
    category: str = ""


def repeated_targets(targets: Sequence[Target]) -> list[bool]:
    """For each target, whether an agent that won the previous target wins this one by standing still."""
    pairs = zip(targets, targets[1:])
    return [False, *(bool(before.points) and set(before.points) <= set(now.points) for before, now in pairs)]


def describe_goals(goals: Sequence[Goal]) -> str:
    """Describe a sequence of goals in one line."""
    return " → ".join(map(str, goals))


def only_goal(goals: Sequence[Goal], kind: str) -> Goal | None:
    """Return the goal, if there is exactly one and it is of this kind."""
    return goals[0] if len(goals) == 1 and goals[0].kind == kind else None


def only_text(goals: Sequence[Goal], kind: str) -> str | None:
    """Return the goal's text, if there is exactly one goal and it is of this kind."""
    goal = only_goal(goals, kind)
    return goal.text if goal else None


# The rest is how goals appear in JSON. A single category or instruction has a key of its own there.


class SingleGoalFields(TypedDict):
    """The goal in a record."""

    object_category: str | None
    instruction: str | None


class StatusFields(SingleGoalFields):
    """The goal in a server's status."""

    instruction_tokens: Sequence[Any]


class ListedGoal(TypedDict):
    """One of several goals in a listing."""

    kind: str
    text: str | None


class ListingFields(TypedDict, total=False):
    """The goals in a listing of episodes."""

    object_category: str
    category_id: int
    instruction: str
    goals: list[ListedGoal]  # where the other keys cannot hold them


def single_goal_fields(goals: Sequence[Goal]) -> SingleGoalFields:
    """Convert goals for a record."""
    return {"object_category": only_text(goals, CATEGORY), "instruction": only_text(goals, INSTRUCTION)}


def status_fields(goals: Sequence[Goal]) -> StatusFields:
    """Convert goals for a server's status."""
    route = only_goal(goals, INSTRUCTION)
    return {**single_goal_fields(goals), "instruction_tokens": route.tokens if route else ()}


def listing_fields(goals: Sequence[Goal]) -> ListingFields:
    """Convert goals for a listing of episodes."""
    category, instruction = only_goal(goals, CATEGORY), only_text(goals, INSTRUCTION)
    if category and category.text is not None:
        fields: ListingFields = {"object_category": category.text}
        if category.category_id is not None:
            fields["category_id"] = category.category_id
        return fields
    if instruction is not None:
        return {"instruction": instruction}
    return {"goals": [{"kind": goal.kind, "text": goal.text} for goal in goals]}


def goals_in(fields: Mapping[str, Any]) -> tuple[Goal, ...]:
    """Read the goals from the result of `listing_fields` or `single_goal_fields`."""
    if fields.get("object_category") is not None:
        return (Goal(CATEGORY, fields["object_category"], category_id=fields.get("category_id")),)
    if fields.get("instruction") is not None:
        return (Goal(INSTRUCTION, fields["instruction"]),)
    return tuple(Goal(goal["kind"], goal["text"], index=i) for i, goal in enumerate(fields.get("goals", ())))


def digest_fields(goals: Sequence[Goal]) -> list[Any]:
    """Convert goals for a split's digest. Published digests depend on this form, so never change it."""
    category, instruction = only_goal(goals, CATEGORY), only_text(goals, INSTRUCTION)
    if category:
        return [category.text, category.category_id, None]
    if instruction is not None:
        return [None, None, instruction]
    return [[goal.kind, goal.text, goal.category_id] for goal in goals]
