"""Pieces of Markdown for the generated pages."""

from __future__ import annotations

from typing import Iterable, Sequence


def code(text: object) -> str:
    return f"`{text}`"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # GitHub and MkDocs disagree about how to escape a bar inside code, so it is written as a word.
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", " or ") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
