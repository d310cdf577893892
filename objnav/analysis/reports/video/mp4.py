"""Episodes as MP4 files: RGB, depth and the map, a frame for each action."""

from __future__ import annotations

import contextlib
import logging
import math
from pathlib import Path
from typing import Any, Iterator, Sequence
from urllib.parse import quote

import numpy as np
from PIL import Image

from objnav.analysis.replay.replayers import Replayer, open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.maps.atlas import EpisodeMap, RunMaps
from objnav.analysis.reports.maps.colours import COLOURS
from objnav.analysis.reports.maps.drawing import PATH, FloorPanel, shaded_depth
from objnav.analysis.reports.scoring import ScoredEpisode, outcome_of
from objnav.analysis.reports.video.pictures import PANEL_HEIGHT, Sheet, fitted, goal_panel
from objnav.core.errors import InputError, no_such
from objnav.core.extras import install_command
from objnav.core.gpus import Gpu
from objnav.core.storage import atomic_write
from objnav.runs import Run
from objnav.runs.record import EpisodeRecord
from objnav.serving.plan import habitat_python
from objnav.sim.trajectory import MAX_DRIFT

log = logging.getLogger(__name__)

_MAP_SIZE = (520, PANEL_HEIGHT)


def choose(run: Run, names: Sequence[str], *, failures: bool) -> set[str]:
    """Select the episodes that are named as SCENE/ID, and with `failures` also every navigation failure."""
    records = {
        str(record.key): (outcome_of(record, run.task), bool(record.path)) for record in run.episodes()
    }
    for name in names:
        if name not in records:
            raise no_such(run.folder, "episode", name, records)
        if not records[name][1]:
            raise InputError(f"Episode {name} was never started, so it has no video. Choose another.")
    return {
        *names,
        *(name for name, (outcome, _) in records.items() if failures and outcome.kind == "failure"),
    }


def write_videos(
    run: Run, chosen: set[str], to: Path, backend: str = "auto", gpu: Gpu = None, fps: int = 8, **where: Any
) -> Iterator[Path]:
    """Write the videos, and yield each file when it is complete. `where` holds arguments for `RunData`."""
    try:
        import imageio_ffmpeg  # noqa: F401
    except ImportError as error:
        raise InputError(f"Video needs imageio-ffmpeg. Run: {install_command('video')}") from error
    atlas = RunMaps(run, **where)
    if backend == "auto":
        backend = run.header["backend"] if habitat_python(run.task) else "embedded"
    with open_replayer(RunData(run, **where).require_same_episodes(), backend, gpu) as replayer:
        for record in run.episodes():
            result = ScoredEpisode.of(record, run)
            episode_map = atlas.map_of(result) if str(result.record.key) in chosen else None
            if episode_map:
                file = to / "{}-{}.mp4".format(
                    *(quote(part, safe="", errors="replace") for part in result.record.key)
                )
                _encode(_frames(replayer, record, result, episode_map), file, fps)
                yield file


def _frames(
    replayer: Replayer, record: EpisodeRecord, result: ScoredEpisode, episode_map: EpisodeMap
) -> Iterator[Image.Image]:
    run, legs = replayer.data.run, record.legs
    title_has_goal = len(legs) == 1 and legs[0].text is not None
    goal_panels = []
    panels: dict[int, FloorPanel] = {}
    path = []
    depth_caption = (
        f"Depth, {run.task.min_depth:g} to {run.task.max_depth:g} m. Black is too near, or a hole."
    )
    for shot, view in replayer.views(record):
        if not title_has_goal and any(leg.first_action == shot.step for leg in legs):
            goal_panels = [goal_panel(replayer.goal(), len(legs))]
        path.append(shot.pose.position)
        floor = int(episode_map.floor_of(np.array(shot.pose.position)))
        if floor not in panels:
            panels[floor] = FloorPanel(episode_map, floor, _MAP_SIZE)
        colour = COLOURS[result.outcome.kind] if shot.step == result.steps else PATH
        action = "start" if shot.action is None else run.task.action_name(shot.action)
        if shot.collided:
            action += ", collided"
        row = [
            *goal_panels,
            (fitted(Image.fromarray(view.rgb)), f"Step {shot.step} of {result.steps}: {action}"),
            (fitted(shaded_depth(view.depth / run.task.max_depth)), depth_caption),
            (panels[floor].showing(np.array(path), shot.pose.heading, colour), episode_map.title_of(floor)),
        ]
        if shot.step == 0:
            sheet = Sheet(run, result, [panel.width for panel, _ in row])
        yield sheet.filled(row)
    drift = math.dist(path[-1], result.path[-1])
    if drift > MAX_DRIFT:
        log.warning(
            "Episode %s ends %.2f m from its record. Check it with `objnav verify`.", result.record.key, drift
        )


def _encode(frames: Iterator[Image.Image], file: Path, fps: int) -> None:
    import imageio_ffmpeg

    frame = next(frames)
    try:
        with atomic_write(file.absolute()) as temporary:
            temporary.touch()  # so that a folder that cannot be written is not reported as a broken pipe
            options = ["-f", "mp4", "-preset", "veryfast", "-crf", "23", "-movflags", "+faststart"]
            encoder = imageio_ffmpeg.write_frames(
                str(temporary),
                frame.size,
                fps=fps,
                quality=None,
                macro_block_size=2,
                ffmpeg_log_level="error",
                output_params=options,
            )
            with contextlib.closing(encoder):
                encoder.send(None)
                encoder.send(frame.tobytes())
                for frame in frames:
                    encoder.send(frame.tobytes())
                for _ in range(fps):  # the last frame stays for a second
                    encoder.send(frame.tobytes())
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror or error}. Name another folder with --out."
        ) from error
