"""An episode as one picture, and the captioned row of panels that it shares with video."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Sequence

from PIL import Image, ImageDraw, ImageOps

from objnav.analysis.replay.replayers import open_replayer
from objnav.analysis.replay.run_data import RunData
from objnav.analysis.reports.maps.atlas import RunMaps
from objnav.analysis.reports.maps.colours import COLOURS
from objnav.analysis.reports.maps.drawing import INK, QUIET, WARNING, WHITE, FloorPanel, write
from objnav.analysis.reports.scoring import ScoredEpisode
from objnav.benchmarks.tasks import SPL, Goal
from objnav.core.errors import DataError
from objnav.core.storage import atomic_write
from objnav.core.text import one_line, pluralize
from objnav.runs import Run
from objnav.runs.record import EpisodeRecord

PANEL_HEIGHT = 480

_GUTTER, _HEADER, _FOOTER = 16, 84, 40
_MAP_WIDTH = 600
_GOAL_SIZE = (PANEL_HEIGHT, PANEL_HEIGHT)
_GOAL_LINE = 32  # characters


def episode_picture(run: Run, record: EpisodeRecord, file: Path) -> None:
    """Write a PNG with the map of each floor used, and the last view as the embedded backend renders it."""
    result = ScoredEpisode.of(record, run)
    episode_map = RunMaps(run).map_of(result)
    if episode_map is None:
        raise DataError(
            f"Episode {result.record.key} was never started, so it has no picture. Choose another."
        )
    with open_replayer(RunData(run).require_same_episodes(), "embedded") as replayer:
        ((last, view),) = replayer.views(record, first_step=result.steps)
    colour, panels = COLOURS[result.outcome.kind], []
    for floor in episode_map.floors:
        panel = FloorPanel(episode_map, floor, (_MAP_WIDTH, PANEL_HEIGHT))
        caption = f"{episode_map.title_of(floor)}: path in blue, shortest path dashed, goal region in green"
        panels.append((panel.showing(result.path, last.pose.heading, colour), caption))
    panels.append((fitted(Image.fromarray(view.rgb)), "The last view"))
    sheet = Sheet(run, result, [panel.width for panel, _ in panels])
    with atomic_write(file) as temporary:
        sheet.filled(panels).save(temporary, "PNG")


def fitted(view: Image.Image) -> Image.Image:
    """Resize a picture to the panels' height, and to an even width, which video encoders need."""
    width = min(2 * PANEL_HEIGHT, max(1, round(view.width * PANEL_HEIGHT / view.height / 2))) * 2
    return view.resize((width, PANEL_HEIGHT), Image.Resampling.BICUBIC)


def goal_panel(goal: Goal, goal_count: int) -> tuple[Image.Image, str]:
    """Draw a goal's photograph or its text. Returns the panel with its caption."""
    caption = f"Goal {goal.index + 1} of {goal_count}: {goal.kind}"
    if goal.image is not None:
        return ImageOps.pad(Image.fromarray(goal.image), _GOAL_SIZE, color=WHITE), caption
    panel = Image.new("RGB", _GOAL_SIZE, WHITE)
    lines = textwrap.wrap(one_line(str(goal)), _GOAL_LINE, max_lines=12)
    for number, line in enumerate(lines):
        write(panel, (0, PANEL_HEIGHT // 2 + 17 * (2 * number - len(lines))), 26, [(line, INK)], panel.width)
    return panel, caption


class Sheet:
    """Panels in a row, under the episode's goal and outcome."""

    def __init__(self, run: Run, result: ScoredEpisode, widths: Sequence[int]) -> None:
        self._lefts = [_GUTTER * (index + 1) + sum(widths[:index]) for index in range(len(widths) + 1)]
        self._blank = Image.new("RGB", (self._lefts[-1], _HEADER + PANEL_HEIGHT + _FOOTER), WHITE)
        category = result.record.category
        title = f"Find the {category.replace('_', ' ')}" if category else result.goal
        spl = result.record.metrics.get(SPL.name)
        facts = [
            (result.outcome.value.capitalize(), COLOURS[result.outcome.kind]),
            *([] if spl is None else [(f"SPL {SPL.number(spl)}%", INK)]),
            (pluralize(result.steps, "step"), INK),
            *((mark, WARNING) for mark in run.tally.marks()),
            (one_line(f"episode {result.record.key}"), QUIET),
            (one_line(f"agent: {run.name}"), QUIET),
        ]
        right = self._blank.width - _GUTTER
        write(self._blank, (_GUTTER, 14), 26 if category else 19, [(one_line(title), INK)], right)
        write(self._blank, (_GUTTER, 51), 17, facts, right)
        self._corners = [Image.new("L", (width, PANEL_HEIGHT)) for width in widths]
        for mask in self._corners:
            ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), 6, 255)

    def filled(self, panels: Sequence[tuple[Image.Image, str]]) -> Image.Image:
        """Lay out the panels. Each is given together with its caption."""
        sheet = self._blank.copy()
        for (panel, caption), left, corners in zip(panels, self._lefts, self._corners):
            sheet.paste(panel, (left, _HEADER), corners)
            write(sheet, (left, _HEADER + PANEL_HEIGHT + 9), 15, [(caption, QUIET)], left + panel.width)
        return sheet
