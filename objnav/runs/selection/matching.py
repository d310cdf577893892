"""Finding the episodes of a split that the user named or listed."""

from __future__ import annotations

import logging
import math
import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Callable, NamedTuple, Sequence

from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks.corpus import without_language
from objnav.benchmarks.tasks.goals import INSTRUCTION, describe_goals, goals_in, only_text
from objnav.core.errors import InputError, no_such
from objnav.core.geometry import wrap_angle
from objnav.core.text import pluralize
from objnav.runs.selection import category_of, key_of
from objnav.runs.selection.lists import FORMATS_HINT, EpisodeList, ListedEpisode

log = logging.getLogger(__name__)

_SAME_PLACE = 0.01  # metres; allows for a list that rounds its positions to centimetres
_SAME_HEADING = 0.002  # radians
_HM3D_FOLDER_NUMBER = re.compile(r"^\d{5}-")  # as in 00877-4ok3usBNeis


class Matches(NamedTuple):
    keys: list[EpisodeKey]
    turned: int  # how many of the episodes start facing another way in the list


def named_keys(names: Sequence[str], listings: Sequence[Listing], split: str) -> list[EpisodeKey]:
    """Find episodes by name. Each name is SCENE/ID, or an id that only one scene has."""
    finder = _Finder(listings, split)
    return [key_of(finder.find(ListedEpisode("--episode", episode_id=name, text=name))) for name in names]


def match_list(listed: EpisodeList, listings: Sequence[Listing], split: str) -> Matches:
    """Match a list to the split named `split`.

    Raises `InputError` unless each entry fits exactly one episode.
    """
    finder = _Finder(listings, split)
    turns: dict[EpisodeKey, float] = {}
    renumbered = []
    for entry in listed.episodes:
        try:
            listing = finder.find(entry)
        except InputError as error:
            # If even the first name is unknown, the file may not be a list of names at all.
            is_first_name = entry is listed.episodes[0] and entry.text is not None
            hint = f" {FORMATS_HINT}" if is_first_name else ""
            raise InputError(f"{listed.file}, {entry.place}: {error}{hint}") from error
        turns[key_of(listing)] = _turn(entry, listing)
        # Whole episodes, which have a heading, are expected to have ids of their own.
        if entry.start_heading is None and entry.episode_id not in (None, listing["episode_id"]):
            renumbered.append(f"{entry.place} has the id {entry.episode_id}, and is {key_of(listing)} here")
    if renumbered:
        log.warning(
            "%s numbers %s differently from %s, so objnav matched by start position. For example, %s.",
            listed.file,
            pluralize(len(renumbered), "episode"),
            split,
            renumbered[0],
        )
    if listed.split and not listed.has_starts and not _is_named(split, listed.split):
        log.warning(
            "%s says that it lists episodes of %r, but they are being taken from %s. The same ids are "
            "different episodes in different splits, so check --dataset and --split.",
            listed.file,
            listed.split,
            split,
        )
    return Matches(list(turns), sum(turn > _SAME_HEADING for turn in turns.values()))


