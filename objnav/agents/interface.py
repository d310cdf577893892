"""The classes that an agent inherits from, and the decisions that it can return."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Mapping, Sequence, Union

from objnav.agents.briefing import Briefing
from objnav.agents.observation import Observation
from objnav.benchmarks.tasks import Metrics
from objnav.core.errors import InputError


@dataclass(frozen=True)
class EpisodeResult:
    """What an agent is told when an episode is over. It is the argument of `finish`.

    Attributes:
        scene: The scene's name.
        episode_id: The episode's id.
        metrics: The final metrics, by name.
        steps: The number of steps that were taken.
        terminated: True if the episode ended by the task's rules, as with STOP. False if the steps ran out.
        env: With `--envs`, the number of the simulator that the episode was in.
    """

    scene: str
    episode_id: str
    metrics: Metrics
    steps: int
    terminated: bool
    env: int = 0

    @property
    def success(self) -> bool:
        """Whether the episode succeeded."""
        return bool(self.metrics.get("success"))


@dataclass(frozen=True)
class Waypoint:
    """A decision to walk the shortest path to a point. It is recorded as the aid `navmesh_follower`.

    The path is walked with primitive actions, and each one counts toward SPL and the step budget. A waypoint
    never sends STOP. If the point cannot be reached, the agent may take no step at all.

    Attributes:
        point: Either (forward, right) in the frame of `gps`, or (x, y, z) in the world. In metres.
        radius: Stop within this many metres of the point. The default is 0.36, or 0.5 in VLN-CE.
        max_steps: The most steps to take. The default is 50.
    """

    point: Sequence[float]
    radius: float | None = None
    max_steps: int | None = None


@dataclass(frozen=True)
class TurnAndWalk:
    """A decision to turn by any angle, and then walk. Two zeros mean `task.closing_action`.

    In VLN-CE the turn uses no step, and the walk is at least one whole FORWARD. With the setting
    `free_moves`, in any task, the turn and the exact distance use one step together. Otherwise it is refused.

    Attributes:
        angle: The turn, in radians. Left is positive.
        distance: The distance to walk, in metres.
    """

    angle: float
    distance: float


Decision = Union[int, Waypoint, TurnAndWalk]  # an `Action` is an int


class Agent(ABC):
    """The base class of agents. Inheriting is optional: any class with `reset` and `act` works.

    One instance plays many episodes, so load weights in `__init__` and clear state in `reset`.

    Attributes:
        depth_units: "metres", or "normalized" for habitat's values from 0 to 1. The default, None, means
            metres in ObjectNav and normalized in VLN-CE.
    """

    depth_units: str | None = None

    def reset(self, episode: Briefing) -> None:  # noqa: B027 (an agent without state needs none)
        """Start a new episode.

        Args:
            episode: The episode's goal, settings and seed.
        """

    @abstractmethod
    def act(self, observation: Observation) -> Decision:
        """Choose the next action. This is called until the episode ends or the step budget runs out.

        If it raises an exception, the episode scores 0 and the agent is restarted.

        Args:
            observation: The agent's sensors. Read them inside this call.

        Returns:
            An `Action` or its number, a `Waypoint`, or a `TurnAndWalk`. The number may also be an array or a
                tensor with one element.
        """

    def finish(self, result: EpisodeResult) -> None:  # noqa: B027
        """Receive the result of an episode that was played to its end.

        The agent can still add notes here. An exception gives a warning, and does not change the score.

        Args:
            result: The episode's metrics, and how it ended.
        """

    def model_revisions(self) -> Mapping[str, str]:
        """Report the pretrained models in use. This is called after loading, and after each episode.

        The run records the revisions, and refuses to continue with different ones.

        Returns:
            The revision of each model that is loaded so far, by the model's name.
        """
        return {}

    def close(self) -> None:  # noqa: B027
        """Release resources. This is called once: at the end of the run, or after the agent's error.

        An exception gives a warning, and does not change the score.
        """


class BatchAgent(Agent):
    """An agent that acts in several episodes at once, so that one model can drive `--envs N` simulators.

    `reset` and `finish` are called for each episode. Keep each episode's state under its `episode.env`.
    """

    @abstractmethod
    def act_batch(self, observations: Sequence[Observation]) -> Sequence[Decision | Exception]:
        """Choose the next action in each of several episodes.

        If it raises an exception, the agent is restarted and each episode is played again alone.

        Args:
            observations: From 1 to N observations, each from a different episode.

        Returns:
            One decision for each observation, in the same order. An exception in place of a decision fails
                only that episode.
        """

    def act(self, observation: Observation) -> Decision:
        """Choose one action, by calling `act_batch` with a single observation.

        Args:
            observation: The agent's sensors.

        Returns:
            The decision from `act_batch`.

        Raises:
            Exception: The exception that `act_batch` returned in place of a decision.
        """
        (answer,) = answers_of(self, [observation])
        if isinstance(answer, Exception):
            raise answer
        return answer


def answers_of(agent: BatchAgent, observations: list[Observation]) -> list[Decision | Exception]:
    """Call `act_batch`, and check that it returns one answer for each observation."""
    asked = len(observations)
    answers = list(agent.act_batch(observations))
    if len(answers) != asked:
        raise InputError(
            f"act_batch must return one answer for each observation: {asked}, not {len(answers)}."
        )
    return answers
