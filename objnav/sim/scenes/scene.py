"""The files of the scene that an episode is played in."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import Task
from objnav.sim.navmesh.files import NavmeshData


class Scene(NamedTuple):
    file: Path
    dataset_config: Path | None = None
    navmesh: NavmeshData | None = None  # embedded only: walk on this one, and look for no other

    @classmethod
    def of(cls, split: Split, episode: Episode) -> Scene:
        """The paths of a scene's files, which may be missing."""
        return cls(split.expected_scene(episode), split.locate_config(episode))

    def read_for(self, task: Task) -> Scene:
        """Return the scene as a task's simulator reads it.

        Only habitat-lab passes a dataset config to the simulator.
        """
        return self if task.definition.uses_habitat_lab else self._replace(dataset_config=None)
