"""Displays untrusted text safely."""

from __future__ import annotations

import logging
import re

# Control characters except newline and tab, the marks that reorder a line, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A host and a port, but no user: https://trusted.org@other.org would mislead a reader.
_WEB_ADDRESS = re.compile(r"""https?://[a-z0-9][a-z0-9.-]*(:\d+)?([/?#][^\s<>"\\]*)?""", re.IGNORECASE)
MAX_ADDRESS_LENGTH = 500


def printable(text: str) -> str:
    """Escape the control characters that a terminal would interpret."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Make text printable and remove its line breaks, so that it cannot imitate other output."""
    return printable(" ".join(text.split()))


def is_web_address(text: str) -> bool:
    """Whether text is safe as the target of a link."""
    return len(text) <= MAX_ADDRESS_LENGTH and text.isprintable() and bool(_WEB_ADDRESS.fullmatch(text))


def pluralize(count: int, noun: str) -> str:
    """Format a count with its noun, such as "1 scene" or "1,200 scenes"."""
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
