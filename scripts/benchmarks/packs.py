"""Weigh a pack of 2,000 ObjectNav episodes, and time a leaderboard of 50 such packs. It needs Chromium.

A wanderer that never stops plays every episode, which makes the longest records. The leaderboard's packs have
episodes of 10 steps, to save hours of replaying. Its first page does not depend on their length.
Exits with 1 on a miss.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from playwright.sync_api import sync_playwright
from report import Wanderer, copy_scene, empty_split

from objnav import evaluate
from objnav.analysis.replay.run_data import RunData
from objnav.runs import HEADER_FILE, load_run
from objnav.runs.packs.archive import read_pack, zip_bytes

MAX_MB, MAX_OPENING_SECONDS = 5, 2
SCENES, SHORT_STEPS, ROUNDS = 36, 10, 5


def make_split(episodes: int, root: Path) -> Path:
    """Repeat the sample's houses and starts under new names, and return the index file."""
    index = empty_split(root)
    evaluate("random", "sample", backend="embedded", overrides={"max_steps": 1}, out=root / "sample")
    data = RunData(load_run(root / "sample"))
    for number, scene in zip(range(SCENES), itertools.cycle(data.run.header["scenes"])):
        own = itertools.cycle(episode for episode in data.split.episodes if episode.scene == scene)
        count = len(range(number, episodes, SCENES))
        copy_scene(data, list(itertools.islice(own, count)), f"house{number:06}", root)
    return index


def objnav(*arguments: object) -> tuple[float, str]:
    """Run a command, and return its duration and its progress messages."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "objnav", *map(str, arguments)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return time.perf_counter() - started, done.stderr


def play_and_pack(index: Path, root: Path, steps: int) -> Path:
    run, pack = root / f"run-{steps}", root / f"run-{steps}.zip"
    evaluate(
        Wanderer, str(index), data_root=root, backend="embedded", overrides={"max_steps": steps}, out=run
    )
    objnav("pack", run, "--out", pack, "--data-root", root)
    return pack


def renamed(file: Path, name: str) -> Path:
    """Copy a pack under another name, which gives it another digest."""
    pack = read_pack(file)
    header = json.dumps({**json.loads(pack.members[HEADER_FILE]), "name": name}).encode()
    copy = file.with_name(f"{name}.zip")
    copy.write_bytes(zip_bytes(pack.manifest, {**pack.members, HEADER_FILE: header}))
    return copy


def opening_seconds(page_file: Path, rows: int) -> float:
    times = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            page = browser.new_page()
            started = time.perf_counter()
            page.goto(page_file.as_uri())
            page.locator(".ranked tbody tr").nth(rows - 1).wait_for()
            times.append(time.perf_counter() - started)
            page.close()
    return statistics.median(times)


@click.command(help=__doc__)
@click.option("--episodes", type=click.IntRange(SCENES), default=2000, show_default=True)
@click.option("--packs", "count", type=click.IntRange(1), default=50, show_default=True)
def main(episodes: int, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["OBJNAV_CACHE"] = str(root / "cache")
        index = make_split(episodes, root)
        megabytes = play_and_pack(index, root, 500).stat().st_size / 1e6
        click.echo(f"A pack of {episodes} episodes of 500 steps: {megabytes:.2f} MB of {MAX_MB}")

        short = play_and_pack(index, root, SHORT_STEPS)
        *packs, added = (renamed(short, f"method-{number}") for number in range(count + 1))
        options = ("--out", root / "site", "--data-root", root)
        seconds, _ = objnav("leaderboard", *packs, *options)
        opening = opening_seconds(root / "site" / "index.html", count)
        click.echo(f"A leaderboard of {count} packs: built in {seconds:.0f} s, opened in {opening:.2f} s")
        seconds, progress = objnav("leaderboard", *packs, added, *options)
        replayed = progress.count("Replaying ")
        click.echo(f"Adding one more: {seconds:.1f} s, with {replayed} replayed")
    sys.exit(megabytes >= MAX_MB or opening >= MAX_OPENING_SECONDS or replayed != 1)


if __name__ == "__main__":
    main()
