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
        """Where its files are, or should be."""
        return cls(split.expected_scene(episode), split.locate_config(episode))

    def read_for(self, task: Task) -> Scene:
        """Only habitat-lab hands a dataset config on to the simulator."""
        return self if task.definition.uses_habitat_lab else self._replace(dataset_config=None)
