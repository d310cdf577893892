"""Writes the events of one `Env` to a journal immediately, so that a kill loses nothing."""

import contextlib
import fcntl
import json
import os
import sys
import tempfile
import time
import traceback
import weakref
from typing import Any, Callable, Dict, List, Set

import objnav_facts as facts

FORMAT_VERSION = 1


class Watcher:
    """Watches one `Env`. Inside its `with` block habitat itself is running, and its reads are not aids."""

    def __init__(self, env: Any, folder: str) -> None:
        self._env = weakref.ref(env)  # which is then freed as soon as it would have been
        self._folder = folder
        self._journal: Any = None
        self._path = ""
        self._episode = ""  # the one in progress, as SCENE/ID
        self._modules: Set[str] = set()
        self._unwritten: List[Dict[str, Any]] = []
        self._navmeshes: Dict[Any, str] = {}
        self._described: Any = None
        self._aids: Set[str] = set()
        self._has_failed = self._has_warned = self._has_acted = False
        self.is_playing = False
        self.depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1

    @property
    def env(self) -> Any:
        return self._env()

    def tell(self, event: Callable[..., None], *arguments: Any) -> None:
        """Handle an event. Errors here never reach the user's code."""
        if self._has_failed:
            return
        try:
            with self:
                event(self, *arguments)
        except Exception as error:
            self._lose_episode(error)

    def after_reset(self) -> None:
        """Start an episode. After a fault it opens a new journal, because the disk may have space again."""
        self._has_failed, self._episode = False, ""
        self.tell(Watcher._name_episode)

    def use(self, aid: str) -> None:
        if not self.depth and aid not in self._aids:
            self._aids.add(aid)
            self._note("Use", aid=aid)

    def begin(self) -> None:
        if self._journal is None:
            descriptor, self._path = tempfile.mkstemp(".jsonl", f"{time.time():.3f}-", self._folder)
            with contextlib.suppress(OSError):  # on a file system without locks
                fcntl.flock(descriptor, fcntl.LOCK_SH)  # tells the reader that more may come
            self._journal = os.fdopen(descriptor, "w")
            self._note("Opening", format_version=FORMAT_VERSION, **facts.process(self.env))
        self._aids, self._has_acted, self.is_playing = set(), False, True
        self._agent = weakref.proxy(self.env.sim.agents[0])
        self._pose = facts.pose(self._agent)
        # A VectorEnv's worker begins the next episode whether or not anyone wants it.
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
        automatic = "_worker_env" in callers
        self._note("Reset", time=time.time(), pose=self._pose, automatic=automatic, **facts.episode(self.env))
        self._note_modules()
        self._write()

    def catch_up(self) -> None:
        """Record any change of pose that no action caused."""
        if not self._has_acted:  # and not at the reset, after which some methods build another navmesh
            self._has_acted = True
            self._describe()
        pose = facts.pose(self._agent)
        if pose != self._pose:
            self._pose = pose
            self._note("Jump", pose=pose)

    def moved(self, action_id: Any, outside: bool) -> None:
        spec, self._pose = self._agent.agent_config.action_space[action_id], facts.pose(self._agent)
        self._note("Move", name=spec.name, amount=facts.amount(spec), pose=self._pose, outside=outside)

    def stepped(self, action: Any) -> None:
        env = self.env
        self.catch_up()
        self.is_playing = not env.episode_over
        self._note(
            "Step",
            time=time.time(),
            action=facts.action_name(env, action),
            stopped=bool(getattr(env.task, "is_stop_called", False)),
            metrics=None if self.is_playing else facts.metrics(env),
        )
        if not self.is_playing:
            self._note_modules()
        self._write()

    def _name_episode(self) -> None:
        current = self.env.current_episode
        self._episode = f"{os.path.basename(current.scene_id).partition('.')[0]}/{current.episode_id}"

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
                self._journal.close()
        self._has_failed, self.is_playing = True, False
        self._journal, self._path, self._described = None, "", None
        self._unwritten, self._navmeshes, self._modules = [], {}, set()

    def _note_modules(self) -> None:
        """Add the newly imported modules to the last event, which is a Reset or a Step."""
        self._unwritten[-1]["modules"] = facts.new_modules(self._modules)

    def _describe(self) -> None:
        pathfinder = self.env.sim.pathfinder
        navmesh = (self.env.current_episode.scene_id, pathfinder.navigable_area)
        if navmesh not in self._navmeshes:
            file = f"{self._path}.{len(self._navmeshes)}.navmesh"
            pathfinder.save_nav_mesh(file)
            self._navmeshes[navmesh] = os.path.basename(file)
        if navmesh != self._described:
            self._described = navmesh
            self._note("Conditions", navmesh=self._navmeshes[navmesh], **facts.conditions(self.env))

    def _note(self, event: str, **fields: Any) -> None:
        self._unwritten.append({"type": event, **fields})

    def _write(self) -> None:
        self._journal.write(json.dumps(self._unwritten) + "\n")
        self._journal.flush()
        self._unwritten = []
