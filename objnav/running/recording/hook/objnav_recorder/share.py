"""Decides which episodes this copy of the command plays. ../shares.py writes the plan that it follows."""

import json
import os
import zlib
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from . import facts

_NEAR = 0.003  # metres


class Identity(NamedTuple):
    """Identifies an episode in the user's process, where ids may differ from those in the files."""

    scene_and_goal: str
    episode_id: str
    start: Tuple[float, ...]  # to the millimetre


def identify(scene_id: str, position: Sequence[float], goal: Optional[str], episode_id: Any) -> Identity:
    start = tuple(round(float(metres), 3) for metres in position)
    return Identity(f"{facts.scene_name(scene_id)} {goal}", str(episode_id), start)


class _Finished:
    def __init__(self, entries: List[Any]) -> None:
        # An id is given only where several episodes agree in everything else.
        self._identities = {identify(*entry) for entry in entries}

    def __contains__(self, identity: Identity) -> bool:
        return identity in self._identities or identity._replace(episode_id="") in self._identities


class Share:
    def __init__(self) -> None:
        self._folder = os.environ["OBJNAV_SHARE"]
        with open(os.path.join(self._folder, "plan.json")) as file:
            plan = json.load(file)
        self._index, self._count, self._limit = plan["worker"], plan["workers"], plan["limit"]
        self.filters_files: bool = plan["filters_files"]
        self._undivided, self._finished = _Finished(plan["undivided"]), _Finished(plan["finished"])
        self._is_mine: Dict[Identity, bool] = {}
        self._unvisited_starts: Set[Tuple[float, ...]] = set()

    def take(self, offered: Sequence[Identity]) -> List[Identity]:
        """Return the offered episodes that are this copy's, and are not finished.

        Every copy is offered the same episodes, so each one can work out the division by itself.
        """
        new = [identity for identity in offered if identity not in self._is_mine]
        room = len(new) if self._limit is None else max(0, self._limit - len(self._is_mine))
        divided = sorted(identity for identity in new[:room] if identity not in self._undivided)
        self._is_mine.update(dict.fromkeys(new, False))
        # The first copy varies, so that a script with many short lists still keeps every copy busy.
        first_copy = zlib.crc32(ascii(divided[:1]).encode())
        for number, identity in enumerate(divided, first_copy):
            self._is_mine[identity] = number % self._count == self._index
        mine = [
            identity for identity in offered if self._is_mine[identity] and identity not in self._finished
        ]
        self._unvisited_starts.update(identity.start for identity in mine)
        self.mark("has-work" if mine else "found-no-work")
        return mine

    def visit(self, position: Sequence[float]) -> None:
        """Note that an agent was placed here, which begins any episode that starts here."""
        x, _, z = map(float, position)
        here = {start for start in self._unvisited_starts if abs(start[0] - x) + abs(start[2] - z) < _NEAR}
        self._unvisited_starts -= here

    @property
    def has_begun_all(self) -> bool:
        return bool(self._is_mine) and not self._unvisited_starts

    def has_seen(self, identity: Identity) -> bool:
        return identity in self._is_mine

    # Marks are empty files, which the recorder and the other processes of this copy can see.

    def mark(self, name: str) -> None:
        with open(os.path.join(self._folder, name), "w"):
            pass

    def unmark(self, name: str) -> None:
        if name in self.marks():
            os.remove(os.path.join(self._folder, name))

    def marks(self) -> List[str]:
        return os.listdir(self._folder)
