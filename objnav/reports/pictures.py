"""An episode as one picture, and the captioned row of panels that it shares with video."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from PIL import Image, ImageDraw

from objnav.backends.embedded.backend import EmbeddedBackend
from objnav.errors import DataError
from objnav.evaluation.run_folder import Run
from objnav.evaluation.schema import EpisodeLine
from objnav.reports.drawing import INK, KIND_COLOURS, QUIET, WARNING, WHITE, FloorPanel, write
from objnav.reports.footage import embedded_shots
from objnav.reports.maps import Atlas, unchanged_data
from objnav.reports.metrics import SPL
from objnav.reports.results import Result
from objnav.reports.scores import marks_of
from objnav.storage import replacing
from objnav.text import counted, one_line

PANEL_HEIGHT = 480

_GUTTER, _HEADER, _FOOTER = 16, 84, 40
_MAP_WIDTH = 600


def episode_picture(run: Run, record: EpisodeLine, file: Path) -> None:
    """Write a PNG of the map of each floor used, beside the last view as the embedded backend draws it."""
    result = Result.of(record, run.task)
    episode_map = Atlas(run).map_of(result)
    if episode_map is None:
        raise DataError(f"Episode {result.key} was never started, so it has no picture. Choose another.")
    backend = EmbeddedBackend(run.task, measure_every_step=False)
    (last,) = embedded_shots(unchanged_data(run), backend, record, first_step=result.steps)
    colour, legend = (
        KIND_COLOURS[result.outcome.kind],
        "path in blue, shortest path dashed, goal region in green",
    )
    panels = [
        (
            FloorPanel(episode_map, floor, (_MAP_WIDTH, PANEL_HEIGHT)).showing(
                result.path, last.pose.heading, colour
            ),
            f"Floor {floor + 1}: {legend}" if len(episode_map.floors) > 1 else f"From above: {legend}",
        )
        for floor in episode_map.floors
    ]
    panels.append((fitted(Image.fromarray(last.rgb)), "The last view"))
    sheet = Sheet(run, result, [panel.width for panel, _ in panels])
    with replacing(file) as temporary:
        sheet.filled(panels).save(temporary, "PNG")


def fitted(view: Image.Image) -> Image.Image:
    """At the panels' height, and of even width, which video needs."""
    width = min(2 * PANEL_HEIGHT, max(1, round(view.width * PANEL_HEIGHT / view.height / 2))) * 2
    return view.resize((width, PANEL_HEIGHT), Image.Resampling.BICUBIC)


class Sheet:
    """Panels in a row, under the episode's goal and outcome."""

    def __init__(self, run: Run, result: Result, widths: Sequence[int]) -> None:
        self._lefts = [_GUTTER * (index + 1) + sum(widths[:index]) for index in range(len(widths) + 1)]
        self._blank = Image.new("RGB", (self._lefts[-1], _HEADER + PANEL_HEIGHT + _FOOTER), WHITE)
        title = f"Find the {result.category.replace('_', ' ')}" if result.category else result.goal
        spl = result.metrics.get(SPL.name)
        facts = [
            (result.outcome.value.capitalize(), KIND_COLOURS[result.outcome.kind]),
            *([] if spl is None else [(f"SPL {SPL.number(spl)}%", INK)]),
            (counted(result.steps, "step"), INK),
            *((mark, WARNING) for mark in marks_of(run.summary)),
            (one_line(f"episode {result.key}"), QUIET),
            (one_line(f"agent: {run.header['agent']['name']}"), QUIET),
        ]
        right = self._blank.width - _GUTTER
        write(self._blank, (_GUTTER, 14), 26 if result.category else 19, [(one_line(title), INK)], right)
        write(self._blank, (_GUTTER, 51), 17, facts, right)
        self._corners = [Image.new("L", (width, PANEL_HEIGHT)) for width in widths]
        for mask in self._corners:
            ImageDraw.Draw(mask).rounded_rectangle((0, 0, mask.width - 1, mask.height - 1), 6, 255)

    def filled(self, panels: Sequence[tuple[Image.Image, str]]) -> Image.Image:
        """Each panel comes with its caption."""
        sheet = self._blank.copy()
        for (panel, caption), left, corners in zip(panels, self._lefts, self._corners):
            sheet.paste(panel, (left, _HEADER), corners)
            write(sheet, (left, _HEADER + PANEL_HEIGHT + 9), 15, [(caption, QUIET)], left + panel.width)
        return sheet
