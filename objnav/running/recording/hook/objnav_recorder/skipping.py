"""Makes the user's script play only its share of the episodes, for --resume and --workers.

The script sees shorter lists of episodes. If it asks for more episodes than its share, it is stopped.
"""

import contextlib
import functools
import json
import multiprocessing
import os
import signal
import sys
import uuid
from typing import Any, List, NoReturn, Set

from . import exits, facts
from .env_watch import UNRECORDED
from .journal import WATCHER
from .share import Identity, Share, identify

_SKIPPER = "_objnav_skipper"  # an attribute of an env
_BUSY = "busy-"  # begins the mark of an env that has episodes left

_share = functools.lru_cache(maxsize=None)(Share)


class _Skipper:
    """Leads one `Env` through its share. The env's own iterator still decides the order."""

    def __init__(self, env: Any) -> None:
        self._is_vector_worker = facts.is_in_vector_worker()
        self._busy_mark = _BUSY + uuid.uuid4().hex
        self._unplayed: Set[Identity] = set()
        self._last: Any = None  # the identity of the episode that was last begun
        self._offered = 0
        self._has_filler = False  # a listed episode that is played only because the share is empty
        self.is_past_share = False
        self.restrict(env)

    def restrict(self, env: Any) -> None:
        offered = list(getattr(env._episode_iterator, "episodes", env.episodes))
        self._offered = len(offered)
        self._unplayed = set(_share().take([_identity(episode) for episode in offered]))
        listed = [episode for episode in env.episodes if _identity(episode) in self._unplayed]
        if self._unplayed:
            _share().mark(self._busy_mark)
            if env._current_episode is not None and not self._is_wanted(env._current_episode):
                env._current_episode = self._next_wanted(env)
        elif self._is_vector_worker:  # a VectorEnv cannot have a worker without episodes
            listed, self._has_filler = offered[:1], True
        _list_episodes(env, listed)

    def give_up_share(self, env: Any) -> None:
        self._unplayed = set()
        _list_episodes(env, [])

    def reset(self, env: Any, reset: Any) -> Any:
        if getattr(getattr(env, WATCHER, None), "has_acted", False):
            self._unplayed.discard(self._last)
        if "OBJNAV_WORKER" in os.environ and _recorder_has_died():
            _stop("has lost its recorder")
        setattr(env, UNRECORDED, not self._unplayed)
        if not self._unplayed:
            self._finish()
            return reset(env)

        iterator = env._episode_iterator
        if getattr(env, "_episode_from_iter_on_reset", True):  # if not, the script has chosen the episode
            env._episode_iterator = iter([self._next_wanted(env)])
        try:
            observations = reset(env)
        finally:
            env._episode_iterator = iterator
        self._last = _identity(env.current_episode)
        return observations

    def _finish(self) -> None:
        _share().unmark(self._busy_mark)
        if not self._is_vector_worker:
            _stop()
        # A worker must go on answering, so it plays unrecorded episodes until the others have finished.
        self.is_past_share, self._has_filler = not self._has_filler, False

    def _is_wanted(self, episode: Any) -> bool:
        identity = _identity(episode)
        return identity in self._unplayed or not _share().has_seen(identity)

    def _next_wanted(self, env: Any) -> Any:
        """Advance the iterator to an episode of the share. If it has none, return its last episode."""
        episode = next(env._episode_iterator)
        for _ in range(2 * self._offered):  # two rounds reach every episode, even if they are shuffled
            if self._is_wanted(episode):
                break
            episode = next(env._episode_iterator, episode)
        return episode


def restrict_env(module: Any) -> None:
    kind = module.Env
    init, reset, step, episodes = kind.__init__, kind.reset, kind.step, kind.episodes

    @functools.wraps(init)
    def restricted_init(env: Any, *arguments: Any, **named: Any) -> None:
        init(env, *arguments, **named)
        setattr(env, _SKIPPER, _Skipper(env))

    @functools.wraps(reset)
    def restricted_reset(env: Any) -> Any:
        skipper = getattr(env, _SKIPPER, None)
        return skipper.reset(env, reset) if skipper else reset(env)

    @functools.wraps(step)
    def restricted_step(env: Any, *arguments: Any, **named: Any) -> Any:
        skipper = getattr(env, _SKIPPER, None)
        if skipper and skipper.is_past_share and not any(name.startswith(_BUSY) for name in _share().marks()):
            _stop()
        return step(env, *arguments, **named)

    def set_episodes(env: Any, chosen: List[Any]) -> None:
        skipper = getattr(env, _SKIPPER, None)
        if skipper and not chosen:  # the script's own filter has left none of the share
            skipper.give_up_share(env)
            return
        episodes.fset(env, chosen)
        if skipper:
            skipper.restrict(env)

    kind.__init__, kind.reset, kind.step = restricted_init, restricted_reset, restricted_step
    kind.episodes = property(episodes.fget, set_episodes)


