"""Writes the leaderboard's pages. They have no scripts, and load nothing."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import Sequence

import jinja2

from objnav.analysis.diagnosis.findings import APPROXIMATE_NOTE, VISIBILITY_NOTE
from objnav.analysis.leaderboard.entry import Entry, Standing
from objnav.analysis.leaderboard.judging import Judge
from objnav.analysis.leaderboard.tables import as_ranges, sections_of
from objnav.analysis.reports.page.render import environment
from objnav.analysis.reports.reported import REPORTED, Reported
from objnav.analysis.reports.scoring.statistics import LEVEL, few_scenes_note
from objnav.benchmarks.tasks import definition_of
from objnav.core.errors import DataError, InputError
from objnav.core.storage import write_output
from objnav.core.text import is_web_address, one_line
from objnav.runs.packs.archive import read_pack

log = logging.getLogger(__name__)

INDEX_FILE = "index.html"
PAGES, PACKS = "entries", "packs"

_MARKER_FILE = ".objnav-leaderboard"  # in a folder whose pages objnav may replace
_OWN_FILE = re.compile(r"[a-z\d-]+-[0-9a-f]{12}\.(html|zip)")


def write_site(
    files: Sequence[Path], out: Path, data_root: str | None, reported: Sequence[Reported]
) -> list[Entry]:
    """Write the site, and return its entries. A pack that is given twice has one entry."""
    _check_arguments(files, out)
    write_output(out / _MARKER_FILE, b"")
    judge, templates = Judge(data_root), _templates()
    entries: list[Entry] = []
    for file in files:
        try:
            pack = read_pack(file)
        except DataError as error:
            entry = judge.failed(Entry(one_line(file.name), Standing.FAILED), file, [str(error)])
        else:
            if any(each.sha256 == pack.sha256 for each in entries):
                continue
            entry = judge.entry_of(pack)
            write_output(out / PACKS / f"{entry.stem}.zip", pack.content)
            write_output(out / PAGES / f"{entry.stem}.html", _render(templates, "entry.html", entry=entry))
        if entry.standing is Standing.FAILED:
            log.warning("%s failed: %s", file, entry.findings[0])
        entries.append(entry)
    failed = [entry for entry in entries if entry.standing is Standing.FAILED]
    index = _render(templates, INDEX_FILE, sections=sections_of(entries, reported), failed=failed)
    write_output(out / INDEX_FILE, index)
    _remove_old_entries(out, entries, files)
    return entries


def _check_arguments(files: Sequence[Path], out: Path) -> None:
    for file in files:
        if file.is_dir():
            raise InputError(
                f"{file} is a folder. Name its packs, as in {file}/*.zip, or make one with `objnav pack`."
            )
        if not file.exists():
            raise InputError(f"{file} does not exist. Name the packs that `objnav pack` wrote.")
    is_taken = any((out / name).exists() for name in (INDEX_FILE, PAGES))
    if is_taken and not (out / _MARKER_FILE).exists():
        raise InputError(f"{out} holds pages that are not a leaderboard's. Choose another --out.")


def _templates() -> jinja2.Environment:
    templates = environment(Path(__file__).with_name("templates"))
    templates.filters["ranges"] = as_ranges
    templates.tests["web_address"] = is_web_address
    templates.globals.update(Standing=Standing, definition_of=definition_of, few_scenes_note=few_scenes_note)
    templates.globals.update(PAGES=PAGES, PACKS=PACKS, LEVEL=LEVEL, REPORTED=REPORTED)
    templates.globals.update(APPROXIMATE_NOTE=APPROXIMATE_NOTE, VISIBILITY_NOTE=VISIBILITY_NOTE)
    return templates


def _render(templates: jinja2.Environment, name: str, **values: object) -> bytes:
    return templates.get_template(name).render(**values).encode(errors="replace")


def _remove_old_entries(out: Path, entries: Sequence[Entry], given: Sequence[Path]) -> None:
    current, sources = {entry.stem for entry in entries if entry.sha256}, set(map(Path.resolve, given))
    for file in (*out.glob(f"{PAGES}/*"), *out.glob(f"{PACKS}/*")):
        if _OWN_FILE.fullmatch(file.name) and file.stem not in current and file.resolve() not in sources:
            file.unlink()
