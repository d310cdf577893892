"""Everything that the leaderboard shows of one pack. It is plain data, so that it can be cached."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass, field
from typing import Any, Dict

from objnav.analysis.reports.scoring import Estimate

Estimates = Dict[str, Estimate]  # by the metric's name


class Standing(enum.Enum):
    """What the replay showed. Each value is the text that readers see."""

    VERIFIED = "verified"
    NOT_REPLAYED = "not replayed"
    FAILED = "failed"


@dataclass(frozen=True)
class Benchmark:
    """What a run was scored on. Entries with the same data and deviations share a table."""

    task: str
    data: str  # the corpus and its split
    staging: list[str] | None  # the arguments of objnav-stage, if it can stage this split
    own_files: str | None  # a digest of the episode files, if they are not a corpus's
    preset: str
    deviations: dict[str, Any]


@dataclass(frozen=True)
class Row:
    name: str
    count: int  # of episodes or goals
    estimates: Estimates


@dataclass(frozen=True)
class Figures:
    """An entry's scores. With several seeds, each episode has the mean of its scores."""

    overall: Row
    breakdowns: dict[str, list[Row]]  # by their title
    goals: list[Row]  # pooled over goals, if episodes have several
    seeds: list[Row]
    outcomes: dict[str, int]  # over all the seeds
    scene_totals: dict[str, float]  # of the metric that ranks the entries, for the paired test


@dataclass(frozen=True)
class Causes:
    failures: int
    diagnosed: int  # of those failures
    counts: dict[str, int]  # of the goals that those episodes lost
    is_approximate: bool


@dataclass(frozen=True)
class Entry:
    name: str
    standing: Standing
    sha256: str | None = None  # None if the pack could not be read
    paper: str | None = None
    code: str | None = None
    findings: list[str] = field(default_factory=list)  # why it failed, or was not replayed
    # A failed entry has none of the rest.
    benchmark: Benchmark | None = None
    figures: Figures | None = None
    causes: Causes | None = None
    unranked_because: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # about the agent and the software

    @property
    def is_ranked(self) -> bool:
        return self.standing is Standing.VERIFIED and not self.unranked_because

    @property
    def stem(self) -> str:
        """The name of its page and of its pack on the site."""
        assert self.sha256, "an unreadable pack has no page"
        words = "-".join(re.findall(r"[a-z\d]+", self.name.lower()))[:40].strip("-")
        return f"{words or 'pack'}-{self.sha256[:12]}"
