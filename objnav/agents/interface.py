"""The classes that an agent inherits from, and what it may answer."""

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
    """What an agent is told once an episode is over."""

    scene: str
    episode_id: str
    metrics: Metrics
    steps: int
    terminated: bool  # by the task's rules, as with STOP; otherwise the steps ran out
    env: int = 0  # as in its `Briefing`

    @property
    def success(self) -> bool:
        return bool(self.metrics.get("success"))


@dataclass(frozen=True)
class Waypoint:
    """Walk the shortest path to a point, with real primitives. Using the navmesh is recorded as an aid.

    Give (forward, right) in the frame of `gps`, or (x, y, z) in the world.
    """

    point: Sequence[float]
    radius: float | None = None  # arrive within this many metres
    max_steps: int | None = None


@dataclass(frozen=True)
class TurnAndWalk:
    """Turn by any angle, then walk. Both zero means STOP.

    In VLN-CE the turn uses no step, and the walk is at least one whole FORWARD. In a task with free moves,
    the turn and the exact distance use one step together. Other tasks refuse it.
    """

    angle: float  # radians, left positive
    distance: float  # metres


Decision = Union[int, Waypoint, TurnAndWalk]  # an `Action` is an int


class Agent(ABC):
    """Inheriting is optional: any class with `reset` and `act` will do. One instance plays many episodes."""

    depth_units: str | None = None  # "metres" or "normalized"; None takes the task's default

    def reset(self, episode: Briefing) -> None:  # noqa: B027 (an agent without state needs none)
        """Forget the last episode."""

    @abstractmethod
    def act(self, observation: Observation) -> Decision:
        """Called until the episode ends, as with STOP, or the step budget runs out."""

    def finish(self, result: EpisodeResult) -> None:  # noqa: B027
        """Called after each episode that was played to its end. Its notes are still open."""

    def model_revisions(self) -> Mapping[str, str]:
        """The revision of each pretrained model that is loaded so far, by the model's name.

        The run records them, and refuses to continue with another revision.
        """
        return {}

    def close(self) -> None:  # noqa: B027
        """Called once, when this instance will play no more."""


class BatchAgent(Agent):
    """Answers for several episodes at once, so that with `--envs N` one model drives N simulators.

    `reset` and `finish` are called for each episode. Keep what differs between them by `episode.env`.
    """

    @abstractmethod
    def act_batch(self, observations: Sequence[Observation]) -> Sequence[Decision | Exception]:
        """One answer for each, in order. An exception in an answer's place fails only that episode."""

    def act(self, observation: Observation) -> Decision:
        (answer,) = answers_of(self, [observation])
        if isinstance(answer, Exception):
            raise answer
        return answer


def answers_of(agent: BatchAgent, observations: list[Observation]) -> list[Decision | Exception]:
    asked = len(observations)
    answers = list(agent.act_batch(observations))
    if len(answers) != asked:
        raise InputError(f"act_batch must give one answer for each observation: {asked}, not {len(answers)}.")
    return answers
