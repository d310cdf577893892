"""The benchmark's rows in furnished houses: the embedded renderer, and `objnav diagnose`."""

from __future__ import annotations

import os
import statistics
from pathlib import Path
from typing import Iterator

from objnav.analysis.diagnosis.examiner import Examiner
from objnav.analysis.replay.run_data import RunData
from objnav.runs.reader import load_run
from scripts.benchmarks import simulator_rows
from scripts.benchmarks.command_rows import objnav
from scripts.benchmarks.rig import REPEATS, Rig, Row, Script, no_longer, seconds

_HOUSES = 2
_EPISODES = 8  # that are played side by side


def rows(scratch: Path, gpu: int | str, furniture: Path | None) -> Iterator[Row]:
    root, run = scratch / "furnished", scratch / "furnished-oracle"
    package = ("--furniture", furniture) if furniture else ()
    objnav("houses", "--seed", 1, "--count", _HOUSES, "--out", root, *package)
    index = next(
        file for file in root.glob("datasets/objectnav/**/*.json.gz") if file.parent.name != "content"
    )
    with Rig(str(index), gpu) as rig:
        scripts = rig.oracle_scripts(_EPISODES, max_steps=500)
        yield from simulator_rows.embedded(rig, scripts, "furnished houses", target=0.12)
        objnav("eval", "--agent", "oracle", "--dataset", index, "--backend", "embedded", "--out", run)
        yield from _diagnosis(rig, run, scripts)


def _diagnosis(rig: Rig, folder: Path, scripts: list[Script]) -> Iterator[Row]:
    """The oracle's episodes are the dearest per step: they are short, and no view repeats."""
    run = load_run(folder)
    records, examiner = {record.key: record for record in run.episodes()}, Examiner(RunData(run))
    scripts = [Script(script.key, records[script.key].actions) for script in scripts]

    def on_one_core(script: Script) -> float:
        examiner.diagnose(records[script.key])  # loads the scene, as stock's reset does
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        try:
            return seconds(lambda: examiner.diagnose(records[script.key]))
        finally:
            os.sched_setaffinity(0, cores)

    times, count = rig.side_by_side(scripts, on_one_core), simulator_rows.step_count(scripts)
    yield no_longer("A step of `diagnose`, on one core, furnished houses", times, count, 0.025)

    def whole_command() -> float:
        for file in folder.glob("diagnoses/*"):
            file.unlink()
        return seconds(lambda: objnav("diagnose", folder, "--workers", 1))

    steps = sum(len(record.actions) for record in records.values())
    taken = statistics.median(whole_command() for _ in range(REPEATS))
    work = f"`objnav diagnose --workers 1`, {len(records)} episodes, {steps:,} steps, with start-up"
    yield Row(work, "", f"{taken:.1f} s", "", "none", True)
