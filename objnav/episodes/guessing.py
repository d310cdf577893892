"""Which task a user's own episodes are for. R2R-CE and RxR-CE share a format, but not a body."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from objnav.episodes.model import Episode
from objnav.errors import InputError

_RXR_NAMES = ("rxr", "_guide", "_follower")


def task_of(episode: Episode) -> str:
    if episode.instruction is None:
        return "objectnav"
    return "rxr" if episode.language else "r2r"


def guess_task(index_file: Path, episodes: Sequence[Episode]) -> tuple[str, str | None]:
    """The task and, where it is a guess, the words that say so."""
    tasks, name = {task_of(episode) for episode in episodes}, index_file.name.lower()
    if "objectnav" in tasks:
        return "objectnav", None
    doubt = None
    if len(tasks) > 1:
        doubt = "only some of its instructions have a language"
    elif tasks == {"r2r"} and any(sign in name for sign in _RXR_NAMES):
        doubt = "it is named like RxR's files, but its instructions have no language"
    elif tasks == {"rxr"} and "r2r" in name:
        doubt = "it is named like R2R's files, but its instructions have a language"
    if doubt:
        raise InputError(
            f"{index_file} may be R2R-CE or RxR-CE, which have different bodies and turns: {doubt}. "
            "Pass --task r2r or --task rxr."
        )
    task, sign = ("rxr", "a") if tasks == {"rxr"} else ("r2r", "no")
    return (
        task,
        f"{index_file} is taken to be {task}, as its instructions have {sign} language. --task decides.",
    )