class _Finder:
    def __init__(self, listings: Sequence[Listing], split: str) -> None:
        self._listings = listings
        self._split = split
        self._by_name = {str(key_of(listing)): listing for listing in listings}
        self._by_scene: dict[str, list[Listing]] = defaultdict(list)
        self._by_id: dict[str | None, list[Listing]] = defaultdict(list)
        for listing in listings:
            self._by_scene[listing["scene"]].append(listing)
            self._by_id[listing["episode_id"]].append(listing)

    def find(self, entry: ListedEpisode) -> Listing:
        if entry.text in self._by_name:
            return self._by_name[entry.text]
        scene = None if entry.scene is None else self._find_scene(entry.scene)
        if entry.start_position is None:
            return self._find_by_id(entry, scene)
        return self._find_by_start(entry, entry.start_position, scene)

    def _find_scene(self, written: str) -> str:
        """The split's name for a scene that is written as a name, a file, a path or an HM3D folder."""
        path = PurePosixPath(written.replace("\\", "/"))
        stem = path.name.partition(".")[0]
        # Scenes whose files have the same name are known by their folders too, as in flat-mesh.
        with_folders = ["-".join((*path.parts[first:-1], stem)) for first in range(len(path.parts))]
        for name in (written, *with_folders, _HM3D_FOLDER_NUMBER.sub("", stem)):
            if name in self._by_scene:
                return name
        raise no_such(self._split, "scene", stem or written, self._by_scene)

    def _find_by_id(self, entry: ListedEpisode, scene: str | None) -> Listing:
        with_id = [each for each in self._by_id.get(entry.episode_id, []) if scene in (None, each["scene"])]
        if not with_id:
            name = f"{scene}/{entry.episode_id}" if scene else entry.episode_id
            raise no_such(self._split, "episode", name, self._by_name)
        fitting = [each for each in with_id if _fits_category(entry, each) and _fits_route(entry, each)]
        if not fitting:
            goal = describe_goals(goals_in(with_id[0]))
            raise InputError(
                f"The list gives the goal {entry.category or entry.route!r:.80}, but episode "
                f"{key_of(with_id[0])} of {self._split} has {goal!r:.80}. The list is for another split, or "
                "numbers its episodes differently. Check --dataset and --split, or add each start_position."
            )
        if len(fitting) > 1:
            raise InputError(
                f"Several scenes have an episode {entry.episode_id}. "
                f"Write SCENE/ID, as in {key_of(fitting[0])}."
            )
        return fitting[0]

    def _find_by_start(self, entry: ListedEpisode, start: Sequence[float], scene: str | None) -> Listing:
        """Match an entry by its start position.

        The id only breaks ties, because ObjectNav's ids are file positions.
        """
        fitting = [
            each
            for each in (self._listings if scene is None else self._by_scene[scene])
            if math.dist(each["start_position"], start) < _SAME_PLACE and _fits_category(entry, each)
        ]
        if not fitting:
            raise InputError(
                f"No episode of {self._split} has this start position and goal. Name the split that the list "
                "was cut from. If the file holds whole episodes, you can play the file itself with --dataset."
            )
        if entry.route is not None:
            fitting = _prefer(fitting, lambda each: _fits_route(entry, each))
        least_turn = min(_turn(entry, each) for each in fitting)
        fitting = _prefer(fitting, lambda each: _turn(entry, each) <= least_turn + _SAME_HEADING)
        fitting = _prefer(fitting, lambda each: each["episode_id"] == entry.episode_id)
        if len(set(map(_content, fitting))) > 1:
            raise InputError(
                f"Episodes {key_of(fitting[0])} and {key_of(fitting[1])} of {self._split} both have this "
                "start position. Give the entry the episode_id of one of them."
            )
        return fitting[0]


def _prefer(listings: list[Listing], is_better: Callable[[Listing], bool]) -> list[Listing]:
    return [listing for listing in listings if is_better(listing)] or listings


def _content(listing: Listing) -> tuple[object, ...]:
    """Episodes that have the same start position and the same content are copies of each other."""
    goal = tuple((each.kind, each.text) for each in goals_in(listing))
    return (listing["scene"], *goal, round(listing["start_heading"], 3))


def _turn(entry: ListedEpisode, listing: Listing) -> float:
    if entry.start_heading is None or entry.start_position is None:
        return 0.0
    return abs(wrap_angle(listing["start_heading"] - entry.start_heading))


def _fits_category(entry: ListedEpisode, listing: Listing) -> bool:
    return entry.category is None or _words(entry.category) == _words(category_of(listing) or "")


def _fits_route(entry: ListedEpisode, listing: Listing) -> bool:
    route = only_text(goals_in(listing), INSTRUCTION)
    if entry.route is None or route is None:
        return True
    return _words(entry.route) == _words(route)


def _words(text: str) -> list[str]:
    """Normalise a category, so that "TV monitor" matches tv_monitor."""
    return text.casefold().replace("_", " ").split()


def _is_named(split: str, name: str) -> bool:
    """Whether `split`, which is "CORPUS SPLIT" or an index file's path, has this name."""
    return any(name in (word, without_language(word)[0]) for word in re.split(r"[ /.]", split))
