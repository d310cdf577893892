"""Chooses the episode that a worker plays next. Loading a scene is slow, so workers rarely change scene."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from typing import Hashable, Iterable

from objnav.benchmarks.episodes import EpisodeKey


class Schedule:
    def __init__(self, keys: Iterable[EpisodeKey]) -> None:
        self._waiting: dict[str, deque[EpisodeKey]] = defaultdict(deque)
        for key in keys:
            self._waiting[key.scene].append(key)
        self._scene_of: dict[Hashable, str] = {}

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def take(self, worker: Hashable) -> EpisodeKey | None:
        """Take the worker's next episode.

        It comes from the worker's own scene if possible, then from a scene that no worker has, and then from
        the scene with the most episodes left per worker.
        """
        if not self._waiting:
            return None
        scene = self._scene_of.get(worker)
        if scene is None or scene not in self._waiting:
            crowd = Counter(self._scene_of.values())
            scene = next((name for name in self._waiting if not crowd[name]), None)
            if scene is None:
                scene = max(self._waiting, key=lambda name: len(self._waiting[name]) / crowd[name])
            self._scene_of[worker] = scene
        key = self._waiting[scene].popleft()
        if not self._waiting[scene]:
            del self._waiting[scene]
        return key

    def put_back(self, unplayed: EpisodeKey) -> None:
        self._waiting[unplayed.scene].appendleft(unplayed)

    def retire(self, worker: Hashable) -> None:
        """Release the scene of a lost worker to the other workers."""
        self._scene_of.pop(worker, None)
