"""Wraps the methods of habitat-sim that move an agent or guide it, with an `Env` or without one."""

import functools
import sys
from typing import Any, Callable, Set

from .journal import WATCHER, Watcher, playing

_wrapped: Set[type] = set()


def wrap_once(kind: type, wrap: Callable[[Any], None]) -> None:
    if kind not in _wrapped:
        _wrapped.add(kind)
        wrap(kind)


def attach(agent: Any, watcher: Watcher) -> None:
    """Make an agent report to a watcher. Its class may be the user's own."""
    wrap_once(type(agent), _wrap_agent)
    wrap_once(sys.modules["habitat_sim"].nav.GreedyGeodesicFollower, _wrap_follower)
    setattr(agent, WATCHER, watcher)


def giving(aid: str, method: Any, holder_of: Callable[[Any], Any] = lambda holder: holder) -> Any:
    """Wrap a method whose result is an aid."""

    @functools.wraps(method)
    def watched(self: Any, *arguments: Any, **named: Any) -> Any:
        watcher = playing(holder_of(self))
        if watcher is None:
            return method(self, *arguments, **named)
        watcher.use(aid)
        with watcher:
            return method(self, *arguments, **named)

    return watched


def _wrap_agent(kind: Any) -> None:
    act, set_state = kind.act, kind.set_state

    @functools.wraps(act)
    def watched_act(agent: Any, action_id: Any) -> Any:
        watcher = playing(agent)
        if watcher is None:
            return act(agent, action_id)
        is_outside = not watcher.depth
        watcher.tell(watcher.catch_up, agent, is_outside)
        with watcher:
            collided = act(agent, action_id)
        watcher.tell(watcher.moved, agent, action_id, is_outside)
        return collided

    @functools.wraps(set_state)
    def watched_set_state(agent: Any, *arguments: Any, **named: Any) -> Any:
        watcher = playing(agent)
        result = set_state(agent, *arguments, **named)
        if watcher and not watcher.depth:
            watcher.tell(watcher.placed, agent, bool(named.get("is_initial")))
        return result

    kind.act, kind.set_state = watched_act, watched_set_state


def _wrap_follower(kind: Any) -> None:
    for name in ("next_action_along", "find_path"):
        setattr(kind, name, giving("navmesh_follower", getattr(kind, name), lambda follower: follower.agent))
