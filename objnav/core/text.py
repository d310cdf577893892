"""Showing other people's text."""

from __future__ import annotations

import logging
import re

# Controls but for newline and tab, the marks that reorder a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With all that a terminal would obey written out, as Python writes it."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Printable, and with no line break by which it could pass for other output."""
    return printable(" ".join(text.split()))


def pluralize(count: int, noun: str) -> str:
    """Such as "1 scene" or "1,200 scenes"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def log_to_terminal() -> None:
    """Send progress and warnings to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(PrintableFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("objnav").setLevel(logging.INFO)
