"""All that objnav needs to know of a task. docs/plugins.md shows how to add one."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Callable, Collection, NamedTuple, Sequence

from objnav.benchmarks.tasks.actions import Action, TaskAction
from objnav.benchmarks.tasks.corpus import Corpus
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json
from objnav.benchmarks.tasks.goals import Target
from objnav.benchmarks.tasks.leaderboards import Track
from objnav.benchmarks.tasks.metrics import COMMON, Metric, Metrics
from objnav.benchmarks.tasks.sensors import COMMON_SENSORS, METRES, Sensor
from objnav.benchmarks.tasks.settings import HABITAT_024, HabitatRelease, TaskSettings
from objnav.benchmarks.tasks.state import Progress
from objnav.core.geometry import Vec3


class NodesetSpec(NamedTuple):
    """How a server offers the task. Tasks that share a nodeset share a server, and must share sensors."""

    name: str  # such as env_pointnav
    title: str
    goal_port: str = "goal"  # the output of `reset` that has the goal's text
    goal_description: str = "What to find"
    goal_radius: float = 0.36  # the default of `step_pose`
    text_scores: bool = False
    resizable: bool = False  # `reset` can change the resolutions and the step budget


class TaskDefinition(ABC):
    """A task: its settings, its episode format, its rules and its metrics.

    The methods that read an entry may raise KeyError, TypeError or ValueError. objnav then reports a fault
    in that episode of that file.
    """

    title: str
    default_settings: TaskSettings  # the benchmark's, under the name that --task takes
    nodes: NodesetSpec
    corpora: tuple[Corpus, ...] = ()  # that a plug-in brings

    # What the agent can do
    actions: tuple[TaskAction, ...] = tuple(Action)
    closing_action: TaskAction = Action.STOP  # declares that the agent is at the current goal
    has_free_turns = False  # it may turn by any angle before a FORWARD, without using a step
    has_free_moves = False  # it may also give a FORWARD any length

    # What the agent senses, and what is measured
    sensors: tuple[Sensor, ...] = COMMON_SENSORS
    depth_units = METRES  # unless an agent asks for others
    metrics: tuple[Metric, ...] = COMMON  # add to these, and remove none
    packages: tuple[str, ...] = ()  # that its metrics import

    # Its targets
    has_viewpoints = False  # a target's points are places to stand, so scores are also given with them moved
    has_ground_truth = False  # a `_gt` file beside the episodes gives `Target.ground_truth`
    goal_region = "the goal"  # what the agent must stop near, in words
    oracle_radius = math.inf  # the oracle stops within this, or within the success radius if that is less

    # Its files
    also_reads: tuple[str, ...] = ()  # the tasks whose files have the same format
    has_unique_ids = False  # an id that repeats in a scene is refused, and not renamed
    leaderboards: tuple[tuple[str, Callable[[Sequence[Track]], str]], ...] = ()  # the formats of `export`
    leaderboard_notice: str | None = None  # said of a test split, and with each export for a leaderboard

    # How it runs on habitat
    habitats: tuple[HabitatRelease, ...] = (HABITAT_024,)  # the first is the benchmark's
    uses_habitat_lab = True  # which passes the scene dataset config to the simulator
    uses_lab_measures = False  # success, SPL and soft SPL are those of habitat-lab's ObjectNav measures
    habitat_sensors: tuple[str, ...] = ("gps", "compass")  # a recorded config with others is labelled

    @property
    def name(self) -> str:
        return self.default_settings.name

    # Reading episodes

    @abstractmethod
    def recognises(self, entry: Json) -> bool:
        """Whether an entry has fields that only this task's episodes have."""

    @abstractmethod
    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        """Read the goals. It is called for every entry as a split opens, so leave bulky parts for later."""

    @abstractmethod
    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        """Read one target for each goal. It is called when the episode is played."""

    def targets_key(self, entry: Json, document: Json) -> str | None:
        """Episodes of one file that have the same key share their targets."""
        return None

    def explain_guess(self, file: Path, recognised: Collection[str]) -> str | None:
        """What to say when nobody named the task. Raises `InputError` if the guess is too unsure."""
        return None

    # Rules. `progress` already counts the action's step, and the action's goal is still open.

    def closes_goal(self, action: int, progress: Progress) -> bool:
        """Whether the current goal is judged now. The next one then opens, even after a failure."""
        return action == self.closing_action

    def ends_episode(self, action: int, progress: Progress) -> bool:
        """Whether the episode ends early. It always ends when its last goal closes, and at the budget."""
        return action == Action.STOP and self.closing_action != Action.STOP

    def advance(self, progress: Progress, action: int) -> Progress:
        """Apply the two rules above to one action."""
        settings, goal_count, goals_closed, steps, goal_steps, _ = progress
        progress = Progress(settings, goal_count, goals_closed, steps + 1, goal_steps + 1)
        if self.ends_episode(action, progress):
            progress = progress._replace(terminated=True)
        if self.closes_goal(action, progress):
            terminated = progress.terminated or goals_closed + 1 == goal_count
            progress = progress._replace(goals_closed=goals_closed + 1, goal_steps=0, terminated=terminated)
        return progress

    # Verification

    def honest_variants(
        self, settings: TaskSettings, targets: Sequence[Target], path: Sequence[Vec3], own: Metrics
    ) -> list[Metrics]:
        """What another machine may measure for the walk that measures `own` here."""
        return []
