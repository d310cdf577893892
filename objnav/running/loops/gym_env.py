"""A Gymnasium environment over a server, for any task."""

from __future__ import annotations

import logging
import operator
import os
import sys
from typing import TYPE_CHECKING, Any, ClassVar, Collection, Dict, Iterable, Sequence

import gymnasium
import numpy as np
from gymnasium import spaces

from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks import EGOCENTRIC, Goal
from objnav.core.errors import InputError, Range, no_such, unknown_name
from objnav.serving.client.client import Client
from objnav.serving.client.results import Snapshot

if TYPE_CHECKING:
    from objnav.running.loops.open_run import OpenRun

log = logging.getLogger(__name__)

Observations = Dict[str, Any]


class NavigationEnv(gymnasium.Env[Observations, int]):
    """`reset(options={"episode": E})` takes an index or a (scene, episode_id).

    Without it, a seed draws an episode, and no seed takes the one after the last. The reward is always 0;
    `info["metrics"]` comes with the last step. In ObjectNav, `objectgoal` is the episode file's id for
    the category, as in habitat, and indexes `categories`. If an episode has several goals, or one that is
    neither a category nor a route, `info["goal"]` is the current `Goal`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]

    def __init__(
        self,
        server: Client | str,
        render_mode: str | None = None,
        sensors: Sequence[str] = (),
        *,
        out: str | os.PathLike[str] | None = None,
        **run_options: Any,
    ) -> None:
        """A `Client` stays open when the environment closes; a connection made from a URL does not.

        `sensors` adds those that are given only on request, such as "semantic". With `out`, episodes are
        recorded there, and `reset` takes the next of `run.remaining`. `run_options` are for `open_run`.
        """
        if render_mode not in (None, "rgb_array"):
            raise unknown_name("render mode", render_mode, self.metadata["render_modes"])
        if run_options and out is None:
            raise InputError(
                f"{next(iter(run_options))} is for a recorded run. Give out= too, or leave it out."
            )
        self.render_mode = render_mode
        self._owns_client = isinstance(server, str)
        self.client = Client(server) if isinstance(server, str) else server
        self._driver = self.client  # in a recorded run, only the run's own client may move the agent
        self.run: OpenRun | None = None
        self.episodes = self.client.episodes()
        # `objectgoal` has a fixed meaning only if every episode has one goal, which is a category.
        has_categories = all("category_id" in listing for listing in self.episodes)
        ids = self.client.provenance()["categories"] if has_categories else {}
        names = {number: name for name, number in ids.items()}
        self.categories = [names.get(number, "") for number in range(max(names, default=-1) + 1)]
        self._goal: Goal | None = None
        self._index = -1

        task = self.client.task()
        units = self.client.depth_units or task.definition.depth_units
        offered = {each.name: each.space(task, units) for each in task.definition.sensors if each.space}
        _require_known("sensor", sensors, offered)
        self._spaces = {
            name: space
            for name, space in offered.items()
            if self.client.sensors[name].node == EGOCENTRIC or name in sensors
        }
        senses: dict[str, spaces.Space[Any]] = {name: _box(*space) for name, space in self._spaces.items()}
        if self.categories:
            senses["objectgoal"] = spaces.Discrete(len(self.categories))
        self.observation_space = spaces.Dict(senses)
        self.action_space = spaces.Discrete(max(task.actions) + 1)  # type: ignore[assignment]
        if out is not None:
            from objnav.running.loops.open_run import open_run

            if run_options.keys() & {"dataset", "split", "overrides", "preset"}:
                raise InputError(
                    "An environment plays what its server serves. Give data and settings to that."
                )
            given = self.client
            self.run = open_run(
                out, server=given.url, token=given.token, depth_units=given.depth_units, **run_options
            )
            if self._owns_client:
                given.close()
            self.client, self._driver = self.run.client, self.run.lease_client

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        _require_known("reset option", options or (), ["episode"])
        given, count = (options or {}).get("episode"), len(self.episodes)
        chosen = None if given is None else self._key_of(given)
        if self.run is None or not self._begin_recorded(self.run, chosen):
            default = (self._index + 1) % count if seed is None else int(self.np_random.integers(count))
            self._driver.select(default if chosen is None else chosen)
        self._index = self._driver.status()["episode_index"]
        listing = self.episodes[self._index]
        info = {name: value for name, value in listing.items() if name != "goals"}
        self._goal = None
        if "goals" in listing:  # which the other keys cannot describe
            info["goal"] = self._goal = self._driver.goal()
        return self._observations(self._driver.observe()), info

    def step(self, action: int) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        recorded = self.run.current if self.run else None
        step = recorded.execute(action, observe=True) if recorded else self._driver.step(action, observe=True)
        observations = self._observations(step.snapshot or self._driver.observe())
        info = dict(step.info)
        if self.run:  # the pose would be an aid that the record could not tell from one that was never read
            del info["position"], info["orientation"]
        if self._goal:
            if self._goal.index != step.goal_index:
                self._goal = self._driver.goal()
            info["goal"] = self._goal
        return observations, 0.0, step.terminated, step.truncated, info

    def render(self) -> Any:
        return self._driver.observe().rgb if self.render_mode else None

    def close(self) -> None:
        if self.run is not None:
            self.run.close(sys.exc_info()[1])  # in a `finally`, an error's episode is then played again
        elif self._owns_client:
            self.client.close()

    def _key_of(self, episode: Any) -> EpisodeKey:
        """Raises `InputError` unless it is an index of any integer type, or a (scene, episode_id)."""
        keys = [EpisodeKey(each["scene"], each["episode_id"]) for each in self.episodes]
        if isinstance(episode, (tuple, list)) and len(episode) == 2:
            key = EpisodeKey(*map(str, episode))
            if key not in keys:
                raise no_such("The split", "episode", key, map(str, keys))
            return key
        index = operator.index(episode) if hasattr(episode, "__index__") else episode
        return keys[Range(0, len(keys) - 1, whole=True).validate("The episode's index", index)]

    def _begin_recorded(self, run: OpenRun, chosen: EpisodeKey | None) -> bool:
        """False if it has a record, as it may after a wrapper has reset once more than was asked."""
        remaining = run.remaining
        if chosen in remaining or (chosen is None and remaining):
            run.begin(chosen)
            return True
        run.give_up()
        log.warning("This episode is not one that %s still lacks, so it is played unrecorded.", run.folder)
        return False

    def _observations(self, snapshot: Snapshot) -> Observations:
        readings = dict(snapshot.sensors)
        for name in self._spaces.keys() - readings.keys():
            readings.update(self._driver.sense(name))
            aid = self.client.sensors[name].aid
            if aid and self.run and self.run.current:
                self.run.note_aid(self.run.current.key, aid.value)
        observations = {
            name: np.asarray(readings[name], space.dtype).reshape(space.shape)
            for name, space in self._spaces.items()
        }
        if self.categories:
            return {**observations, "objectgoal": np.int64(self.episodes[self._index]["category_id"])}
        return observations


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    unknown = [name for name in names if name not in known]
    if unknown:
        raise unknown_name(kind, unknown[0], known)


def _box(low: float, high: float, shape: tuple[int, ...], dtype: str) -> spaces.Box:
    return spaces.Box(np.full(shape, low, dtype), np.full(shape, high, dtype), dtype=np.dtype(dtype).type)
