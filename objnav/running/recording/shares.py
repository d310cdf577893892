"""Tells one launch of the command which episodes to skip. The hook's `share` follows the plan."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Collection, NamedTuple

from objnav.benchmarks.episodes import EpisodeKey, Split
from objnav.running.recording.scoring.matching import group_by_content


class Plan(NamedTuple):
    worker: int  # the number of this copy of the command
    workers: int
    limit: int | None  # only this many episodes, from the script's first, are divided
    filters_files: bool  # code without habitat-lab is given only its share of each episode file
    undivided: list[Any]  # finished before any copy began. The rest are divided the same way in each launch.
    finished: list[Any]


class Share:
    """The plan of one launch, and the marks that its processes leave beside the plan."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder = folder
        folder.mkdir()
        (folder / "plan.json").write_text(json.dumps(plan._asdict()))

    @property
    def launch(self) -> str:
        """The name that the launch's journals carry."""
        return str(self._folder)

    @property
    def environment(self) -> dict[str, str]:
        return {"OBJNAV_SHARE": self.launch}

    @property
    def was_stopped(self) -> bool:
        """Whether the script asked for more than its share, and so ended with a signal or an error."""
        return (self._folder / "stopped").exists()

    @property
    def was_empty(self) -> bool:
        return (self._folder / "found-no-work").exists() and not (self._folder / "has-work").exists()


def describe_episodes(split: Split | None, keys: Collection[EpisodeKey]) -> list[Any]:
    """Describe episodes by their content, because scripts renumber them. An id only separates twins."""
    if split is None:
        return []
    described = []
    for twins in group_by_content(split).values():
        chosen = [episode for episode in twins if episode.key in keys]
        for episode in chosen:
            episode_id = "" if len(chosen) == len(twins) else episode.episode_id
            described.append([episode.scene_id, episode.start_position, episode.goal_in_habitat, episode_id])
    return described
