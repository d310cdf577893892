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
    """What an agent knows as an episode begins. `observation.goal` gives each goal in its turn.

    Attributes:
        scene: With `episode_id`, the episode's key.
        episode_id: Unique within its scene.
        object_category: What to find, if the episode's only goal is a category. Otherwise None.
        instruction: The route to follow, if that is the episode's only goal. Otherwise None.
        task: The task's settings and actions.
        seed: The same for this episode in every run with the same --seed.
        category_id: The id that the episode file gives `object_category`.
        worker: The number of the worker that plays the episode.
        env: With --envs, which of that worker's simulators the episode is in.
        goal_count: How many goals the episode has.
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
        return EpisodeKey(self.scene, self.episode_id)

    @cached_property
    def notes(self) -> Notes:
        """Counts, text and images to keep with the episode."""
        return Notes(self.notebook)

    @cached_property
    def notebook(self) -> Notebook:
        """Where objnav collects the `notes`."""
        return Notebook()


def make_briefing(listing: Listing, task: Task, seed: int, worker: int = 0, env: int = 0) -> Briefing:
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
