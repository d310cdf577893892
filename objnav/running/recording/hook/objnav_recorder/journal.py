"""Writes what happens in one simulator to a journal immediately, so that a kill loses nothing."""

import contextlib
import fcntl
import json
import os
import sys
import tempfile
import time
from typing import Any, Callable, Dict, List, Set

from . import exits, facts

FORMAT_VERSION = 2
WATCHER = "_objnav_watcher"  # an attribute of each watched env, simulator, agent and sensor


def playing(holder: Any) -> Any:
    """Return the watcher of an object, or None if it is not being recorded now."""
    watcher = getattr(holder, WATCHER, None)
    return watcher if watcher and watcher.is_playing else None


class Watcher:
    """The base class of watchers. Inside its `with` block habitat is running, and its reads are not aids."""

    def __init__(self) -> None:
        self._journal: Any = None
        self._path = ""
        self._episode = ""  # the one in progress, as SCENE/ID
        self._modules: Set[str] = set()
        self._unwritten: List[Dict[str, Any]] = []
        self._navmeshes: Dict[Any, str] = {}
        self._aids: Set[str] = set()
        self._has_failed = self._has_warned = False
        self.is_playing = False
        self.depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1

    def tell(self, event: Callable[..., None], *arguments: Any) -> None:
        """Handle an event. Errors here never reach the user's code."""
        if self._has_failed:
            return
        try:
            with self:
                event(*arguments)
        except Exception as error:
            self._lose_episode(error)

    def use(self, aid: str) -> None:
        if not self.depth and aid not in self._aids:
            self._aids.add(aid)
            self._note("Use", aid=aid)

    def _open(self, process: facts.Facts) -> None:
        folder = os.environ["OBJNAV_JOURNAL"]
        descriptor, self._path = tempfile.mkstemp(".jsonl", f"{time.time():.3f}-", folder)
        with contextlib.suppress(OSError):  # on a file system without locks
            fcntl.flock(descriptor, fcntl.LOCK_SH)  # tells the reader that more may come
        fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_APPEND)  # because `exits` appends to it too
        self._journal = os.fdopen(descriptor, "a")
        exits.report_to(self._path)
        self._note("Opening", format_version=FORMAT_VERSION, **process)

    def _save_navmesh(self, scene: str, pathfinder: Any) -> str:
        """Save the navmesh beside the journal, unless it is there already, and return the file's name."""
        navmesh = (scene, pathfinder.navigable_area)
        if navmesh not in self._navmeshes:
            file = f"{self._path}.{len(self._navmeshes)}.navmesh"
            pathfinder.save_nav_mesh(file)
            self._navmeshes[navmesh] = os.path.basename(file)
        return self._navmeshes[navmesh]

    def _note(self, event: str, **fields: Any) -> None:
        self._unwritten.append({"type": event, **fields})

    def _note_modules(self) -> None:
        """Add the newly imported modules to the last event."""
        self._unwritten[-1]["modules"] = facts.new_modules(self._modules)

    def _write(self) -> None:
        self._journal.write(json.dumps(self._unwritten) + "\n")
        self._journal.flush()
        self._unwritten = []

    def _lose_episode(self, error: Exception) -> None:
        """Report a lost episode to the recorder through a pipe, which needs no disk space."""
        message = json.dumps({"journal": self._path, "episode": self._episode, "reason": str(error)[:200]})
        with contextlib.suppress(OSError, KeyError):
            pipe = os.open(os.environ["OBJNAV_LOSSES"], os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, message.encode() + b"\n")
            os.close(pipe)
        with contextlib.suppress(OSError):  # standard error may be a file on that disk
            if not self._has_warned:
                self._has_warned = True
                warning = (
                    f"objnav record: stopped watching {self._episode} ({error!r}). Your command continues."
                )
                print(warning, file=sys.stderr)
        with contextlib.suppress(OSError):
            if self._journal:
                exits.forget(self._path)  # it may end in half a line
                self._journal.close()
        self._has_failed, self.is_playing = True, False
        self._journal, self._path = None, ""
        self._unwritten, self._navmeshes, self._modules = [], {}, set()
