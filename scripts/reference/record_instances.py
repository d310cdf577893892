"""Records stock habitat's instance ImageNav, or GOAT-Bench's own code. Runs in the objnav image."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

import click
import numpy as np
from PIL import Image

from objnav.sim.backends.habitat import egl
from scripts.reference import recording
from scripts.reference.recording import FORWARD, LEFT, RIGHT, STOP
from scripts.reference.reference_envs import goat_env, imagenav_env

if TYPE_CHECKING:
    import habitat

_SUBTASK_STOP = 6
_POLICIES = ("follow", "detour", "wander", "short")
_PATH = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command()
@click.argument("index", type=_PATH)
@click.argument("scenes", type=_PATH)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--goat", type=_PATH, help="A checkout of Ram81/goat-bench. Without it, ImageNav is played.")
@click.option("--traces", default=32, show_default=True, help="The episodes are played in turn.")
@click.option("--photos", default=2, show_default=True, help="How many goal photographs to keep.")
@click.option("--seed", default=1, show_default=True)
def main(
    index: Path, scenes: Path, out: Path, goat: Path | None, traces: int, photos: int, seed: int
) -> None:
    """Play the split INDEX in the folder SCENES, and write traces/ and photos/ to OUT."""
    egl.select_device(egl.CPU)
    name = "goat" if goat else "imagenav"
    with goat_env(goat, index, scenes, egl.CPU) if goat else imagenav_env(index, scenes, egl.CPU) as env:
        player = _Player(env, np.random.default_rng(seed), out / "photos", name, photos)
        episodes = sorted(itertools.islice(itertools.cycle(env.episodes), traces), key=lambda e: e.scene_id)
        recording.write_gz(out / f"traces/{name}.json.gz", [player.play(episode) for episode in episodes])


class _Player:
    def __init__(
        self, env: habitat.Env, rng: np.random.Generator, folder: Path, name: str, photos: int
    ) -> None:
        self._env, self._rng = env, rng
        self._unused_files = [folder / f"{name}-{number}.png" for number in range(photos)]
        self._photographed: set[str] = set()

    def play(self, episode: Any) -> dict[str, Any]:
        env = self._env
        env.current_episode = episode
        observations = env.reset()
        is_goat = hasattr(episode, "tasks")
        trace: dict[str, Any] = {"scene": Path(episode.scene_id).stem, "episode_id": str(episode.episode_id)}
        trace.update(actions=[], collisions=[], positions=[], photos={})
        for number, points in enumerate(_goal_points(episode)):
            self._keep_photo(trace, number, episode, observations)
            gives_up = is_goat and self._rng.random() < 0.03
            for action in [STOP] if gives_up else self._actions(points, is_goat):
                env.step(action)
                if action == FORWARD and env.sim.previous_step_collided:
                    trace["collisions"].append(len(trace["actions"]))
                trace["actions"].append(action)
                trace["positions"].append(recording.rounded(env.sim.get_agent_state().position, 4))
            if env.episode_over:
                break
        metrics = env.get_metrics()
        nested = {name: v for each in metrics.values() if isinstance(each, dict) for name, v in each.items()}
        return {
            **trace,
            "metrics": {name: np.array(v, float).tolist() for name, v in (nested or metrics).items()},
        }

    def _actions(self, points: list[list[float]], is_goat: bool) -> Iterator[int]:
        policy = self._rng.choice(_POLICIES, p=[0.3, 0.45, 0.15, 0.1])
        if policy in ("detour", "wander"):
            moves = self._rng.choice([FORWARD, LEFT, RIGHT, 4, 5], 30, p=[0.65, 0.2, 0.09, 0.03, 0.03])
            yield from moves.tolist()
        if policy != "wander":
            yield from itertools.islice(self._shortest_way(points), 6 if policy == "short" else 200)
        yield _SUBTASK_STOP if is_goat else STOP

    def _shortest_way(self, points: list[list[float]]) -> Iterator[int]:
        import habitat_sim
        from habitat.tasks.nav.shortest_path_follower import ShortestPathFollower

        sim, path = self._env.sim, habitat_sim.MultiGoalShortestPath()
        path.requested_start, path.requested_ends = (
            sim.get_agent_state().position,
            np.array(points, np.float32),
        )
        if sim.pathfinder.find_path(path):
            follower = ShortestPathFollower(sim, self._rng.choice([0.08, 0.2, 0.26]), return_one_hot=False)
            yield from itertools.takewhile(
                bool, iter(lambda: int(follower.get_next_action(path.points[-1])), None)
            )

    def _keep_photo(self, trace: dict[str, Any], number: int, episode: Any, observations: Any) -> None:
        """Keep one photograph of each scene, as long as there are files for them."""
        if not self._unused_files or episode.scene_id in self._photographed:
            return
        photo = (
            _goat_photo(self._env, episode, number)
            if hasattr(episode, "tasks")
            else observations["instance_imagegoal"]
        )
        if photo is not None:
            file = self._unused_files.pop(0)
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo).save(file)
            trace["photos"][number] = file.name
            self._photographed.add(episode.scene_id)


def _goal_points(episode: Any) -> list[list[list[float]]]:
    if not hasattr(episode, "tasks"):
        return [[view.agent_state.position for view in episode.goals[0].view_points]]
    return [
        [view["agent_state"]["position"] for goal in goals for view in goal["view_points"]]
        for goals in episode.goals
    ]


def _goat_photo(env: habitat.Env, episode: Any, number: int) -> np.ndarray | None:
    """Render a photograph with habitat-lab's sensor, as GOAT does when it makes its goal embeddings."""
    from habitat.tasks.nav.instance_image_nav_task import InstanceImageGoalSensor, InstanceImageParameters

    subtask = episode.tasks[number]
    if subtask[1] != "image":
        return None
    sensor = InstanceImageGoalSensor.__new__(
        InstanceImageGoalSensor
    )  # whose __init__ wants ImageNav's dataset
    sensor._sim = env.sim
    camera = InstanceImageParameters(**episode.goals[number][0]["image_goals"][subtask[3]])
    return np.array(sensor._get_instance_image_goal(camera))


if __name__ == "__main__":
    main()
