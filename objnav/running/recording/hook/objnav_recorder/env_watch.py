"""Records a `habitat.Env`: wraps its methods, so that each one reports its events to an `EnvWatcher`."""

import functools
import os
import sys
import time
import weakref
from typing import Any, List, Set, Tuple

from . import agent_watch, facts, sensor_watch, simulator_watch
from .journal import WATCHER, Watcher, playing

UNRECORDED = "_objnav_unrecorded"  # an attribute of an env: its next episode is only a filler

# Each gives an aid, if it is used between two steps.
_SIMULATOR_AIDS = {
    "get_agent_state": "world_pose",
    "make_greedy_follower": "navmesh_follower",
    "pathfinder": "map",
    "semantic_scene": "semantic",
}
_HABITAT = ("habitat", "habitat_baselines")


class EnvWatcher(Watcher):
    _agent: Any
    _pose: List[float]

    def __init__(self, env: Any) -> None:
        super().__init__()
        self._env = weakref.ref(env)  # which is then freed as soon as it would have been
        self._described = ""  # the navmesh of the last Conditions
        self._noted_reads: Set[Tuple[str, str]] = set()
        self.sensor_reads: Set[Tuple[str, str]] = set()  # an aid, and the stock sensor that read it, if any
        self.has_acted = False

    @property
    def env(self) -> Any:
        return self._env()

    def before_reset(self) -> None:
        """End the episode. After a fault the next one gets a new journal: the disk may have space again."""
        self.is_playing = self._has_failed = False
        self._episode, self.sensor_reads = "", set()
        self.tell(sensor_watch.attach, self.env, self)

    def begin(self) -> None:
        env = self.env
        current = env.current_episode
        self._episode = f"{facts.scene_name(current.scene_id)}/{current.episode_id}"
        agent_watch.wrap_once(type(env.sim), _wrap_simulator)
        setattr(env.sim, WATCHER, self)
        agent_watch.attach(env.sim.agents[0], self)
        if self._journal is None:
            self._open(facts.env_process(env))
            self._described = ""
        self._aids.clear()
        self._noted_reads.clear()
        self.has_acted, self.is_playing = False, True
        self._agent = weakref.proxy(env.sim.agents[0])
        self._pose = facts.pose(self._agent)
        # A VectorEnv's worker begins the next episode whether or not anyone wants it.
        automatic = facts.is_in_vector_worker()
        self._note("Reset", time=time.time(), pose=self._pose, automatic=automatic, **facts.episode(current))
        self._note_modules()
        self._write()

    def leave(self) -> None:
        """End the last episode without beginning another."""
        self.has_acted = False
        if self._journal:
            self._note("Closed")
            self._write()

    def catch_up(self, agent: Any, is_outside: bool) -> None:
        """Record any change of pose that no action caused."""
        pose = facts.pose(agent)
        if pose != self._pose:
            self._pose = pose
            self._note_action("Jump", pose=pose, outside=is_outside)

    def placed(self, agent: Any, _is_initial: bool) -> None:
        self.catch_up(agent, True)

    def moved(self, agent: Any, action_id: Any, is_outside: bool) -> None:
        self._pose = facts.pose(agent)
        self._note_action("Move", pose=self._pose, outside=is_outside, **facts.move(agent, action_id))

    def before_step(self) -> None:
        self.catch_up(self._agent, True)

    def stepped(self, action: Any) -> None:
        env = self.env
        self.catch_up(self._agent, False)
        self.is_playing = not env.episode_over
        self._note_action(
            "Step",
            time=time.time(),
            action=facts.action_name(env, action),
            stopped=bool(getattr(env.task, "is_stop_called", False)),
            metrics=None if self.is_playing else facts.metrics(env),
        )
        if not self.is_playing:
            self._note_modules()
        self._write()

    def _note_action(self, event: str, **fields: Any) -> None:
        if not self.has_acted:  # and not at the reset, after which some methods build another navmesh
            self.has_acted = True
            self._describe()
        for aid, sensor in sorted(self.sensor_reads - self._noted_reads):
            self._noted_reads.add((aid, sensor))
            self._note("Use", aid=aid, sensor=sensor)
        self._note(event, **fields)
        if fields.get("outside"):  # no Step may follow
            self._write()

    def _describe(self) -> None:
        env = self.env
        navmesh = self._save_navmesh(os.fspath(env.current_episode.scene_id), env.sim.pathfinder)
        if navmesh != self._described:
            self._described = navmesh
            self._note("Conditions", navmesh=navmesh, **facts.env_conditions(env))


def watch(module: Any) -> None:
    kind = module.Env
    init, reset, step, get_metrics = kind.__init__, kind.reset, kind.step, kind.get_metrics

    @functools.wraps(init)
    def watched_init(env: Any, *arguments: Any, **named: Any) -> None:
        simulator_watch.stand_down()
        init(env, *arguments, **named)

    @functools.wraps(reset)
    def watched_reset(env: Any) -> Any:
        watcher = vars(env).setdefault(WATCHER, EnvWatcher(env))
        watcher.before_reset()
        observations = reset(env)
        watcher.tell(watcher.leave if getattr(env, UNRECORDED, False) else watcher.begin)
        return observations

    @functools.wraps(step)
    def watched_step(env: Any, action: Any, **others: Any) -> Any:
        watcher = playing(env)
        if watcher is None:
            return step(env, action, **others)
        watcher.tell(watcher.before_step)
        with watcher:
            observations = step(env, action, **others)
        watcher.tell(watcher.stepped, action)
        return observations

    @functools.wraps(get_metrics)
    def watched_get_metrics(env: Any) -> Any:
        watcher = playing(env)
        # Habitat's own wrappers read them at every step, whether or not an agent is shown them.
        if watcher and sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] not in _HABITAT:
            watcher.use("early_metrics")
        return get_metrics(env)

    kind.__init__, kind.reset, kind.step = watched_init, watched_reset, watched_step
    kind.get_metrics = watched_get_metrics


def _wrap_simulator(kind: Any) -> None:
    for name, aid in _SIMULATOR_AIDS.items():
        found = getattr(kind, name)
        if isinstance(found, property):
            setattr(kind, name, property(agent_watch.giving(aid, found.fget), found.fset))
        else:
            setattr(kind, name, agent_watch.giving(aid, found))
    here, elsewhere = kind.get_observations_at, agent_watch.giving("panorama", kind.get_observations_at)

    @functools.wraps(here)
    def watched_look(sim: Any, *pose: Any, **named: Any) -> Any:
        watcher = playing(sim)
        if watcher is None:
            return here(sim, *pose, **named)
        if not pose and not named:
            with watcher:
                return here(sim)
        observations = elsewhere(sim, *pose, **named)
        if not watcher.depth:  # the code may have asked to keep the agent there
            watcher.tell(watcher.catch_up, sim.agents[0], True)
        return observations

    kind.get_observations_at = watched_look
