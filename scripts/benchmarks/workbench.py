"""Time what a developer waits for: a breakpoint in a failed episode, the viewer's page, and its frames.

The viewer gets the run of `report.py`: 2,000 episodes of 500 steps. It needs Chromium.
Exits with 1 on a miss.
"""

from __future__ import annotations

import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from playwright.sync_api import Page, sync_playwright
from report import Wanderer, repeated

from objnav import evaluate
from objnav.runs import load_run

OBJNAV = [sys.executable, "-m", "objnav"]
ROUNDS, FRAMES = 5, 60
STOPPING_AGENT = """
class Stopper:
    def reset(self, episode): ...
    def act(self, observation):
        breakpoint()
"""


def seconds_to_breakpoint(run: Path) -> float:
    (run.parent / "stopper.py").write_text(STOPPING_AGENT)
    choice = ["--failed-in", run.name, "--limit", "1", "--backend", "embedded"]
    command = [*OBJNAV, "eval", "--agent", "stopper:Stopper", *choice, "--in-process", "--out", "debug"]
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--overwrite"], cwd=run.parent, text=True, **pipes) as process:
        next(line for line in process.stdout if "stopper.py" in line)
        seconds = time.perf_counter() - started
        process.communicate("q\ny\n")
    return seconds


def viewer_seconds(page: Page, run: Path, root: Path) -> tuple[float, float]:
    """From the command to the list of episodes; and the slowest frame, at steps drawn at random."""
    started = time.perf_counter()
    command = [*OBJNAV, "view", str(run), "--data-root", str(root), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(re.findall(r"http://\S+", process.stdout.readline())[0])
            page.wait_for_selector("#episode-list tbody tr")
            opened, waits = time.perf_counter() - started, []
            page.wait_for_selector(".rgb[data-step]")
            for step in random.Random(0).sample(range(1, 500), FRAMES // ROUNDS):
                asked = time.perf_counter()
                page.fill("#slider", str(step))
                page.wait_for_function(f"() => document.querySelector('.rgb').dataset.step === '{step}'")
                waits.append(time.perf_counter() - asked)
        finally:
            process.terminate()
    return opened, max(waits)


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        played, root = Path(scratch, "played"), Path(scratch, "data")
        evaluate(Wanderer, "sample", backend="embedded", out=played)
        run = repeated(load_run(played), 2000, 36, root)
        stops = [seconds_to_breakpoint(played) for _ in range(ROUNDS)]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        openings, frames = zip(*(viewer_seconds(browser.new_page(), run, root) for _ in range(ROUNDS)))
    rows = {
        "From a finished run to a breakpoint": (statistics.median(stops), 5),
        "From `objnav view` to the list of 2,000 episodes": (statistics.median(openings), 2),
        f"The slowest of {FRAMES} frames": (max(frames), 0.2),
    }
    for work, (seconds, target) in rows.items():
        click.echo(f"| {work} | {seconds:.2f} s |{' missed' * (seconds >= target)}")
    sys.exit(any(seconds >= target for seconds, target in rows.values()))


if __name__ == "__main__":
    main()
