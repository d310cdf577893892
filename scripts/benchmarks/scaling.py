"""How the evaluator's time and memory grow with the number of episodes.

    python scripts/benchmarks/scaling.py [--episodes 2000 --episodes 20000] [--max-steps 2]

The sample's episodes are repeated to each size, and `objnav eval` plays them with the random agent on the
embedded backend. Episodes are short, so that the evaluator's own cost is what shows. Exits 1 on a miss.
"""

from __future__ import annotations

import gzip
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil

from objnav.benchmarks.episodes import SAMPLE_ROOT, open_split
from objnav.benchmarks.episodes.files import load_json

MEMORY_LIMIT_MB = 500
LINEARITY_LIMIT = 1.25  # the largest run's time per episode, against the smallest run's


def repeat_sample(folder: Path, episodes: int, dataset: str = "sample", *, sunken: bool = False) -> Path:
    """Write a split of so many episodes by repeating another's, and give its index file.

    `sunken` lowers two objects' viewpoints in three below the navmesh, as in HM3D v2.
    """
    index, *scene_files = open_split(dataset).files
    (folder / "content").mkdir(parents=True)
    for number, file in enumerate(scene_files):
        document = load_json(file)
        share = len(range(number, episodes, len(scene_files)))
        document["episodes"] = list(itertools.islice(itertools.cycle(document["episodes"]), share))
        objects = [goal for goals in document["goals_by_category"].values() for goal in goals]
        for view in (
            view for number, goal in enumerate(objects) if number % 3 for view in goal["view_points"]
        ):
            view["agent_state"]["position"][1] -= 0.15 * sunken
        (folder / "content" / file.name).write_bytes(gzip.compress(json.dumps(document).encode()))
    (folder / index.name).write_bytes(index.read_bytes())
    return folder / index.name


def measure(folder: Path, episodes: int, max_steps: int) -> tuple[float, float]:
    """The seconds that the whole command takes, its report included, and its own process's peak in MB."""
    command = [sys.executable, "-m", "objnav", "eval", "--agent", "random", "--backend", "embedded"]
    command += ["--dataset", str(repeat_sample(folder / "val", episodes)), "--data-root", str(SAMPLE_ROOT)]
    command += ["--max-steps", str(max_steps), "--out", str(folder / "run")]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as evaluator:
        while evaluator.poll() is None:
            peak = max(peak, evaluator.memory_info().rss)
            time.sleep(0.02)
    if evaluator.returncode:
        raise click.ClickException(f"objnav eval failed on {episodes} episodes.")
    return time.perf_counter() - started, peak / 1e6


@click.command(help=__doc__)
@click.option("--episodes", "sizes", multiple=True, default=(2_000, 20_000), type=click.IntRange(3))
@click.option("--max-steps", default=2)
def main(sizes: tuple[int, ...], max_steps: int) -> None:
    click.echo("| Episodes | Seconds | ms per episode | Evaluator's peak (MB) |\n|---|---|---|---|")
    costs, peaks = [], []
    for episodes in sorted(sizes):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = measure(Path(folder), episodes, max_steps)
        costs.append(seconds / episodes)
        peaks.append(peak)
        click.echo(f"| {episodes:,} | {seconds:.1f} | {1000 * costs[-1]:.1f} | {peak:.0f} |")
    if costs[-1] > LINEARITY_LIMIT * costs[0] or max(peaks) >= MEMORY_LIMIT_MB:
        raise click.ClickException(f"Missed: time must grow linearly, in under {MEMORY_LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
