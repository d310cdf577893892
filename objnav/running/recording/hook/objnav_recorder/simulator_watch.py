"""Records a `habitat_sim.Simulator` that no `Env` drives.

Such a simulator knows nothing of episodes. Its journal holds every pose of every agent, and
../journal/placements.py finds the episodes in it.
"""

import functools
import sys
import time
import weakref
from typing import Any, Dict, List

from . import agent_watch, facts
from .journal import WATCHER, Watcher, playing

_has_env = False


def stand_down() -> None:
    """Watch no further simulator. In a process with an `Env`, the others only help it, as by drawing maps."""
    global _has_env
    _has_env = True


class SimulatorWatcher(Watcher):
    def __init__(self, sim: Any) -> None:
        super().__init__()
        self._sim: Any = weakref.ref(sim)  # which is then freed as soon as it would have been
        self._scene = ""
        self._poses: Dict[int, List[float]] = {}  # by agent
        self._described: Dict[int, str] = {}  # by agent: the navmesh of its last Conditions
        self.is_playing = True

    def scattered(self, number: int) -> None:
        """Habitat has put an agent at a random place, as it does when it loads a scene."""
        self._poses[number] = facts.pose(self._sim().agents[number])
        self._described.pop(number, None)
        if self._journal:
            self._note("Jump", time=time.time(), agent=number, pose=self._poses[number], initial=True)
            self._write()

    def placed(self, agent: Any, is_initial: bool) -> None:
        number = self._prepare(agent)
        self._poses[number] = facts.pose(agent)
        self._aids.clear()  # because this may begin an episode
        self._note("Jump", time=time.time(), agent=number, pose=self._poses[number], initial=is_initial)
        self._write()

    def catch_up(self, agent: Any, _is_outside: bool = True) -> None:
        """Record a pose that the code gave to the agent's scene node directly."""
        if facts.pose(agent) != self._poses.get(self._number_of(agent)):
            self.placed(agent, False)

    def moved(self, agent: Any, action_id: Any, _is_outside: bool) -> None:
        number = self._prepare(agent)
        pose = self._poses[number] = facts.pose(agent)
        move = facts.move(agent, action_id)
        self._note("Move", time=time.time(), agent=number, pose=pose, outside=True, **move)
        self._write()

    def looked(self, numbers: List[int]) -> None:
        for number in numbers:
            self.catch_up(self._sim().agents[number])
            if self._journal:
                self._note("Look", agent=number)
                self._write()

    def closed(self) -> None:
        if self._journal:
            self._note("Closed", time=time.time())
            self._note_modules()
            self._write()
            self._journal.close()
        self.is_playing = False

    def _number_of(self, agent: Any) -> int:
        return next(number for number, each in enumerate(self._sim().agents) if each is agent)

    def _prepare(self, agent: Any) -> int:
        """Note whatever has changed in the simulator, and return the agent's number."""
        sim, number = self._sim(), self._number_of(agent)
        scene = sim.config.sim_cfg.scene_id
        self._episode = f"the episodes in {facts.scene_name(scene)}"
        if self._journal is None:
            self._open(facts.process())
        if scene != self._scene:
            self._scene = scene
            self._note("Scene", scene_file=facts.scene_path(scene))
            self._note_modules()
        navmesh = self._save_navmesh(scene, sim.pathfinder) if sim.pathfinder.is_loaded else ""
        if navmesh != self._described.get(number):
            self._described[number] = navmesh
            self._note("Conditions", agent=number, navmesh=navmesh, **facts.conditions(sim, agent))
        return number


def watch(module: Any) -> None:
    kind = module.Simulator
    initialize_agent, observe, close = kind.initialize_agent, kind.get_sensor_observations, kind.close

    @functools.wraps(initialize_agent)
    def watched_initialize_agent(sim: Any, agent_id: int, initial_state: Any = None) -> Any:
        if _has_env and not isinstance(playing(sim), SimulatorWatcher):
            return initialize_agent(sim, agent_id, initial_state)
        watcher = playing(sim) or SimulatorWatcher(sim)
        setattr(sim, WATCHER, watcher)
        watcher.tell(agent_watch.attach, sim.agents[agent_id], watcher)
        if initial_state is not None:
            return initialize_agent(sim, agent_id, initial_state)
        with watcher:
            agent = initialize_agent(sim, agent_id, initial_state)
        watcher.tell(watcher.scattered, agent_id)
        return agent

    @functools.wraps(observe)
    def watched_observe(sim: Any, agent_ids: Any = 0) -> Any:
        observations = observe(sim, agent_ids)
        watcher = playing(sim)
        if isinstance(watcher, SimulatorWatcher):
            watcher.tell(watcher.looked, [agent_ids] if isinstance(agent_ids, int) else list(agent_ids))
        return observations

    @functools.wraps(close)
    def watched_close(sim: Any, *arguments: Any, **named: Any) -> Any:
        watcher = playing(sim)
        # An error also closes the simulator, and then the episode was interrupted and not ended.
        is_deliberate = sys.exc_info()[0] is None and sys._getframe(1).f_code.co_name != "__del__"
        if isinstance(watcher, SimulatorWatcher) and is_deliberate:
            watcher.tell(watcher.closed)
        return close(sim, *arguments, **named)

    kind.initialize_agent, kind.get_sensor_observations = watched_initialize_agent, watched_observe
    kind.close = watched_close
