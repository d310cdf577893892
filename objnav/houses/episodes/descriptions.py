"""Describes an object by its kind, its room and a neighbour, in words that fit no other object."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from objnav.houses.episodes.survey import STRUCTURE
from objnav.houses.home import Home
from objnav.houses.mesh import dot

# A description says "next to" only of things that are this near. It must fit no other object even for a
# reader who takes those words loosely.
NEXT_TO, LOOSELY_NEXT_TO = 0.5, 1.5
# Rooms that a reader could take for each other.
_ALIKE_ROOMS = ({"living room", "family room"}, {"bedroom", "nursery"}, {"laundry", "storeroom"})
_LEAST_LANDMARK = 0.4  # metres; the second longest side of a neighbour that is worth naming


class Describer:
    """Objects are known by their index in `home.things`."""

    def __init__(self, home: Home) -> None:
        self._things, self._rooms = home.things, home.rooms

    def describe(self, index: int) -> str | None:
        """Return a description, or None if each possible one fits another object too."""
        thing, room = self._things[index], self._room(index)
        rivals = [
            other
            for other, each in enumerate(self._things)
            if other != index and each.category == thing.category and _are_alike(self._room(other), room)
        ]
        near_rivals = {
            self._things[other].category
            for rival in rivals
            for other in self._neighbours(rival, LOOSELY_NEXT_TO)
        }
        for neighbour in self._neighbours(index, NEXT_TO):
            landmark = self._things[neighbour].category
            if landmark not in (thing.category, *near_rivals) and self.breadth(neighbour) >= _LEAST_LANDMARK:
                return f"{_in_words(thing.category)} next to the {_in_words(landmark)} in the {room}"
        return None if rivals else f"{_in_words(thing.category)} in the {room}"

    def breadth(self, index: int) -> float:
        """Return the second longest side of the object's box."""
        low, high = self._boxes[index]
        return float(np.median(high - low))

    @cached_property
    def _boxes(self) -> np.ndarray:
        vertices = (thing.vertices for thing in self._things)
        return np.array([(each.min(axis=0), each.max(axis=0)) for each in vertices])

    def _room(self, index: int) -> str:
        return self._rooms[self._things[index].room].kind

    def _neighbours(self, index: int, within: float) -> list[int]:
        """Return the objects of the same room whose boxes are so near, nearest first."""
        low, high = self._boxes[index]
        apart = np.maximum(np.maximum(self._boxes[:, 0] - high, low - self._boxes[:, 1]), 0)
        gaps = [round(math.sqrt(squared), 6) for squared in dot(apart, apart).tolist()]
        room = self._things[index].room
        near = [
            other
            for other, each in enumerate(self._things)
            if other != index
            and each.room == room
            and each.category not in STRUCTURE
            and gaps[other] < within
        ]
        return sorted(near, key=gaps.__getitem__)


def _are_alike(first: str, second: str) -> bool:
    return first == second or {first, second} in _ALIKE_ROOMS


def _in_words(category: str) -> str:
    return category.replace("_", " ")
