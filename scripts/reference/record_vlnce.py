"""Makes R2R-style episodes, and records habitat-sim 0.1.7 on them. Runs in the vlnce image."""

from __future__ import annotations

import math
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

import numpy as np
from fastdtw import fastdtw

from scripts.reference import recording
from scripts.reference.recording import FORWARD, LEFT, RIGHT, STOP, rounded, write_gz

_SPLIT = "datasets/vlnce/reference/val"
_EPISODES_PER_HOUSE = 5
_SUCCESS_RADIUS = 3.0
_MOVES = {FORWARD: ("move_forward", 0.25), LEFT: ("turn_left", 15), RIGHT: ("turn_right", 15)}


def record(root: Path, rng: np.random.Generator) -> None:
    """Write VLN-CE episodes, their ground truth, navmeshes and traces for the houses under ROOT."""
    by_house = {
        glb: _make_episodes(glb, rng, first_id=1 + number * _EPISODES_PER_HOUSE)
        for number, glb in enumerate(recording.houses(root))
    }
    truth, traces = {}, []
    for glb, episodes in by_house.items():
        for episode in episodes:
            walker = _Walker(glb, episode, rng)
            ideal = walker.play(walker.follow())
            steps = zip(ideal["states"], [FORWARD, *ideal["actions"]])
            locations = [state["position"] for state, action in steps if action == FORWARD]
            truth[episode["episode_id"]] = {
                "locations": locations,
                "actions": ideal["actions"],
                "forward_steps": len(locations) - 1,
            }
            plans = {
                "follow": walker.follow(),
                "detour": chain(walker.wander(50), walker.follow()),
                "wander": chain(walker.wander(120), [STOP]),
            }
            for policy, plan in plans.items():
                trace = {"policy": policy, "scene": glb.stem, "episode_id": str(episode["episode_id"])}
                traces.append({**trace, **walker.play(plan), "metrics": walker.metrics(locations)})
            walker.close()
    vocabulary = {"word_list": ["<pad>", "<unk>"]}
    write_gz(
        root / _SPLIT / "val.json.gz",
        {"episodes": list(chain(*by_house.values())), "instruction_vocab": vocabulary},
    )
    write_gz(root / _SPLIT / "val_gt.json.gz", truth)
    write_gz(root / "traces/r2r.json.gz", traces)


def _make_episodes(glb: Path, rng: np.random.Generator, first_id: int) -> list[dict[str, Any]]:
    import habitat_sim

    sim = recording.open_house(glb, habitat_sim.AgentConfiguration())
    settings = habitat_sim.NavMeshSettings()
    settings.set_defaults()
    sim.recompute_navmesh(sim.pathfinder, settings)
    sim.pathfinder.save_nav_mesh(str(glb.with_suffix(".navmesh")))
    if first_id == 1:  # the shipped episodes begin at the first house's second random point
        sim.pathfinder.get_random_navigable_point()
    top_floor = max(item["floor"] for item in recording.objects_in(glb))
    episodes: list[dict[str, Any]] = []
    while len(episodes) < _EPISODES_PER_HOUSE:
        path = habitat_sim.ShortestPath()
        path.requested_start = sim.pathfinder.get_random_navigable_point()
        path.requested_end = sim.pathfinder.get_random_navigable_point()
        is_indoors = path.requested_start[1] < top_floor + 1  # the roof is walkable too
        if sim.pathfinder.find_path(path) and path.geodesic_distance > 6 and is_indoors:
            yaw = rng.uniform(0, 2 * np.pi)
            episodes.append(
                {
                    **dict.fromkeys(("episode_id", "trajectory_id"), first_id + len(episodes)),
                    **recording.start_fields(glb, path.requested_start, yaw, digits=6),
                    "info": {"geodesic_distance": path.geodesic_distance},
                    "goals": [{"position": rounded(path.requested_end), "radius": _SUCCESS_RADIUS}],
                    "instruction": {
                        "instruction_text": _describe(path.points, yaw),
                        "instruction_tokens": [],
                    },
                    "reference_path": [rounded(point) for point in path.points],
                }
            )
    sim.close()
    return episodes


