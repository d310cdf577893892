"""Stock habitat and an objnav server on the same houses, and timing the two side by side."""

from __future__ import annotations

import json
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

from objnav import Client, LocalServer
from objnav.benchmarks.episodes import EpisodeKey, open_split
from objnav.core.errors import ServerError

REPEATS = 3


class Script(NamedTuple):
    key: EpisodeKey
    actions: Sequence[int]


class Row(NamedTuple):
    work: str
    stock: str
    ours: str
    result: str
    target: str
    met: bool


class Rig(ExitStack):
    def __init__(self, dataset: str, gpu: int | str) -> None:
        super().__init__()
        self.split = open_split(dataset)
        self.server = self.enter_context(LocalServer(dataset, backend="habitat", gpu=gpu))
        self.client = self.enter_context(Client(self.server.url))
        source = self.split.source
        command = [self.server.server_plan.python, str(Path(__file__).with_name("stock_env.py"))]
        command += [str(source.index_file), str(source.data_root), "-1" if gpu == "cpu" else str(gpu)]
        self._stock_command = command
        self.stock = self.start_stock()

    def start_stock(self, *launcher: str) -> subprocess.Popen[str]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return self.enter_context(subprocess.Popen([*launcher, *self._stock_command], text=True, **pipes))

    def oracle_scripts(self, episodes: int, max_steps: int) -> list[Script]:
        """The oracle's actions on evenly spread episodes."""
        scripts = []
        for episode in self.split.episodes[:: max(1, len(self.split) // episodes)][:episodes]:
            self.client.select(episode.key)
            for _ in range(max_steps):
                if self.client.step(self.client.oracle_action()).done:
                    break
            scripts.append(Script(episode.key, self.client.record()["actions"]))
        return scripts

    def stock_seconds(
        self,
        scripts: Sequence[Script],
        part: str = "step",
        stock: subprocess.Popen[str] | None = None,
        thinking: float = 0,
    ) -> float:
        stock, plays = stock or self.stock, [[*script.key, script.actions, thinking] for script in scripts]
        print(json.dumps(plays), file=stock.stdin, flush=True)
        answer = stock.stdout.readline() if stock.stdout else ""
        if not answer:
            raise ServerError(f"Stock habitat stopped. To see why, run: {stock.args}")
        return float(json.loads(answer)[part])

    def side_by_side(
        self, scripts: Sequence[Script], ours: Callable[[Script], float], thinking: float = 0
    ) -> tuple[float, float]:
        """Total seconds of stock's steps and of `ours`, which starts with the episode loaded.

        They take turns episode by episode, so both meet the same noise. Of several rounds, the one with
        the median ratio counts. Stock waits `thinking` seconds after each step, which is not counted.
        """
        rounds = []
        for _ in range(REPEATS):
            stock_total = our_total = 0.0
            for script in scripts:
                stock_total += self.stock_seconds([script], thinking=thinking)
                self.client.select(script.key)
                our_total += ours(script)
            rounds.append((stock_total, our_total))
        return sorted(rounds, key=lambda pair: pair[1] / pair[0])[REPEATS // 2]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(seconds(work) for _ in range(REPEATS))


def milliseconds(total_seconds: float, count: int) -> str:
    each = 1000 * total_seconds / count
    return f"{each:.3g} ms" if each < 100 else f"{each:.0f} ms"


def faster(work: str, times: tuple[float, float], count: int, target: float) -> Row:
    stock, ours = times
    columns = (milliseconds(stock, count), milliseconds(ours, count), f"{stock / ours:.1f}× faster")
    return Row(work, *columns, f"{target:g}× faster", stock / ours >= target)


def no_longer(work: str, times: tuple[float, float], count: int, target: float) -> Row:
    stock, ours = times
    columns = (milliseconds(stock, count), milliseconds(ours, count), f"{ours / stock:#.3g}× as long")
    return Row(work, *columns, f"at most {target:g}×", ours / stock <= target)
