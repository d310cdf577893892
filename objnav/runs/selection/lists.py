"""The file of `--episodes`: a list of names, or a paper's subset in habitat's format."""

from __future__ import annotations

import codecs
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from objnav.episodes import Episode, EpisodeKey
from objnav.episodes.files import content_of, load_json
from objnav.episodes.formats import read_episodes
from objnav.errors import DataError, InputError, no_such
from objnav.geometry import wrap_angle
from objnav.runs.selection import Listing, key_of
from objnav.storage import TooLargeError, read_json_within

MAX_LIST_BYTES = 16 << 20
MAX_LIST_VALUES = 1_000_000

_EPISODE_FILE_STARTS = (b"{", b"\x1f\x8b")  # JSON's object, and gzip
_SAME_PLACE = 0.002  # metres
_SAME_HEADING = 0.002  # radians


@dataclass(frozen=True)
class EpisodeList:
    file: Path
    names: Sequence[str] = ()
    episodes: Sequence[Episode] = ()

    @classmethod
    def read(cls, file: Path) -> EpisodeList:
        try:
            with file.open("rb") as stored:
                if stored.peek(64).lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(_EPISODE_FILE_STARTS):
                    found = cls(file, episodes=_episodes_in(file))
                else:
                    text = read_json_within(stored, MAX_LIST_BYTES, MAX_LIST_VALUES).decode("utf-8-sig")
                    found = cls(file, names=_names_in(text))
        except TooLargeError as error:
            raise DataError(f"{file} holds {error}, too much for a list. Check --episodes.") from error
        except (OSError, ValueError, KeyError, RecursionError) as error:
            raise DataError(
                f"Cannot read {file}: {getattr(error, 'strerror', None) or error}. --episodes takes UTF-8 "
                "text with one SCENE/ID on each line, a JSON list, or an episode file."
            ) from error
        if not found.names and not found.episodes:
            raise DataError(f"{file} lists no episode. Write one SCENE/ID on each line.")
        return found

    def among(self, listings: Sequence[Listing], split: str) -> tuple[list[EpisodeKey], int]:
        """Also gives how many of them start facing another way in the file."""
        if self.names:
            return named_keys(self.names, listings, split), 0
        by_goal = defaultdict(list)
        for listing in listings:
            by_goal[listing["scene"].rpartition("/")[2], listing.get("object_category")].append(listing)
        turns: dict[EpisodeKey, float] = {}
        for episode in self.episodes:
            # By content, since ObjectNav's ids are only places in a file.
            alike = [
                (_unlikeness(listing, episode), key_of(listing))
                for listing in by_goal[episode.scene, episode.object_category]
                if math.dist(listing["start_position"], episode.start_position) < _SAME_PLACE
            ]
            if not alike:
                raise InputError(
                    f"Episode {episode.key} of {self.file} has a start and goal that none in {split} has. "
                    "Name the split that it was cut from, or play the file itself with --dataset."
                )
            (_, turn, _), key = min(alike)
            turns[key] = turn
        return list(turns), sum(turn > _SAME_HEADING for turn in turns.values())


def named_keys(names: Sequence[str], listings: Sequence[Listing], split: str) -> list[EpisodeKey]:
    """Each name is SCENE/ID, or an id that only one scene has."""
    keys = defaultdict(list)
    for key in map(key_of, listings):
        keys[str(key)].append(key)
        keys[key.episode_id].append(key)
    for name in names:
        if name not in keys:
            raise no_such(split, "episode", name, (str(key_of(listing)) for listing in listings))
        if len(keys[name]) > 1:
            raise InputError(f"Several scenes have an episode {name}. Write SCENE/ID, as in {keys[name][0]}.")
    return [keys[name][0] for name in names]


def _unlikeness(listing: Listing, episode: Episode) -> tuple[bool, float, bool]:
    turn = round(abs(wrap_angle(listing["start_heading"] - episode.start.heading)), 3)
    is_other = listing["episode_id"] != episode.episode_id
    return is_other and listing.get("instruction") != episode.instruction, turn, is_other


def _episodes_in(file: Path) -> list[Episode]:
    """Its own, or else those in the content/ beside it."""
    document = load_json(file)
    return read_episodes(file, document, lenient=True) or [
        episode
        for part in content_of(file, document).files
        for episode in read_episodes(part, load_json(part), lenient=True)
    ]


def _names_in(text: str) -> list[str]:
    if text.lstrip().startswith("["):
        return list(map(_name_of, json.loads(text)))
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _name_of(item: Any) -> str:
    if isinstance(item, dict):
        return str(key_of(item))
    return "/".join(map(str, item)) if isinstance(item, list) else str(item)
