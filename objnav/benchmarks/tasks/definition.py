"""The definition of a task. docs/guides/plugins.md shows how to add one."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Callable, Collection, NamedTuple, Sequence

from objnav.benchmarks.tasks.actions import Action, TaskAction
from objnav.benchmarks.tasks.corpus import Corpus
from objnav.benchmarks.tasks.entries import EpisodeInfo, Json
from objnav.benchmarks.tasks.goals import Goal, Target
from objnav.benchmarks.tasks.leaderboards import Track
from objnav.benchmarks.tasks.metrics import COMMON, SPL, SUCCESS, Metric, Metrics
from objnav.benchmarks.tasks.sensors import COMMON_SENSORS, METRES, Sensor
from objnav.benchmarks.tasks.settings import HABITAT_024, HabitatRelease, TaskSettings
from objnav.benchmarks.tasks.state import EpisodeState, Progress
from objnav.core.geometry import Vec3


class NodesetSpec(NamedTuple):
    """How a server offers the task. Tasks that share a nodeset share a server, and must share sensors.

    Attributes:
        name: The nodeset's name, such as "env_pointnav".
        title: Its name for people.
        goal_port: The output of the `reset` node that has the goal's text.
        goal_description: The description of that output.
        goal_radius: The default radius of `step_pose`, in metres.
        text_scores: Whether the `evaluate` node gives success and SPL as text.
        resizable: Whether the `reset` node can change the resolutions and the step budget.
    """

    name: str
    title: str
    goal_port: str = "goal"
    goal_description: str = "What to find"
    goal_radius: float = 0.36
    text_scores: bool = False
    resizable: bool = False


class TaskDefinition(ABC):
    """The base class of tasks. A subclass gives the settings, episode format, rules and metrics.

    The methods that read an entry may raise KeyError, TypeError or ValueError. objnav then reports a fault in
    that episode of that file.

    Attributes:
        title: The task's name in reports.
        default_settings: The benchmark's settings. Their `name` is the name that `--task` takes.
        nodes: How a server offers the task.
        corpora: The corpora that a plug-in adds. `objnav-stage` does not download them.
        actions: The actions. Number your own from 6, in an `IntEnum`. Each uses a step and does not move.
        closing_action: The action that closes the current goal. If it is not STOP, STOP ends the episode at
            once.
        has_free_turns: Whether the agent may turn by any angle before a FORWARD, without using a step.
        sensors: `COMMON_SENSORS`, and any of your own.
        depth_units: The default units of depth.
        metrics: `COMMON_METRICS`, and any of your own.
        headline: The two metrics that tables put first. They take the place of success and SPL there.
        packages: The packages that the metrics import.
        has_viewpoints: Whether targets are viewpoints. Scores are then also given with those on the navmesh.
        has_ground_truth: Whether a `_gt` file beside the episodes gives `Target.ground_truth`.
        goal_region: What the agent must stop near, in words.
        oracle_radius: The oracle stops within this distance, or within the success radius if that is less.
        also_reads: The tasks whose episode files have the same format.
        has_unique_ids: Whether an id that repeats in a scene is refused, instead of renamed.
        leaderboards: The formats of `objnav export`, each as a name and a function that writes it.
        leaderboard_notice: A notice that is shown for a test split, and with each export for a leaderboard.
        habitats: The releases of habitat-sim that the task runs on. The first is the benchmark's.
        uses_habitat_lab: Whether it runs in habitat-lab's `Env`, which reads scene dataset configs.
        uses_lab_measures: Whether success, SPL and soft SPL come from habitat-lab's ObjectNav measures.
        measures_tiny_moves: Whether the distance is measured again after under 0.1 mm. Habitat's is not.
        habitat_sensors: The benchmark's sensors in habitat. A recorded config with others is labelled.
    """

    title: str
    default_settings: TaskSettings
    nodes: NodesetSpec
    corpora: tuple[Corpus, ...] = ()

    # What the agent can do
    actions: tuple[TaskAction, ...] = tuple(Action)
    closing_action: TaskAction = Action.STOP
    has_free_turns = False

    # What the agent senses, and what is measured
    sensors: tuple[Sensor, ...] = COMMON_SENSORS
    depth_units = METRES
    metrics: tuple[Metric, ...] = COMMON
    headline: tuple[Metric, Metric] = (SUCCESS, SPL)
    packages: tuple[str, ...] = ()

    # Its targets
    has_viewpoints = False
    has_ground_truth = False
    goal_region = "the goal"
    oracle_radius = math.inf

    # Its files
    also_reads: tuple[str, ...] = ()
    has_unique_ids = False
    leaderboards: tuple[tuple[str, Callable[[Sequence[Track]], str]], ...] = ()
    leaderboard_notice: str | None = None

    # How it runs on habitat
    habitats: tuple[HabitatRelease, ...] = (HABITAT_024,)
    uses_habitat_lab = True
    uses_lab_measures = False
    measures_tiny_moves = False
    habitat_sensors: tuple[str, ...] = ("gps", "compass")

    @property
    def name(self) -> str:
        """The name that `--task` takes."""
        return self.default_settings.name

    @property
    def own_actions(self) -> list[TaskAction]:
        """The actions that are not among habitat's six."""
        return [action for action in self.actions if not isinstance(action, Action)]

    # Reading episodes

    @abstractmethod
    def recognises(self, entry: Json) -> bool:
        """Decide whether an entry of an episode file belongs to this task.

        Args:
            entry: One episode from the file.

        Returns:
            True if it has fields that only this task's episodes have.
        """

    @abstractmethod
    def read_episode(self, entry: Json, document: Json) -> EpisodeInfo:
        """Read an episode's goals.

        This is called for every entry when a split is opened, so leave large parts to `read_targets`.

        Args:
            entry: One episode from the file.
            document: The whole file.

        Returns:
            The goals, and the episode's id.
        """

    @abstractmethod
    def read_targets(self, entry: Json, document: Json) -> Sequence[Target]:
        """Read where the goals are. This is called when the episode is played.

        Args:
            entry: One episode from the file.
            document: The whole file.

        Returns:
            One target for each goal, in the same order.
        """

    def targets_key(self, entry: Json, document: Json) -> str | None:
        """Let episodes share their targets, so that the targets are read only once.

        Args:
            entry: One episode from the file.
            document: The whole file.

        Returns:
            A key that is equal for episodes of one file with the same targets, or None to share nothing.
        """
        return None

    def explain_guess(self, file: Path, recognised: Collection[str]) -> str | None:
        """Explain why a file was taken for this task, when the user did not name a task.

        Args:
            file: The index file.
            recognised: The names of the tasks that recognised its episodes.

        Returns:
            A message for the user, or None.

        Raises:
            ObjnavError: If the guess is too uncertain.
        """
        return None

    # Rules

    def closes_goal(self, action: int, progress: Progress) -> bool:
        """Decide whether the current goal is judged now. The next goal then opens, even after a failure.

        Args:
            action: The action that was just taken.
            progress: The progress so far. It counts the action's step, and the goal is still open.

        Returns:
            By default, True for `closing_action`, and when the goal has had `max_goal_steps`.
        """
        return action == self.closing_action or 0 < progress.settings.max_goal_steps <= progress.goal_steps

    def ends_episode(self, action: int, progress: Progress) -> bool:
        """Decide whether the episode ends early. It always ends after its last goal, and at the budget.

        Args:
            action: The action that was just taken.
            progress: The progress so far. It counts the action's step, and the goal is still open.

        Returns:
            By default, True for STOP if STOP is not the `closing_action`.
        """
        return action == Action.STOP and self.closing_action != Action.STOP

    def advance(self, progress: Progress, action: int) -> Progress:
        """For objnav's own use: apply `closes_goal` and `ends_episode` to one action."""
        settings, goal_count, goals_closed, steps, goal_steps, _ = progress
        progress = Progress(settings, goal_count, goals_closed, steps + 1, goal_steps + 1)
        if self.ends_episode(action, progress):
            progress = progress._replace(terminated=True)
        if self.closes_goal(action, progress):
            terminated = progress.terminated or goals_closed + 1 == goal_count
            progress = progress._replace(goals_closed=goals_closed + 1, goal_steps=0, terminated=terminated)
        return progress

    # The benchmark's own code

    def breaks_reference(self, state: EpisodeState) -> bool:
        """Decide whether the benchmark's own code crashes or gives NaN on an episode, which is then flagged.

        Args:
            state: The episode as it was played.

        Returns:
            By default, False.
        """
        return False

    def goal_in_habitat(self, entry: Json, goals: Sequence[Goal]) -> str | None:
        """Give the category or the route that habitat's episode has, by which `objnav record` matches it.

        Args:
            entry: One episode from the file.
            goals: Its goals.

        Returns:
            By default, the text of the first goal.
        """
        return goals[0].text

    def habitat_observations(self, goal: Goal) -> dict[str, Any]:
        """Convert the current goal for an agent in habitat's style.

        Args:
            goal: The current goal.

        Returns:
            The values of the goal's sensors, by name. By default, `goal.as_habitat_observations()`.
        """
        return goal.as_habitat_observations()

    # Verification

    def honest_variants(
        self, settings: TaskSettings, targets: Sequence[Target], path: Sequence[Vec3], own: Metrics
    ) -> list[Metrics]:
        """List other values that `verify` must accept, for a metric that differs between machines.

        Args:
            settings: The task's settings.
            targets: The episode's targets.
            path: The agent's path.
            own: The metrics as this machine measures them.

        Returns:
            The metrics that other machines may measure for the same path.
        """
        return []
