"""Reading the file of `--episodes`: a list of names, a paper's manifest, or a subset in habitat's format."""

from __future__ import annotations

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence, Tuple, cast

from objnav.benchmarks.episodes.files import content_of, load_json, load_json_value
from objnav.benchmarks.tasks.entries import read_numbers
from objnav.core.errors import DataError
from objnav.core.geometry import Quaternion, heading_of
from objnav.core.storage import TooLargeError, read_json_within

MAX_LIST_BYTES = 16 << 20
MAX_LIST_VALUES = 1_000_000

FORMATS_HINT = (
    "--episodes takes UTF-8 text with one SCENE/ID on each line, a .json, .jsonl or .csv list whose entries "
    "have a scene_id and an episode_id, or an episode file in habitat's format."
)

# The names that lists give to each field, in order of preference.
_SCENE_FIELDS = ("scene_id", "scene", "scene_name", "scan")
_ID_FIELDS = ("episode_id", "ep_id", "episode", "id")
_CATEGORY_FIELDS = ("object_category", "category", "goal_category")
_LIST_FIELDS = ("episodes", "episode_ids")

_SEPARATORS = " \t,;:/"

Item = Tuple[str, Any]  # where it is in the file, and what the file holds there


@dataclass(frozen=True)
class ListedEpisode:
    """What a list says about one episode. It has at least an id or a start position."""

    place: str  # such as "line 3", for messages
    scene: str | None = None  # a name or a path
    episode_id: str | None = None
    category: str | None = None
    route: str | None = None  # its words
    start_position: Sequence[float] | None = None
    start_heading: float | None = None
    text: str | None = None  # the whole entry, if it was a single name


@dataclass(frozen=True)
class EpisodeList:
    file: Path
    episodes: Sequence[ListedEpisode]
    split: str | None = None  # the split that the file says it was drawn from

    @classmethod
    def read(cls, file: Path) -> EpisodeList:
        """Read a list, in the format that its suffix indicates.

        Raises `DataError` if the file is not valid.
        """
        try:
            items, split = _read_items(file)
            episodes = [_parse_item(place, item) for place, item in items]
        except TooLargeError as error:
            raise DataError(
                f"{file} holds {error}, which is too much for a list of episodes. Check --episodes."
            ) from error
        except (OSError, ValueError, RecursionError, csv.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"Cannot read {file}: {reason}. {FORMATS_HINT}") from error
        if not episodes:
            raise DataError(f"{file} lists no episode. Write one SCENE/ID on each line.")
        return cls(file, episodes, split)

    @property
    def has_starts(self) -> bool:
        return any(episode.start_position is not None for episode in self.episodes)


