"""Time `objnav report` on a run of 2,000 episodes in 36 scenes, and weigh its page.

A wanderer that uses its whole step budget plays an ObjectNav split once. Its scenes and records are then
repeated under new names, so every floor is stored separately. Exits with 1 if the page reaches 15 MB.
"""

from __future__ import annotations

import dataclasses
import gzip
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from objnav import Action, Agent, Briefing, Observation, evaluate
from objnav.analysis.replay.run_data import RunData
from objnav.benchmarks.episodes import Episode, open_split
from objnav.benchmarks.episodes.files import load_json
from objnav.runs.reader import EPISODES_FILE, HEADER_FILE, REPORT_FILE, Run, load_run
from objnav.runs.writer import encode_record

MAX_MB = 15
SPLIT = "datasets/val"


class Wanderer(Agent):
    """Walks until it hits something and never stops, which makes the longest paths."""

    def reset(self, episode: Briefing) -> None:
        self._random = random.Random(episode.seed)
        self._turns = 0

    def act(self, observation: Observation) -> Action:
        self._turns = self._random.randint(3, 7) if observation.collided else max(0, self._turns - 1)
        return Action.LEFT if self._turns else Action.FORWARD


def empty_split(root: Path) -> Path:
    """Make a split that `copy_scene` can add to, and return its index file."""
    for folder in ("scene_datasets", f"{SPLIT}/content"):
        (root / folder).mkdir(parents=True)
    index = root / SPLIT / "val.json.gz"
    index.write_bytes(gzip.compress(b'{"episodes": []}'))
    return index


def copy_scene(data: RunData, episodes: list[Episode], name: str, root: Path) -> None:
    """Add a scene called `name` with these episodes, all of one scene, to the split under `root`."""
    scene = data.scene(episodes[0])
    if scene is None:
        raise click.ClickException(f"The navmesh of {episodes[0].scene} is missing.")
    (root / "scene_datasets" / f"{name}.glb").symlink_to(scene.file)
    original = load_json(episodes[0].file)
    goals = {
        key.replace(scene.file.name, f"{name}.glb"): v for key, v in original["goals_by_category"].items()
    }
    entries = [
        {**original["episodes"][each.position_in_file], "scene_id": f"{name}.glb"} for each in episodes
    ]
    content = json.dumps({"goals_by_category": goals, "episodes": entries})
    (root / SPLIT / "content" / f"{name}.json.gz").write_bytes(gzip.compress(content.encode(), 1))


def repeated(run: Run, episodes: int, scenes: int, root: Path) -> Path:
    index = empty_split(root)
    (root / "run").mkdir()
    data, played = RunData(run), list(run.episodes())
    hashes = {}
    with (root / "run" / EPISODES_FILE).open("wb") as lines:
        for number, original in zip(range(scenes), itertools.cycle(run.header["scenes"])):
            name, count = f"house{number:06}", len(range(number, episodes, scenes))
            own = [record for record in played if record.scene == original]
            records = list(itertools.islice(itertools.cycle(own), count))
            copy_scene(data, [data.split.find(record.key) for record in records], name, root)
            hashes[name] = run.header["scenes"][original]
            for position, record in enumerate(records):
                lines.write(encode_record(dataclasses.replace(record, scene=name, episode_id=str(position))))
    split = open_split(str(index))
    header = {
        **run.header,
        "data": {
            **run.header["data"],
            "dataset": str(index),
            "split": "val",
            "episode_count": episodes,
            "episode_files": split.file_hashes,
        },
        "selection": {**run.header["selection"], "episodes": [episode.key for episode in split.episodes]},
        "scenes": hashes,
    }
    (root / "run" / HEADER_FILE).write_text(json.dumps(header))
    return root / "run"


@click.command(help=__doc__)
@click.option("--dataset", default="sample", show_default=True, help="The ObjectNav split to repeat.")
@click.option("--episodes", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--scenes", type=click.IntRange(1), default=36, show_default=True)
@click.option("--keep", type=Path, metavar="FILE", help="Save the page here.")
def main(dataset: str, episodes: int, scenes: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        played, root = Path(scratch, "played"), Path(scratch, "data")
        evaluate(Wanderer, dataset, backend="embedded", out=played)
        folder = repeated(load_run(played), episodes, min(scenes, episodes), root)
        started = time.perf_counter()
        command = [sys.executable, "-m", "objnav", "report", str(folder), "--data-root", str(root)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        page = (folder / REPORT_FILE).read_bytes()
    if b"drawn without the floor" in page:
        raise click.ClickException("The page lacks floors, so its size and time mean nothing.")
    if keep:
        keep.write_bytes(page)
    megabytes = len(page) / 1e6
    click.echo(
        f"{episodes} episodes in {scenes} scenes: {megabytes:.1f} MB of {MAX_MB}, built in {seconds:.1f} s"
    )
    sys.exit(megabytes >= MAX_MB)


if __name__ == "__main__":
    main()
