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
    """A Gymnasium environment that plays on a server.

    An observation has `rgb`, `depth`, `gps` and `compass`. In ObjectNav it also has `objectgoal`, which is
    the episode file's id for the category, as in habitat. The reward is always 0.

    Args:
        server: A server's URL, or a `Client`. A `Client` stays open when the environment closes.
        render_mode: "rgb_array", or None.
        sensors: Extra sensors to add to the observations, such as "semantic".
        out: A run folder to record the episodes in.
        **run_options: With `out`, further arguments of `open_run`, except the data and the task's settings.

    Attributes:
        categories: The names of the goal categories, indexed by `objectgoal`.
        episodes: The server's episodes, each with its `index`, `scene`, `episode_id` and goal.
        run: With `out`, the open run. Call `reset` while `run.remaining` is not empty.

    Raises:
        ObjnavError: If an argument is wrong, or the server cannot be reached.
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
                    "The environment uses its server's data and settings. Give those to the server instead."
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
        """Start an episode.

        With `out`, the default is the run's next remaining episode. Any other episode is played unrecorded.

        Args:
            seed: Draw a random episode with this seed. Without a seed, the next episode is used.
            options: `{"episode": E}` chooses the episode, by its index or its (scene, episode_id).

        Returns:
            The observation, and an info dict with the same keys as `objnav episodes --json`. If the goal is
            not one category or one route, `info["goal"]` is the current `Goal`.

        Raises:
            ObjnavError: If there is no such episode.
        """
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
        """Take an action.

        Args:
            action: The action's number.

        Returns:
            The observation, a reward of 0, `terminated`, `truncated` and an info dict. After the last step,
                `info["metrics"]` has the metrics. With `out`, the info leaves out the pose in the world.

        Raises:
            ObjnavError: If the action is not valid, or the episode is over.
        """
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
        """Render the agent's view.

        Returns:
            The RGB image, or None if there is no `render_mode`.
        """
        return self._driver.observe().rgb if self.render_mode else None

    def close(self) -> None:
        """Finish any run folder, and close the connection if the environment made it."""
        if self.run is not None:
            self.run.close(sys.exc_info()[1])  # in a `finally`, an error's episode is then played again
        elif self._owns_client:
            self.client.close()

    def _key_of(self, episode: Any) -> EpisodeKey:
        """Find an episode by an index of any integer type, or by its (scene, episode_id)."""
        keys = [EpisodeKey(each["scene"], each["episode_id"]) for each in self.episodes]
        if isinstance(episode, (tuple, list)) and len(episode) == 2:
            key = EpisodeKey(*map(str, episode))
            if key not in keys:
                raise no_such("The split", "episode", key, map(str, keys))
            return key
        index = operator.index(episode) if hasattr(episode, "__index__") else episode
        return keys[Range(0, len(keys) - 1, whole=True).validate("The episode's index", index)]

    def _begin_recorded(self, run: OpenRun, chosen: EpisodeKey | None) -> bool:
        """Return False if the episode already has a record, as when a wrapper resets once too often."""
        remaining = run.remaining
        if chosen in remaining or (chosen is None and remaining):
            run.begin(chosen)
            return True
        run.give_up()
        log.warning(
            "This episode is not among those that remain in %s, so it is played unrecorded.", run.folder
        )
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