def _read_items(file: Path) -> tuple[list[Item], str | None]:
    """The file's entries, and the split that it names."""
    suffix = file.suffix.lower()
    if suffix in (".json", ".gz"):
        return _json_items(file, load_json_value(file, FORMATS_HINT))
    with file.open("rb") as stored:
        text = read_json_within(stored, MAX_LIST_BYTES, MAX_LIST_VALUES).decode("utf-8-sig")
    lines = [
        (f"line {number}", line)
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if suffix in (".csv", ".tsv"):
        return _table_items(lines), None
    if suffix == ".jsonl":
        return [(place, _parse_json_line(place, line)) for place, line in lines], None
    # Any other file is a list of names, unless it parses as a JSON list or object.
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    if isinstance(document, (list, dict)):
        return _json_items(file, document)
    return lines, None


def _parse_json_line(place: str, line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{place} is not JSON ({error.msg})") from error


def _json_items(file: Path, document: Any) -> tuple[list[Item], str | None]:
    entries, split = document, None
    if isinstance(document, dict) and any(field in document for field in _LIST_FIELDS):
        entries = _first(document, _LIST_FIELDS)
        if isinstance(document.get("split"), str):
            split = document["split"]
        if entries == []:  # an index file, whose episodes are in content/
            parts = content_of(file, document).files
            return [item for part in parts for item in _content_items(part)], split
    if isinstance(entries, list):
        return _numbered(entries), split
    if isinstance(entries, dict) and all(isinstance(value, list) for value in entries.values()):
        return _items_by_scene(entries), split
    raise ValueError("it has no 'episodes' list, and is not a list of ids for each scene")


def _numbered(entries: Iterable[Any], where: str = "") -> list[Item]:
    return [(f"entry {number}{where}", entry) for number, entry in enumerate(entries, 1)]


def _content_items(file: Path) -> list[Item]:
    entries = load_json(file).get("episodes")
    if not isinstance(entries, list):
        raise ValueError(f"{file} has no 'episodes' list")
    return _numbered(entries, f" of {file.name}")


def _items_by_scene(entries: Mapping[str, list[Any]]) -> list[Item]:
    items: list[Item] = []
    for scene, listed in entries.items():
        for place, entry in _numbered(listed, f" of {scene!r:.80}"):
            fields = entry if isinstance(entry, dict) else {"episode_id": entry}
            items.append((place, {"scene": scene, **fields}))
    return items


def _table_items(lines: Sequence[Item]) -> list[Item]:
    """Read a table. Without a header, each row is a SCENE/ID, or a scene and an id."""
    if not lines:
        return []
    delimiter = max(",;\t", key=lines[0][1].count)
    reader = csv.reader((line for _, line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = [(lines[reader.line_num - 1][0], row) for row in reader if "".join(row).strip()]
    header = [cell.strip().lower().replace(" ", "_") for cell in rows[0][1]] if rows else []
    if not any(field in header for field in (*_ID_FIELDS, "start_position")):
        return [(place, [cell for cell in row if cell.strip()]) for place, row in rows]
    return [(place, dict(zip(header, row))) for place, row in rows[1:]]


def _parse_item(place: str, item: Any) -> ListedEpisode:
    try:
        if isinstance(item, dict):
            return _parse_fields(place, item)
        if not isinstance(item, list):
            return _parse_name(place, item)
        if len(item) == 1:
            return _parse_name(place, item[0])
        if len(item) == 2:
            return ListedEpisode(place, scene=_as_text(item[0]), episode_id=_as_id(item[1]))
        raise ValueError(
            f"it has {len(item)} values without names, where a scene and an id are expected; "
            "a table with more columns needs a header, with episode_id, as its first row"
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{place} does not name an episode ({error})") from error


def _parse_name(place: str, name: Any) -> ListedEpisode:
    """Parse an id with an optional scene before it: `flat/3`, `flat 3` or `flat,3`."""
    text = _as_id(name)
    words = re.split(f"[{_SEPARATORS}]", text)
    scene = text[: len(text) - len(words[-1])].rstrip(_SEPARATORS)
    return ListedEpisode(place, scene=scene or None, episode_id=words[-1], text=text)


def _parse_fields(place: str, entry: Mapping[str, Any]) -> ListedEpisode:
    scene, episode_id = _first(entry, _SCENE_FIELDS), _first(entry, _ID_FIELDS)
    position, rotation = _vector(entry, "start_position", 3), _vector(entry, "start_rotation", 4)
    if episode_id is None and position is None:
        raise ValueError("it has neither an episode_id nor a start_position")
    category, goals = _first(entry, _CATEGORY_FIELDS), entry.get("goals")
    if category is None and isinstance(goals, list) and goals and isinstance(goals[0], dict):
        category = goals[0].get("object_category")
    instruction = _first(entry, ("instruction", "instruction_text"))
    if isinstance(instruction, dict):
        instruction = instruction.get("instruction_text")
    return ListedEpisode(
        place,
        scene=None if scene is None else _as_text(scene),
        episode_id=None if episode_id is None else _as_id(episode_id),
        category=None if category is None else _as_text(category),
        route=None if instruction is None else _as_text(instruction),
        start_position=position,
        start_heading=None if rotation is None else heading_of(cast(Quaternion, rotation)),
    )


def _first(entry: Mapping[str, Any], fields: Sequence[str]) -> Any:
    """Return the value of the first of these fields that is not empty."""
    return next((entry[field] for field in fields if entry.get(field) not in (None, "")), None)


def _vector(entry: Mapping[str, Any], field: str, count: int) -> tuple[float, ...] | None:
    values = _first(entry, [field])
    if isinstance(values, str):  # a table's cell, such as "[1.5, 0.1, 2]"
        values = values.strip(" []()").replace(",", " ").split()
    return None if values is None else read_numbers(values, count, field)


def _as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise TypeError(f"{json.dumps(value):.40} is neither text nor a number")
    return str(value).strip()


def _as_id(value: Any) -> str:
    """Normalise an id. Spreadsheets and pandas write the id 7 as 7.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", _as_text(value))
