"""Makes open-vocabulary episodes in HM3D-OVON's format. Runs in the objnav image."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from scripts.reference import recording
from scripts.reference.record_objectnav import goals_in

_SPLIT = "datasets/ovon/reference/val"
_EPISODES_PER_HOUSE = 4
_NAMES = {"tv_monitor": "television set", "plant": "potted plant", "sofa": "couch"}
_CHILDREN = {"chair": ["couch", "bar stool"], "couch": ["chair"], "bed": ["bunk bed"]}  # no house has a stool


def make(root: Path, rng: np.random.Generator) -> None:
    """Write HM3D-OVON episodes for the houses under ROOT."""
    recording.write_gz(root / _SPLIT / "val.json.gz", {"episodes": []})
    for glb in recording.houses(root):
        recording.write_gz(root / _SPLIT / f"content/{glb.stem}.json.gz", _episodes(glb, rng))


def _episodes(glb: Path, rng: np.random.Generator) -> dict[str, Any]:
    import habitat_sim

    settings = habitat_sim.NavMeshSettings()
    settings.agent_height, settings.agent_radius, settings.agent_max_climb, settings.cell_height = (
        1.41,
        0.17,
        0.1,
        0.05,
    )
    body = habitat_sim.AgentConfiguration(sensor_specifications=[habitat_sim.CameraSensorSpec()])
    goals, episodes = {}, []
    with recording.open_house(glb, body) as sim:
        sim.recompute_navmesh(sim.pathfinder, settings)
        for objects in goals_in(glb, sim.pathfinder, spacing=0.25).values():
            name = _NAMES.get(objects[0]["object_category"], objects[0]["object_category"])
            goals[name] = [
                {**each, "object_category": name, "object_id": f"{name}_{each['object_id']}"}
                for each in objects
            ]
        names = sorted(goals, key=lambda name: name not in _CHILDREN)
        while len(episodes) < _EPISODES_PER_HOUSE:
            name, path = names[len(episodes) % len(names)], habitat_sim.MultiGoalShortestPath()
            objects = [each for kind in (name, *_CHILDREN.get(name, ())) for each in goals.get(kind, ())]
            ends = [view["agent_state"]["position"] for each in objects for view in each["view_points"]]
            path.requested_start = start = sim.pathfinder.get_random_navigable_point()
            path.requested_ends = np.array(ends, np.float32)
            if sim.pathfinder.find_path(path) and path.geodesic_distance > 2:
                episodes.append(
                    {
                        "episode_id": str(100 + 7 * len(episodes)),  # which are not renumbered
                        **recording.start_fields(glb, start, rng.uniform(0, 2 * np.pi), digits=5),
                        "goals": [],
                        "object_category": name,
                        "children_object_categories": _CHILDREN.get(name, []),
                    }
                )
    return {
        "goals_by_category": {f"{glb.name}_{name}": each for name, each in goals.items()},
        "episodes": episodes,
    }


if __name__ == "__main__":
    recording.recorder(make)()
