from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from objnav.cli.options import data_root_option, dataset_option, echo
from objnav.core.errors import InputError

_TABLES = (
    *("scores", "goals", "radii", "outcomes", "causes", "mistakes"),
    *("category", "distance", "floor", "scene", "episodes", "paper"),
)

_FORMATS = click.Choice(("text", "markdown", "csv", "latex"))

format_option = click.option(
    "--format", "form", type=_FORMATS, default="text", show_default=True, help="The table's format."
)
papers_option = click.option(
    "--papers",
    metavar="FILE.csv",
    type=Path,
    help="Scores from papers, which are shown as reported and not verified.",
)


@click.command("report")
@click.argument("folders", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--table", type=click.Choice(_TABLES), default="scores", show_default=True, help="The table to print."
)
@click.option("--metrics", metavar="A,B", help="The columns of --table paper. Default: the task's headline.")
@papers_option
@format_option
@data_root_option
@dataset_option
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a single run's page to this file. Default: RUN/report.html, and no page for a pack.",
)
@click.option("--no-html", is_flag=True, help="Only print the table.")
@click.option("--no-maps", is_flag=True, help="Leave out the maps, which are derived from licensed scenes.")
def command(
    folders: list[Path],
    table: str,
    metrics: str | None,
    papers: Path | None,
    form: str,
    html: Path | None,
    no_html: bool,
    no_maps: bool,
    **where: Any,
) -> None:
    """Print a table of runs, and write each run's report.html."""
    from objnav.analysis.reports.maps.atlas import RunMaps
    from objnav.analysis.reports.page.render import scores_as_text, write_page
    from objnav.analysis.reports.reported import read_reported
    from objnav.analysis.reports.scoring import scores_of
    from objnav.analysis.reports.tables.formats import FORMATS
    from objnav.analysis.reports.tables.paper import paper_table
    from objnav.analysis.reports.tables.run_tables import TABLES
    from objnav.runs.reader import REPORT_FILE, load_runs

    loaded = load_runs(*folders)
    if metrics and table != "paper":
        raise InputError("--metrics chooses the columns of a paper's table. Add --table paper.")
    if papers and table != "paper":
        raise InputError("--papers adds rows to a paper's table. Add --table paper.")
    if html and (no_html or len(loaded) > 1):
        raise InputError("--html names the page of a single run. Give one RUN, and leave out --no-html.")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would overwrite {html} with a web page. Give a name that ends in .html.")
    runs, names = scores_of(loaded), (metrics or "").replace(",", " ").split()
    if (table, form) == ("scores", "text"):
        echo(scores_as_text(runs))
    elif table == "paper":
        echo(FORMATS[form](paper_table(runs, names, read_reported(papers) if papers else [])))
    else:
        echo(FORMATS[form](TABLES[table](runs)))
    for scores in runs:
        if no_html or (scores.run.pack and not html):
            continue
        atlas = None if no_maps else RunMaps(scores.run, **where)
        echo(f"Wrote {write_page(scores, html or scores.run.folder / REPORT_FILE, atlas)}", err=True)
