"""What an agent is told as an episode begins."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from objnav.agents.notes import Notebook, Notes
from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks import Task
from objnav.benchmarks.tasks.goals import goals_in, single_goal_fields


@dataclass(frozen=True)
class Briefing:
    """What an agent is told when an episode begins. It is the argument of `reset`.

    Attributes:
        scene: The scene's name.
        episode_id: The episode's id, which is unique within its scene.
        object_category: The category to find, if that is the episode's only goal. Otherwise None.
        instruction: The route to follow, if that is the episode's only goal. Otherwise None.
        task: The task's settings and actions, such as `turn_angle`, `max_steps` and `actions`.
        seed: A seed that is the same for this episode in every run with the same `--seed`.
        category_id: The id that the episode file gives `object_category`, as habitat's `objectgoal` sensor
            does.
        worker: The number of the worker that plays the episode, from 0. It is also in `$OBJNAV_WORKER`.
        env: With `--envs`, the number of the simulator that the episode is in, from 0.
        goal_count: The number of goals. `observation.goal` gives the current one.
    """

    scene: str
    episode_id: str
    object_category: str | None
    instruction: str | None
    task: Task
    seed: int
    category_id: int | None = None
    worker: int = 0
    env: int = 0
    goal_count: int = 1

    @property
    def key(self) -> EpisodeKey:
        """The pair (scene, episode_id), which identifies the episode."""
        return EpisodeKey(self.scene, self.episode_id)

    @cached_property
    def notes(self) -> Notes:
        """Stores counts, text and images with the episode."""
        return Notes(self.notebook)

    @cached_property
    def notebook(self) -> Notebook:
        """For objnav's own use: the storage behind `notes`."""
        return Notebook()


def make_briefing(listing: Listing, task: Task, seed: int, worker: int = 0, env: int = 0) -> Briefing:
    """Build the briefing for an episode that a server has listed."""
    goals = goals_in(listing)
    return Briefing(
        scene=listing["scene"],
        episode_id=listing["episode_id"],
        **single_goal_fields(goals),
        task=task,
        seed=seed,
        category_id=listing.get("category_id"),
        worker=worker,
        env=env,
        goal_count=len(goals),
    )
