"""A run's per-episode files: notes, transcripts and diagnoses.

No score depends on them, so a copy may lack them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

from objnav.benchmarks.episodes import EpisodeKey
from objnav.core.storage import cache_folder
from objnav.runs.migrations import upgrade_call
from objnav.runs.reader import Run, read_document
from objnav.runs.record import EpisodeNotes

TRANSCRIPTS, NOTES, DIAGNOSES = FOLDERS = ("transcripts", "notes", "diagnoses")


class _Transcript(TypedDict):
    calls: list[dict[str, Any]]


def attachment_name(folder: str, key: EpisodeKey) -> str:
    scene, episode_id = (quote(part, safe="", errors="replace") for part in key)
    return f"{folder}/{scene}.{episode_id}.json"


def diagnoses_root(run: Run) -> Path:
    """Return the folder that holds `diagnoses/`. A pack never changes, so its diagnoses are in the cache."""
    if run.pack:
        return cache_folder() / "packs" / run.pack.sha256 / str(run.header["seed"])
    return run.folder


def read_notes(run: Run, key: EpisodeKey) -> EpisodeNotes:
    file = run.folder / attachment_name(NOTES, key)
    return read_document(file, EpisodeNotes) if file.is_file() else EpisodeNotes(notes=[], dropped=0)


def read_calls(run: Run, key: EpisodeKey) -> list[dict[str, Any]]:
    file = run.folder / attachment_name(TRANSCRIPTS, key)
    calls = read_document(file, _Transcript)["calls"] if file.is_file() else []
    for call in calls:
        upgrade_call(call)
    return calls
