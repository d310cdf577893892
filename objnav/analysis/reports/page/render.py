"""report.html, and the table that is printed with it."""

from __future__ import annotations

import dataclasses
import json
import logging
import re
import shlex
from pathlib import Path
from typing import Sequence

import jinja2
from markupsafe import Markup

from objnav.analysis.diagnosis.findings import MISTAKES_NOTE, Cause
from objnav.analysis.reports.maps.atlas import RunMaps
from objnav.analysis.reports.maps.colours import ASSETS
from objnav.analysis.reports.page.data import filter_choices, page_data
from objnav.analysis.reports.scoring import FEW_SCENES, GROUPINGS, Outcome, Scores, scores_of
from objnav.analysis.reports.scoring.goals import GOALS_NOTE
from objnav.analysis.reports.tables import formats, table
from objnav.analysis.reports.tables.run_tables import RADII_NOTE, goals_table, scores_table
from objnav.benchmarks.tasks import SPL, SUCCESS
from objnav.core.errors import InputError
from objnav.core.storage import atomic_write
from objnav.core.text import pluralize
from objnav.runs import REPORT_FILE, Run
from objnav.version import __version__

log = logging.getLogger(__name__)

_MAPS_NOTE = "Maps are derived from the scenes, and fall under their licence."
_NO_MAPS_NOTE = "Maps were left out of this report."


def score_table(runs: Sequence[Run]) -> str:
    """Format the runs' scores side by side, for a terminal."""
    return scores_as_text(scores_of(runs))


def scores_as_text(runs: Sequence[Scores]) -> str:
    tables = [scores_table(runs)]
    if any(scores.goal_groups for scores in runs):
        tables.append(dataclasses.replace(goals_table(runs), notes=[table.Note(GOALS_NOTE)]))
    return "\n\n".join(map(formats.as_text, tables))


def write_report(run: Run, data_root: str | Path | None = None) -> Path:
    """Write report.html into the run's folder. If the data is not found, maps are drawn without floors."""
    return write_page(Scores(run), run.folder / REPORT_FILE, RunMaps(run, data_root))


def update_page(scores: Scores, data_root: str | None, dataset: str | None) -> Path:
    """Write the run's report.html again. One that was made to be shared without its maps stays so."""
    file = scores.run.folder / REPORT_FILE
    is_without_maps = file.is_file() and _NO_MAPS_NOTE.encode() in file.read_bytes()
    return write_page(scores, file, None if is_without_maps else RunMaps(scores.run, data_root, dataset))


def write_page(scores: Scores, file: Path, atlas: RunMaps | None) -> Path:
    """Write the page. Without an atlas, it contains nothing that is derived from the scenes' geometry."""
    data = page_data(scores, atlas)
    gaps = atlas.gaps if atlas else {}
    for reason, scenes in gaps.items():
        log.warning("Paths in %s are drawn without the floor. %s", pluralize(len(scenes), "scene"), reason)
    template = environment().get_template("report.html")
    page = template.render(
        scores=scores,
        header=scores.run.header,
        task=scores.run.task,
        breakdowns={name: (grouping, scores.groups(grouping)) for name, grouping in GROUPINGS.items()},
        filters=filter_choices(scores),
        radii=scores.at_radii(),
        builders=sorted({result.record.navmesh_builder or "" for result in scores.results} - {""}),
        maps_note=_MAPS_NOTE if atlas else _NO_MAPS_NOTE,
        gaps=gaps,
        data=data,
    )
    try:
        with atomic_write(file) as temporary:
            temporary.write_bytes(page.encode(errors="replace"))
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror}. Name another place with `objnav report --html FILE`."
        ) from error
    return file


def environment(*more_templates: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), *more_templates]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        counted=pluralize,
        distinct=lambda items: [item for index, item in enumerate(items) if item not in items[:index]],
        json=lambda value: json.dumps(value, ensure_ascii=False),
        shell=shlex.join,
    )
    environment.globals.update(
        Cause=Cause, Outcome=Outcome, SUCCESS=SUCCESS, SPL=SPL, table=table, version=__version__
    )
    environment.globals.update(FEW_SCENES=FEW_SCENES, RADII_NOTE=RADII_NOTE, inlined=_inlined)
    environment.globals.update(MISTAKES_NOTE=MISTAKES_NOTE, GOALS_NOTE=GOALS_NOTE)
    return environment


def _inlined(*names: str) -> Markup:
    """Concatenate assets. JavaScript modules then share one scope, so their imports are removed."""
    text = "\n".join((ASSETS / name).read_text("utf-8") for name in names)
    return Markup(re.sub(r"^import .*\n", "", text, flags=re.MULTILINE))
