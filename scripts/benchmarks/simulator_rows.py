"""The benchmark's rows on one simulator: steps, views, scene changes and memory."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import Callable, Iterator

import psutil

from objnav import Action
from objnav.benchmarks.tasks import standard_task
from objnav.core.storage import cache_folder
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.scenes.scene import Scene
from scripts.benchmarks.rig import Rig, Row, Script, faster, milliseconds, no_longer, seconds

OBJECTNAV = standard_task("objectnav")

WALK_PRIMITIVES = 50
SCENE_CHANGES = 200


def step_count(scripts: list[Script]) -> int:
    return sum(len(script.actions) for script in scripts)


def _measured(rig: Rig, moves: Callable[[], object]) -> float:
    """The seconds that `moves` take, with the measures that they put off."""
    return seconds(moves) + seconds(rig.client.metrics)


def steps(rig: Rig, scripts: list[Script], house: str, speedup: float) -> Iterator[Row]:
    def play(script: Script, observe: bool) -> float:
        return _measured(
            rig, lambda: [rig.client.step(each, observe=observe).done for each in script.actions]
        )

    times = rig.side_by_side(scripts, lambda script: play(script, False))
    yield faster(f"Step, unobserved, {house}", times, step_count(scripts), speedup)
    times = rig.side_by_side(scripts, lambda script: play(script, True))
    yield no_longer(f"Step and observe, {house}", times, step_count(scripts), 1.3)


def recording(rig: Rig, scripts: list[Script], out: Path) -> Iterator[Row]:
    """The difference is small beside the noise, so each episode counts by its best of many turns."""
    recorded = rig.start_stock(sys.executable, "-m", "objnav", "record", "--out", str(out), "--")
    stock = ours = 0.0
    for script in scripts:
        turns = [
            [rig.stock_seconds([script], stock=each) for each in (rig.stock, recorded)] for _ in range(9)
        ]
        stock, ours = stock + min(turn[0] for turn in turns), ours + min(turn[1] for turn in turns)
    row = no_longer("A stock step under `objnav record`", (stock, ours), step_count(scripts), 1.02)
    yield row._replace(result=f"{ours / stock - 1:+.1%}")


def walks(rig: Rig) -> Iterator[Row]:
    """Toward the farthest place where another episode of the house starts."""
    targets, scripts = {}, []
    for episode in rig.split.episodes[::2]:
        starts = [other.start_position for other in rig.split.episodes if other.scene == episode.scene]
        targets[episode.key] = max(starts, key=lambda start: math.dist(start, episode.start_position))
        rig.client.select(episode.key)
        if rig.client.step_pose(targets[episode.key]).step_count == WALK_PRIMITIVES:
            scripts.append(Script(episode.key, rig.client.record()["actions"]))
    times = rig.side_by_side(
        scripts, lambda script: _measured(rig, lambda: rig.client.step_pose(targets[script.key]))
    )
    yield faster(f"`step_pose` of {WALK_PRIMITIVES} primitives", times, len(scripts), 6)


def views(rig: Rig, scripts: list[Script]) -> Iterator[Row]:
    client = rig.client
    twelve = [Script(script.key, script.actions[:12]) for script in scripts if len(script.actions) >= 12]
    times = rig.side_by_side(twelve, lambda _: seconds(lambda: client.call("observe_panorama")))
    yield no_longer("Panorama of 12 as PNGs, against 12 steps", times, len(twelve), 2.5)
    times = rig.side_by_side(twelve, lambda _: seconds(client.panorama))
    yield no_longer("Panorama of 12 as arrays, against 12 steps", times, len(twelve), 1.3)

    first = again = 0.0
    for script in scripts:
        client.select(script.key)
        first, again = first + seconds(client.observe), again + seconds(client.observe)
    result = f"first look {milliseconds(first, len(scripts))}"
    yield Row(
        "Observing the same state again",
        "",
        milliseconds(again, len(scripts)),
        result,
        "no render",
        again < first / 2,
    )


def embedded(rig: Rig, scripts: list[Script], house: str, target: float = 1) -> Iterator[Row]:
    backend = EmbeddedBackend(OBJECTNAV)

    def step_and_observe(script: Script) -> None:
        for action in script.actions:
            backend.act(Action(action))
            backend.measure(backend.pose().position)
            backend.render()

    def play(script: Script) -> float:
        episode = rig.split.find(script.key)
        backend.place(episode, rig.split.targets(episode)[0], Scene(rig.split.scene_file(episode)))
        backend.render()  # loads the scene, as stock's reset does
        return seconds(lambda: step_and_observe(script))

    yield no_longer(
        f"Embedded step and observe, in process, {house}",
        rig.side_by_side(scripts, play),
        step_count(scripts),
        target,
    )


def scene_changes(rig: Rig) -> Iterator[Row]:
    one_each = list({episode.scene: Script(episode.key, []) for episode in rig.split.episodes}.values())
    tour = [one_each[change % len(one_each)] for change in range(SCENE_CHANGES)]

    def visit(scripts: list[Script]) -> None:
        for script in scripts:
            rig.client.select(script.key)
            rig.client.observe()

    def cached_navmeshes() -> set[tuple[str, int]]:
        return {(file.name, file.stat().st_mtime_ns) for file in cache_folder().rglob("*.navmesh")}

    def megabytes(pid: int) -> float:
        return float(psutil.Process(pid).memory_info().rss / 1e6)

    visit(one_each)
    rig.stock_seconds(one_each)
    stock_before, before, cached = (
        megabytes(rig.stock.pid),
        megabytes(rig.server.process.pid),
        cached_navmeshes(),
    )
    stock, ours = rig.stock_seconds(tour, "reset"), seconds(lambda: visit(tour))
    rebuilt, after = len(cached_navmeshes() - cached), megabytes(rig.server.process.pid)
    times = (milliseconds(stock, len(tour)), milliseconds(ours, len(tour)))
    yield Row("Loading a scene seen before", *times, f"{rebuilt} rebuilt", "no rebuild", not rebuilt)
    ratio = before / stock_before
    yield Row(
        "Server memory",
        f"{stock_before:.0f} MB",
        f"{before:.0f} MB",
        f"{ratio:.2f}×",
        "at most 1.25×",
        ratio <= 1.25,
    )
    growth = after / before - 1
    sizes = (f"{megabytes(rig.stock.pid):.0f} MB", f"{after:.0f} MB")
    yield Row(
        f"Memory after {len(tour)} scene changes", *sizes, f"{growth:+.1%}", "within 10%", abs(growth) <= 0.1
    )
