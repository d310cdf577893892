"""What both recorders share. They use none of objnav's task layer, which their recordings check."""

from __future__ import annotations

import gzip
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator

import click
import numpy as np

from objnav.sim.backends.habitat import egl

if TYPE_CHECKING:
    import habitat_sim

STOP, FORWARD, LEFT, RIGHT = range(4)


def recorder(record: Callable[[Path, np.random.Generator], None]) -> click.Command:
    """A command that calls `record` with a data root that has houses, and a seeded generator."""

    @click.command(help=record.__doc__)
    @click.argument("root", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
    @click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
    def command(root: Path, seed: int) -> None:
        if not houses(root):
            raise click.UsageError(f"{root} has no houses. Copy the sample's scene_datasets into it.")
        egl.select_device(egl.CPU)
        record(root, np.random.default_rng(seed))

    return command


def houses(root: Path) -> list[Path]:
    return sorted(glb for glb in root.glob("scene_datasets/reference/*/*.glb") if glb.stem == glb.parent.name)


def objects_in(glb: Path) -> list[dict[str, Any]]:
    """Each one's category, its floor's height, and its box's corners with Y up."""
    return list(json.loads(Path(__file__).with_name("objects.json").read_bytes())[glb.stem])


def open_house(
    glb: Path, agent: habitat_sim.AgentConfiguration, *, sliding: bool = True
) -> habitat_sim.Simulator:
    import habitat_sim

    config = habitat_sim.SimulatorConfiguration()
    config.scene_id, config.gpu_device_id, config.allow_sliding = str(glb), egl.CPU, sliding
    return habitat_sim.Simulator(habitat_sim.Configuration(config, [agent]))


def write_gz(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(document, separators=(",", ":")).encode(), mtime=0))


def rounded(values: Iterable[float], digits: int = 6) -> list[float]:
    return [round(float(value), digits) for value in values]


def start_fields(glb: Path, position: Iterable[float], yaw: float, digits: int) -> dict[str, Any]:
    return {
        "scene_id": f"reference/{glb.stem}/{glb.name}",
        "start_position": rounded(position, digits),
        "start_rotation": rounded([0, np.sin(yaw / 2), 0, np.cos(yaw / 2)], digits),
    }


def pose_fields(state: habitat_sim.AgentState) -> dict[str, Any]:
    turn = state.rotation
    return {"position": rounded(state.position), "rotation": rounded([turn.x, turn.y, turn.z, turn.w])}


def until_stop(next_action: Callable[[], int | None], most: int) -> Iterator[int]:
    """A follower's actions until it has arrived or taken `most`, and then STOP."""
    for _ in range(most):
        if not (action := next_action()):
            break
        yield int(action)
    yield STOP
