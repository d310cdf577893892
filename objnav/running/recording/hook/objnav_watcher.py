"""Wraps habitat's methods, so that each `Env` reports its events to a `Watcher`."""

import functools
import sys
from typing import Any, Callable, Set

from objnav_journal import Watcher

# Each gives an aid, if it is used between two steps.
_SIMULATOR_AIDS = {
    "get_agent_state": "world_pose",
    "make_greedy_follower": "navmesh_follower",
    "pathfinder": "map",
    "semantic_scene": "semantic",
}
_HABITAT = ("habitat", "habitat_baselines")
_WATCHER = "_objnav_watcher"  # an attribute of the env, of its simulator and of its agent

_wrapped: Set[type] = set()


def watch(env_class: Any, folder: str) -> None:
    reset, step, get_metrics = env_class.reset, env_class.step, env_class.get_metrics

    @functools.wraps(reset)
    def watched_reset(env: Any) -> Any:
        watcher = vars(env).setdefault(_WATCHER, Watcher(env, folder))
        watcher.is_playing = False
        observations = reset(env)
        watcher.after_reset()
        watcher.tell(_attach)
        watcher.tell(Watcher.begin)
        return observations

    @functools.wraps(step)
    def watched_step(env: Any, action: Any, **others: Any) -> Any:
        watcher = _playing(env)
        if watcher is None:
            return step(env, action, **others)
        with watcher:
            observations = step(env, action, **others)
        watcher.tell(Watcher.stepped, action)
        return observations

    @functools.wraps(get_metrics)
    def watched_get_metrics(env: Any) -> Any:
        watcher = _playing(env)
        # Habitat's own wrappers read them at every step, whether or not an agent is shown them.
        if watcher and sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] not in _HABITAT:
            watcher.use("early_metrics")
        return get_metrics(env)

    env_class.reset, env_class.step, env_class.get_metrics = watched_reset, watched_step, watched_get_metrics


def _playing(holder: Any) -> Any:
    watcher = getattr(holder, _WATCHER, None)
    return watcher if watcher and watcher.is_playing else None


def _attach(watcher: Watcher) -> None:
    """Wrap the simulator and its agent.

    A new scene creates a new agent, and the class may be the user's own.
    """
    sim = watcher.env.sim
    follower = sys.modules["habitat_sim"].nav.GreedyGeodesicFollower
    for kind, wrap in (
        (type(sim), _wrap_simulator),
        (type(sim.agents[0]), _wrap_agent),
        (follower, _wrap_follower),
    ):
        if kind not in _wrapped:
            _wrapped.add(kind)
            wrap(kind)
    for holder in (sim, sim.agents[0]):
        setattr(holder, _WATCHER, watcher)


def _wrap_agent(kind: Any) -> None:
    """Wrap the agent's `act`. Every move except a teleport passes through it, even outside `Env.step`."""
    act = kind.act

    @functools.wraps(act)
    def watched_act(agent: Any, action_id: Any) -> Any:
        watcher = _playing(agent)
        if watcher is None:
            return act(agent, action_id)
        watcher.tell(Watcher.catch_up)
        with watcher:
            collided = act(agent, action_id)
        watcher.tell(Watcher.moved, action_id, not watcher.depth)
        return collided

    kind.act = watched_act


def _wrap_simulator(kind: Any) -> None:
    for name, aid in _SIMULATOR_AIDS.items():
        found = getattr(kind, name)
        if isinstance(found, property):
            setattr(kind, name, property(_giving(aid, found.fget), found.fset))
        else:
            setattr(kind, name, _giving(aid, found))
    here, elsewhere = kind.get_observations_at, _giving("panorama", kind.get_observations_at)

    @functools.wraps(here)
    def watched_look(sim: Any, *pose: Any, **named: Any) -> Any:
        watcher = _playing(sim)
        if pose or named or watcher is None:
            return elsewhere(sim, *pose, **named)
        with watcher:
            return here(sim)

    kind.get_observations_at = watched_look


def _wrap_follower(kind: Any) -> None:
    for name in ("next_action_along", "find_path"):
        setattr(kind, name, _giving("navmesh_follower", getattr(kind, name), lambda follower: follower.agent))


def _giving(aid: str, method: Any, holder_of: Callable[[Any], Any] = lambda holder: holder) -> Any:
    @functools.wraps(method)
    def watched(self: Any, *arguments: Any, **named: Any) -> Any:
        watcher = _playing(holder_of(self))
        if watcher is None:
            return method(self, *arguments, **named)
        watcher.use(aid)
        with watcher:
            return method(self, *arguments, **named)

    return watched
