"""`objnav record --workers` and `--resume`, on a script that spends its time waiting for a model."""

from __future__ import annotations

import dataclasses
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks import standard_task
from objnav.runs import load_run
from objnav.runs.record import EpisodeRecord
from objnav.serving.plan import habitat_python
from scripts.benchmarks.paced_script import EPISODES
from scripts.benchmarks.rig import Row, seconds

STEPS, MODEL_SECONDS, WORKERS = 80, 0.3, 4
KILLED_IN = 8  # the episode, counted from 1


def workers(scratch: Path, gpu: int | str) -> Iterator[Row]:
    """The times are of whole commands, with their start-up and their reports."""
    alone, shared = scratch / "one-worker", scratch / "four-workers"
    one = seconds(lambda: _start(alone, gpu, MODEL_SECONDS).wait())
    four = seconds(lambda: _start(shared, gpu, MODEL_SECONDS, "--workers", str(WORKERS)).wait())
    is_same = _records(alone) == _records(shared) and len(_records(alone)) == EPISODES
    yield Row(
        f"`record --workers {WORKERS}`, against one process",
        f"{one:.0f} s",
        f"{four:.0f} s",
        f"{one / four:.2f}× faster, {'the same' if is_same else 'other'} records",
        "3.5× faster, the same records",
        one / four >= 3.5 and is_same,
    )


def resume(scratch: Path, gpu: int | str) -> Iterator[Row]:
    folder = scratch / "resumed"
    killed = _start(folder, gpu, 0)
    while len(_played(folder)) < KILLED_IN and killed.poll() is None:
        time.sleep(0.01)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    _start(folder, gpu, 0, "--resume").wait()
    plays, finished = _played(folder), sum(record.status == "ok" for record in _records(folder))
    repeated = len(plays) - len(set(plays))
    yield Row(
        f"`record --resume` after `kill -9` in episode {KILLED_IN} of {EPISODES}",
        "",
        f"{finished} finished",
        f"{repeated} played twice",
        "only the interrupted one",
        (finished, repeated) == (EPISODES, 1),
    )


def _start(folder: Path, gpu: int | str, model_seconds: float, *options: str) -> subprocess.Popen[bytes]:
    source = open_split("sample").source
    script = [habitat_python(standard_task("objectnav")), Path(__file__).with_name("paced_script.py")]
    script += [source.index_file, source.data_root, -1 if gpu == "cpu" else gpu, STEPS, model_seconds]
    command = [sys.executable, "-m", "objnav", "record", "--out", "run", *options, "--", *map(str, script)]
    folder.mkdir(exist_ok=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet)


def _played(folder: Path) -> list[str]:
    file = folder / "played"
    return file.read_text().split() if file.exists() else []


def _records(folder: Path) -> list[EpisodeRecord]:
    """Read the records in a fixed order, without their times."""
    records = (
        dataclasses.replace(each, seconds=0, watched=None) for each in load_run(folder / "run").episodes()
    )
    return sorted(records, key=lambda record: record.key)
