"""Episodes that the user's own code chose, and so may have skipped, left, or played again."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter, defaultdict
from typing import Iterator, Sequence

from objnav.caveats import Caveat, Mark
from objnav.record import UNFINISHED, Record, Watched
from objnav.tasks import Metric
from objnav.text import counted

RECORDED = "recorded"  # the kind of agent that `objnav record` watches

_STANDING = {"interrupted": 1, "skipped": 2}  # these hold a place until the episode is played


def counted_play(plays: Sequence[Record]) -> Record:
    """Of one episode's records, the one that began first, so that playing it again gains nothing."""
    watched = [(play, play.watched or Watched(0)) for play in plays]
    first, seen = min(watched, key=lambda pair: (_STANDING.get(pair[0].status, 0), pair[1].began))
    times = {
        time for play, each in watched if play.status != "skipped" for time in (each.began, *each.others)
    }
    others = sorted(times - {seen.began})
    return dataclasses.replace(
        first, attempts=1 + len(others), watched=dataclasses.replace(seen, others=others)
    )


class WatchedTally:
    """What must be said of the records of a watched habitat."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics
        self._pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)  # its own measure, and ours
        self._offered: set[str] = set()
        self._counts: Counter[Mark] = Counter()

    def add(self, record: Record) -> None:
        if not (watched := record.watched):
            return
        self._offered.update(watched.offered)
        self._counts[Mark.REPEATED] += any(began > watched.began for began in watched.others)
        self._counts[Mark.OUTSIDE_MOVES] += bool(watched.outside_moves)
        for name, theirs in watched.metrics.items():
            if (ours := record.metrics.get(name)) is not None:
                self._pairs[name].append((theirs, ours))

    def caveats(self) -> Iterator[Caveat]:
        offered = f", and its config offers {', '.join(sorted(self._offered))}" if self._offered else ""
        yield Caveat(Mark.RECORDED, f"it had the simulator in hand, so no aid is ruled out{offered}")
        if count := self._counts[Mark.REPEATED]:
            yield Caveat(Mark.REPEATED, f"{count}, each scored by its first play that was not interrupted")
        if count := self._counts[Mark.OUTSIDE_MOVES]:
            yield Caveat(Mark.OUTSIDE_MOVES, f"in {counted(count, 'episode')}")
        if gaps := list(self._gaps()):
            yield Caveat(Mark.OWN_MEASURES, "; ".join(gaps))

    def _gaps(self) -> Iterator[str]:
        for metric in self._metrics:
            pairs = self._pairs[metric.name]
            if any(abs(theirs - ours) > metric.tolerance for theirs, ours in pairs):
                theirs, ours = (math.fsum(side) / len(pairs) for side in zip(*pairs))
                extent = counted(len(pairs), "episode")
                yield f"{metric.name} {theirs:.3f} where objnav has {ours:.3f}, over {extent}"


def unfinished_caveats(statuses: dict[str, int]) -> Iterator[Caveat]:
    if counts := [f"{statuses[status]} {status}" for status in UNFINISHED if statuses.get(status)]:
        yield Caveat(Mark.UNFINISHED, f"{', '.join(counts)}, scored 0")
    if count := statuses.get("unreplayable"):
        yield Caveat(
            Mark.UNREPLAYABLE, f"{counted(count, 'episode')} with moves that the task lacks, scored 0"
        )
