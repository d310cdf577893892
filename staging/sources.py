"""Where each archive comes from on this run: its publisher, a sources file or a local folder."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Collection

from objnav.benchmarks.episodes import Counts, absolute, find_corpus
from objnav.core.errors import InputError, unknown_name
from staging.archives import GOAT, MP3D_SCENES, PUBLISHED, Archive
from staging.documents import mapping, reading

_URL = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_SHA256 = re.compile(r"[0-9a-f]{64}", re.IGNORECASE)


@dataclass
class Sources:
    archives: dict[str, Archive] = field(default_factory=lambda: dict(PUBLISHED))
    counts: dict[tuple[str, str], Counts] = field(default_factory=dict)  # by corpus and split

    @classmethod
    def given(cls, sources_file: str | Path | None, archives: str | None) -> Sources:
        sources = cls()
        if sources_file:
            sources.override(Path(sources_file).expanduser())
        if archives:
            sources.prefer_folder(absolute(archives))
        return sources

    def override(self, file: Path) -> None:
        with reading(file, "Correct the sources file. docs/guides/data.md has an example.") as document:
            _fields(document, "the top level", ("format_version", "archives", "counts"))
            for name, entry in _fields(document.get("archives", {}), "archives", PUBLISHED).items():
                self.archives[name] = _overridden(PUBLISHED[name], entry)
            for name, splits in mapping(document.get("counts", {}), "counts").items():
                try:
                    corpus = find_corpus(name)
                except InputError as error:
                    raise ValueError(str(error).rstrip(".")) from error
                for split, entry in _fields(splits, f"the counts of {name}", corpus.splits).items():
                    place = f"the counts of {name} {split}"
                    _fields(entry, place, Counts._fields)
                    numbers = (_positive(entry[key], f"{key} in {place}") for key in Counts._fields)
                    self.counts[corpus.name, split] = Counts(*numbers)

    def prefer_folder(self, folder: Path) -> None:
        for name, archive in self.archives.items():
            if (folder / name).is_file():
                self.archives[name] = replace(archive, local_file=folder / name)

    def take_goat_from(self, file: Path) -> None:
        self.archives[GOAT] = replace(self.archives[GOAT], local_file=file)

    def take_mp3d_from(self, place: str) -> None:
        archive = self.archives[MP3D_SCENES]
        if _URL.fullmatch(place):
            self.archives[MP3D_SCENES] = replace(archive, url=place, needs_token=False)
        elif re.search(r"://|\?", place):  # a mistyped URL is still a secret, so it is not shown
            raise InputError("The MP3D URL must start with http:// or https:// and hold no spaces.")
        else:
            self.archives[MP3D_SCENES] = replace(archive, local_file=Path(place).expanduser())


def _overridden(archive: Archive, entry: object) -> Archive:
    given = _fields(entry, archive.name, ("url", "send_token", "sha256", "bytes"))
    if "url" in given:
        if not _matches(_URL, given["url"]):
            raise ValueError(f"the url of {archive.name} must start with http:// or https://")
        # A mirror is another host, so it gets the token only when the file says so.
        archive = replace(archive, url=given["url"], needs_token=False)
    if "send_token" in given:
        if not isinstance(given["send_token"], bool):
            raise ValueError(f"send_token of {archive.name} must be true or false")
        archive = replace(archive, needs_token=given["send_token"])
    if "sha256" in given:
        sha256 = given["sha256"]
        if sha256 is not None and not _matches(_SHA256, sha256):
            raise ValueError(f"the sha256 of {archive.name} must be 64 hexadecimal digits, or null")
        archive = replace(archive, sha256=sha256.lower() if sha256 else None, size_is_exact=False)
    if "bytes" in given:
        size = _positive(given["bytes"], f"bytes of {archive.name}")
        archive = replace(archive, size=size, size_is_exact=True)
    return archive


def _fields(value: object, place: str, allowed: Collection[str]) -> dict[str, Any]:
    given = mapping(value, place)
    for key in given:
        if key not in allowed:
            raise ValueError(f"in {place}: {unknown_name('key', key, allowed)}".rstrip("."))
    return given


def _matches(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def _positive(value: object, place: str) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 < value < 1e19 or value % 1:
        raise ValueError(f"{place} must be a whole number above 0")
    return int(value)