def restrict_benchmark(module: Any) -> None:
    """`Benchmark` refuses a number of episodes that is larger than its list, and an empty list."""
    evaluate = module.Benchmark.local_evaluate

    @functools.wraps(evaluate)
    def restricted(benchmark: Any, agent: Any, num_episodes: Any = None, *others: Any, **named: Any) -> Any:
        listed = len(benchmark._env.episodes)
        if not listed:
            _stop()
        return evaluate(benchmark, agent, min(num_episodes or listed, listed), *others, **named)

    module.Benchmark.local_evaluate = restricted


def restrict_files(_module: Any) -> None:
    """Code without habitat-lab reads the episode files itself, so it is given only its share of each."""
    if not _share().filters_files:
        return
    loads = json.loads

    @functools.wraps(loads)
    def restricted_loads(*arguments: Any, **named: Any) -> Any:
        document = loads(*arguments, **named)
        if _is_episode_file(document) and "habitat.core.env" not in sys.modules:
            identities = [_entry_identity(entry) for entry in document["episodes"]]
            mine = set(_share().take(identities))
            document["episodes"] = [
                e for e, identity in zip(document["episodes"], identities) if identity in mine
            ]
        return document

    json.loads = restricted_loads  # which `json.load` calls


def excuse_overrun(module: Any) -> None:
    """A script that indexes its episodes a fixed number of times fails after its share. That is no crash."""
    set_state = module.Agent.set_state

    @functools.wraps(set_state)
    def noting_set_state(agent: Any, state: Any, *arguments: Any, **named: Any) -> Any:
        result = set_state(agent, state, *arguments, **named)
        _share().visit(facts.pose(agent)[:3])
        return result

    def is_overrun(error: BaseException) -> bool:
        if not (isinstance(error, IndexError) and "list index" in str(error) and _share().has_begun_all):
            return False
        _share().mark("stopped")
        return True

    module.Agent.set_state = noting_set_state
    exits.excuses.append(is_overrun)


def _is_episode_file(document: Any) -> bool:
    entries = document.get("episodes") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not entries:
        return False
    return all(
        isinstance(entry, dict) and {"scene_id", "start_position"} <= entry.keys() for entry in entries
    )


def _entry_identity(entry: Any) -> Identity:
    return identify(entry["scene_id"], entry["start_position"], facts.goal_in(entry), entry.get("episode_id"))


def _identity(episode: Any) -> Identity:
    known = facts.episode(episode)
    return identify(known["scene_file"], known["start_position"], known["goal"], known["episode_id"])


def _list_episodes(env: Any, episodes: List[Any]) -> None:
    if env._dataset is not None:
        env._dataset.episodes, env.number_of_episodes = episodes, len(episodes)
    if hasattr(env, "_episodes"):  # before habitat-lab 0.2.2
        env._episodes = episodes


def _recorder_has_died() -> bool:
    """After `kill -9` of the recorder, its pipe has no reader."""
    try:
        os.close(os.open(os.environ["OBJNAV_LOSSES"], os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return True
    return False


def _stop(reason: str = "has played its share of the episodes") -> NoReturn:
    """Stop the script. A VectorEnv's worker also ends the process that owns it."""
    with contextlib.suppress(OSError):  # the recorder may have been its only reader
        print(f"objnav record: this command {reason}, so it is stopped here.", file=sys.stderr, flush=True)
    if facts.is_in_vector_worker():
        _share().mark("stopped")
        owner = getattr(multiprocessing.current_process(), "_parent_pid", None) or os.getpid()
        os.kill(owner, signal.SIGTERM)
    raise SystemExit(0)
