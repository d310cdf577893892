from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo, ground_truth_option


@click.command("diagnose")
@click.argument("folder", type=Path, metavar="RUN")
@data_root_option
@dataset_option
@ground_truth_option
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    help="The number of processes. Default: one for each core, up to 8.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every episode.")
def command(folder: Path, workers: int | None, as_json: bool, **where: Any) -> None:
    """Explain each failure from what the agent saw.

    This replays the run in its scenes, and needs no agent, GPU or habitat. It changes no score. The diagnosis
    is stored in the run folder, where `report`, `compare` and `view` find it. A pack's is in objnav's cache.
    """
    from objnav.analysis.diagnosis.diagnose import diagnose
    from objnav.analysis.diagnosis.output import as_document, as_text
    from objnav.analysis.reports.page.render import update_page
    from objnav.analysis.reports.scoring import scores_of
    from objnav.runs.reader import load_runs

    loaded = load_runs(folder)
    changed = [diagnose(run, workers=workers, **where) for run in loaded]
    runs = scores_of(loaded)
    if not as_json:
        echo(as_text(runs))
    elif loaded[0].folder == folder:
        echo(json.dumps(as_document(runs[0]), indent=1, allow_nan=False))
    else:  # one for each seed
        echo(
            json.dumps({each.run.folder.name: as_document(each) for each in runs}, indent=1, allow_nan=False)
        )
    for scores, count in zip(runs, changed):
        if count and not scores.run.pack:
            echo(f"Wrote {update_page(scores, where['data_root'], where['dataset'])}", err=True)
