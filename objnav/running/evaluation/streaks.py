"""Distinguishes isolated errors, which score 0, from a streak, which means that the agent is broken."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Collection, Generic, Hashable, NamedTuple, Sequence, TypeVar

from objnav.benchmarks.episodes import EpisodeKey

STREAK = 5  # errors in a row

T = TypeVar("T")


class Streaks(Generic[T]):
    """Holds back each error until its worker completes an episode, so that a kill never records a streak."""

    def __init__(self) -> None:
        self._held: list[tuple[_Place, T]] = []
        self._successes = 0

    def add_error(self, worker: Hashable, error: T) -> None:
        self._held.append((_Place(worker, self._successes), error))

    def add_success(self, worker: Hashable) -> list[T]:
        """Note a completed episode, and return the held errors that are now known to be isolated."""
        self._successes += 1
        cleared = [error for place, error in self._held if place.worker == worker]
        self._held = [(place, error) for place, error in self._held if place.worker != worker]
        return cleared

    @property
    def held(self) -> list[T]:
        return [error for _, error in self._held]

    def current(self) -> list[T]:
        """Return a streak on one worker, or across all workers if no success has followed it yet."""
        return self._streak(since=self._successes)

    def final(self) -> list[T]:
        """Return any streak at the end of the run, even if a slower worker's success followed it."""
        return self._streak(since=0)

    def _streak(self, since: int) -> list[T]:
        workers = Counter(place.worker for place, _ in self._held)
        stretches = Counter(place.successes for place, _ in self._held if place.successes >= since)
        return [
            error
            for place, error in self._held
            if max(workers[place.worker], stretches[place.successes]) >= STREAK
        ]


class _Place(NamedTuple):
    worker: Hashable
    successes: int  # of the whole run, before this error


def isolated_errors(episodes: Sequence[EpisodeKey], errors: Collection[EpisodeKey]) -> set[EpisodeKey]:
    """Return the errors that are not consecutive in the split's order.

    A retry would play them consecutively.
    """
    stretches = (list(keys) for failed, keys in itertools.groupby(episodes, errors.__contains__) if failed)
    return {key for keys in stretches if len(keys) < STREAK for key in keys}
