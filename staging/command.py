"""Logging and error handling for the staging commands."""

from __future__ import annotations

import logging
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import click

from objnav.core.errors import ObjnavError
from objnav.core.text import PrintableFormatter, printable
from staging.disk import explain


@contextmanager
def as_a_command(root: Path) -> Iterator[None]:
    """Log to standard error, make files that any user may read, and end in one message on failure."""
    # Only our own loggers speak: those of the HTTP libraries quote URLs.
    logs, handler = (
        [logging.getLogger(name) for name in ("staging", "objnav.houses")],
        logging.StreamHandler(),
    )
    handler.setFormatter(PrintableFormatter())
    for log in logs:
        log.setLevel(logging.INFO)
        log.addHandler(handler)
    umask = os.umask(0o022)
    os.umask(umask & 0o022)
    try:
        yield
    except BrokenPipeError:
        raise
    except (ObjnavError, OSError) as error:
        failure = explain(error, root) if isinstance(error, OSError) else error
        click.echo(printable(f"Error: {failure}"), err=True)
        sys.exit(failure.exit_status)
    finally:
        os.umask(umask)
        for log in logs:
            log.removeHandler(handler)