def _describe(corners: Sequence[np.ndarray], yaw: float) -> str:
    sentences = []
    for start, end in zip(corners, corners[1:]):
        length, rise = math.dist(start, end), end[1] - start[1]
        if length <= 0.8:
            continue
        heading = math.atan2(start[0] - end[0], start[2] - end[2])
        turn, yaw = math.remainder(heading - yaw, math.tau), heading
        side = "around" if abs(turn) > 2.5 else "left" if turn > 0 else "right"
        verb = "Walk" if abs(turn) < 0.5 else f"Turn {side} and walk"
        stairs = "" if abs(rise) < 0.8 else f" {'up' if rise > 0 else 'down'} the stairs"
        sentences.append(f"{verb} about {round(length)} m{stairs}.")
    return " ".join([*sentences, "Stop there."])


class _Walker:
    """R2R's body in one episode. Habitat's default agent has that body, and slides along walls."""

    def __init__(self, glb: Path, episode: dict[str, Any], rng: np.random.Generator) -> None:
        import habitat_sim

        moves = {
            action: habitat_sim.ActionSpec(name, habitat_sim.ActuationSpec(amount))
            for action, (name, amount) in _MOVES.items()
        }
        self._sim = recording.open_house(glb, habitat_sim.AgentConfiguration(action_space=moves))
        self._start = habitat_sim.AgentState(
            np.array(episode["start_position"], "f"), episode["start_rotation"]
        )
        self._goal = np.array(episode["goals"][0]["position"])
        self._rng = rng
        self._visited: list[
            tuple[tuple[float, ...], float]
        ] = []  # each position, with its distance to the goal

    def close(self) -> None:
        self._sim.close()

    def follow(self) -> Iterator[int]:
        from habitat_sim.errors import GreedyFollowerError

        follower = self._sim.make_greedy_follower(
            0, 0.5, stop_key=STOP, forward_key=FORWARD, left_key=LEFT, right_key=RIGHT
        )
        try:
            yield from recording.until_stop(lambda: follower.next_action_along(self._goal), 300)
        except GreedyFollowerError:
            yield STOP

    def wander(self, steps: int) -> Iterator[int]:
        yield from self._rng.choice(list(_MOVES), steps, p=[0.66, 0.17, 0.17]).tolist()

    def play(self, plan: Iterable[int]) -> dict[str, Any]:
        """Every plan ends with STOP."""
        agent = self._sim.get_agent(0)
        agent.set_state(self._start)
        self._visited.clear()
        actions, states = [], [self._state()]
        for action in plan:
            collided = action != STOP and bool(agent.act(action))
            actions.append(action)
            states.append({**self._state(), "collided": collided})
        return {"actions": actions, "states": states}

    def metrics(self, ground_truth: Sequence[Sequence[float]]) -> dict[str, float]:
        """Of the last play, from the measures' published definitions."""
        positions, distances = zip(*self._visited)
        walked = sum(map(math.dist, positions, positions[1:]))
        success = float(distances[-1] < _SUCCESS_RADIUS)
        warping, _ = fastdtw([position for position, _ in groupby(positions)], ground_truth, dist=math.dist)
        ndtw = math.exp(-warping / (_SUCCESS_RADIUS * len(ground_truth)))
        return {
            "distance_to_goal": distances[-1],
            "success": success,
            "spl": success * distances[0] / max(distances[0], walked),
            "ndtw": ndtw,
            "sdtw": success * ndtw,
            "path_length": walked,
            "oracle_success": float(min(distances) < _SUCCESS_RADIUS),
            "steps_taken": float(len(positions) - 1),
        }

    def _state(self) -> dict[str, Any]:
        import habitat_sim

        state, path = self._sim.get_agent(0).get_state(), habitat_sim.ShortestPath()
        path.requested_start, path.requested_end = state.position, self._goal
        self._sim.pathfinder.find_path(path)
        self._visited.append((tuple(state.position.tolist()), path.geodesic_distance))
        return {**recording.pose_fields(state), "distance_to_goal": round(path.geodesic_distance, 6)}


if __name__ == "__main__":
    recording.recorder(record)()
