"""The benchmark's rows on whole commands: verify, audit, workers, help and the demo."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Iterator

from objnav import Action, Agent, Observation
from objnav.benchmarks.episodes import SAMPLE_ROOT, resolve_source
from objnav.runs.reader import load_run
from scripts.benchmarks.rig import Row, faster, median_seconds, seconds
from scripts.benchmarks.scaling import repeat_sample

VERIFIED_EPISODES = AUDITED_EPISODES = 2000
WORKERS = 8
_EPISODES_PER_WORKER = 3
_STEPS_PER_EPISODE = 15


class WaitingAgent(Agent):
    """Looks, and waits a second as if for a model. It logs when each of its steps began."""

    def __init__(self, log: str) -> None:
        self._log = Path(log)

    def act(self, observation: Observation) -> Action:
        with self._log.open("a") as log:
            print(time.time(), observation.rgb[0, 0, 0], file=log)
        time.sleep(1)
        return Action.FORWARD if observation.step_count % 3 else Action.LEFT


def objnav(*arguments: object, **environment: str) -> None:
    command = [str(Path(sys.executable).with_name("objnav")), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    if done.returncode:
        sys.exit(f"objnav {arguments[0]} failed:\n{done.stderr}")


def verify(scratch: Path, stock_step_seconds: float) -> Iterator[Row]:
    """The whole command, start-up included. The oracle's short episodes are the dearest per step."""
    index, run = repeat_sample(scratch / "val", VERIFIED_EPISODES), scratch / "oracle"
    data = ("--dataset", index, "--data-root", SAMPLE_ROOT, "--backend", "embedded")
    objnav("eval", *data, "--agent", "oracle", "--workers", 2, "--out", run)
    steps = sum(len(record.actions) for record in load_run(run).episodes())
    times = (stock_step_seconds * steps, median_seconds(lambda: objnav("verify", run, "--strict")))
    yield faster(f"`objnav verify`, {VERIFIED_EPISODES:,} episodes, per step", times, steps, 100)


def audit(scratch: Path, large_index: Path | None) -> Iterator[Row]:
    """The whole command, with sunken viewpoints, which are the dearest to judge."""
    for name, dataset in {"sample": "sample", "large house": large_index}.items():
        if dataset:
            index = repeat_sample(scratch / f"audit {name}", AUDITED_EPISODES, str(dataset), sunken=True)
            root = resolve_source(str(dataset)).data_root
            taken = median_seconds(partial(objnav, "audit", index, "--data-root", root))
            work = f"`objnav audit`, {AUDITED_EPISODES:,} episodes, {name}"
            yield Row(work, "", f"{taken:.1f} s", "", "under 60 s", taken < 60)


def workers(scratch: Path, gpu: int | str) -> Iterator[Row]:
    """Steps per second from the first step of any worker to the last, so the servers' start is left out."""
    rates = []
    for count in (1, WORKERS):
        log = scratch / f"steps-{count}.log"
        agent = ("--agent", f"{__name__}:WaitingAgent", "--agent-arg", f"log={log}")
        amount = ("--limit", count * _EPISODES_PER_WORKER, "--max-steps", _STEPS_PER_EPISODE)
        simulator = ("--dataset", "sample", "--backend", "habitat", "--gpu", gpu)
        objnav("eval", *agent, *amount, *simulator, "--workers", count, "--out", scratch / f"workers-{count}")
        moments = [float(line.split()[0]) for line in log.read_text().splitlines()]
        rates.append(len(moments) / (max(moments) + 1 - min(moments)))
    gain = rates[1] / rates[0]
    work = f"{WORKERS} workers, agent waiting 1 s per step"
    yield Row(work, "", f"{rates[1]:.2f} steps/s", f"{gain:.1f}× one worker", "at least 7×", gain >= 7)


def start_up(scratch: Path) -> Iterator[Row]:
    taken = median_seconds(lambda: objnav("--help"))
    yield Row("`objnav --help`", "", f"{taken:.2f} s", "", "under 0.3 s", taken < 0.3)
    fresh = {"NUMBA_CACHE_DIR": str(scratch / "numba"), "OBJNAV_PYTHON": ""}
    for label in ("first run, compiling its kernels", "later runs"):
        taken = seconds(lambda: objnav("demo", "--out", scratch / "demo", **fresh))
        yield Row(f"`objnav demo`, {label}", "", f"{taken:.1f} s", "", "under 30 s", taken < 30)
