"""The benchmark's rows with rendering disabled, which show the costs that a GPU does not hide."""

from __future__ import annotations

import contextlib
import os
import shlex
import time
from pathlib import Path
from typing import Iterator, Sequence

from objnav import Action, BatchAgent, Observation
from objnav.benchmarks.tasks import standard_task
from objnav.runs.reader import load_run
from objnav.serving.plan import habitat_python
from scripts.benchmarks.command_rows import objnav
from scripts.benchmarks.rig import REPEATS, Rig, Row, Script, no_longer, seconds
from scripts.benchmarks.simulator_rows import step_count

OBJECTNAV = standard_task("objectnav")

ENVS = 8
_CALL_SECONDS = 0.3
_BATCHED = ("--limit", 2 * ENVS, "--max-steps", 25)
_THINKING_SECONDS = 0.1


@contextlib.contextmanager
def free_drawing(scratch: Path) -> Iterator[None]:
    """For every habitat that is started meanwhile, stock's and objnav's alike."""
    variable, launcher = OBJECTNAV.habitat.variable, scratch / "python"
    python = habitat_python(OBJECTNAV) or ""
    command = shlex.join([python, str(Path(__file__).with_name("free_drawing.py"))])
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
    os.environ[variable] = str(launcher)
    try:
        yield
    finally:
        os.environ[variable] = python


def steps(rig: Rig, episodes: list[Script], house: str) -> Iterator[Row]:
    """`episodes` end in STOP, which waits for the measures that the steps before it have put off."""
    walks = [Script(key, actions[:-1]) for key, actions in episodes]

    def play(script: Script, observe: bool, thinking: float = 0) -> float:
        total = 0.0
        for action in script.actions:
            total += seconds(lambda: rig.client.step(action, observe=observe))  # noqa: B023 (called at once)
            if thinking:
                time.sleep(thinking)
        return total

    def row(work: str, scripts: list[Script], target: float, observe: bool, thinking: float = 0) -> Row:
        times = rig.side_by_side(scripts, lambda script: play(script, observe, thinking), thinking)
        return no_longer(f"No rendering: {work}, {house}", times, step_count(scripts), target)

    yield row("step and observe", walks, 1.3, True)
    yield row("step, unobserved", walks, 0.5, False)
    yield row("whole episodes, observed, per step", episodes, 1.3, True)
    yield row("whole episodes, unobserved, per step", episodes, 0.5, False)
    yield row(
        f"whole episodes, observed, thinking {_THINKING_SECONDS} s",
        episodes[:2],
        1.3,
        True,
        _THINKING_SECONDS,
    )


def resets(rig: Rig, house: str) -> Iterator[Row]:
    """With the first frame, which stock's gives too."""
    scene = rig.split.episodes[0].scene
    scripts = [Script(episode.key, []) for episode in rig.split.episodes if episode.scene == scene]

    def both(script: Script) -> tuple[float, float]:
        stock = rig.stock_seconds([script], "reset")
        return stock, seconds(lambda: (rig.client.select(script.key), rig.client.observe()))

    both(scripts[-1])  # which loads the scene
    rounds = [tuple(map(sum, zip(*map(both, scripts)))) for _ in range(REPEATS)]
    stock, ours = sorted(rounds, key=lambda pair: pair[1] / pair[0])[REPEATS // 2]
    yield no_longer(f"No rendering: reset within a scene, {house}", (stock, ours), len(scripts), 1.2)


class SlowModel(BatchAgent):
    """Looks, and takes as long for any batch. It logs when each call began, and its size."""

    def __init__(self) -> None:
        self._log = Path(os.environ["BENCHMARK_LOG"])

    def act_batch(self, observations: Sequence[Observation]) -> list[Action]:
        with self._log.open("a") as log:
            print(time.time(), len([(seen.rgb, seen.depth) for seen in observations]), file=log)
        time.sleep(_CALL_SECONDS)
        return [Action.LEFT if seen.collided else Action.FORWARD for seen in observations]


def batches(scratch: Path, gpu: int | str, drawing: str) -> Iterator[Row]:
    """Steps per second from the model's first call to its last, so the servers' start is left out."""
    rates, records = [], []
    for envs in (1, ENVS):
        log, out = scratch / f"calls {drawing} {envs}", scratch / f"batches {drawing} {envs}"
        simulator = ("--dataset", "sample", "--backend", "habitat", "--gpu", gpu, "--envs", envs)
        objnav(
            "eval",
            "--agent",
            f"{__name__}:SlowModel",
            *simulator,
            *_BATCHED,
            "--out",
            out,
            BENCHMARK_LOG=str(log),
        )
        moments, sizes = zip(*(map(float, line.split()) for line in log.read_text().splitlines()))
        rates.append(sum(sizes) / (moments[-1] + _CALL_SECONDS - moments[0]))
        records.append([{**vars(record), "seconds": None} for record in load_run(out).episodes()])
    gain, is_same = rates[1] / rates[0], records[0] == records[1]
    result = f"{gain:.1f}× one env, {'the same' if is_same else 'other'} records"
    work = f"{drawing}: `--envs {ENVS}`, {_CALL_SECONDS} s a call"
    yield Row(work, "", f"{rates[1]:.1f} steps/s", result, "at least 7×", gain >= 7 and is_same)
