from __future__ import annotations

import logging
import shlex
import subprocess
import sys
from pathlib import Path

import click

from objnav.benchmarks.episodes import absolute
from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE, FURNITURE_SHA256, Recipe
from objnav.cli.options import echo
from objnav.core.errors import InputError
from objnav.core.storage import cache_folder, file_sha256

log = logging.getLogger(__name__)

MAX_HOUSES = 1000


@click.command("houses")
@click.option(
    "--seed",
    type=click.IntRange(0, 10**9),
    required=True,
    metavar="N",
    help="The same seed always gives the same files.",
)
@click.option(
    "--count",
    type=click.IntRange(1, MAX_HOUSES),
    default=1,
    show_default=True,
    metavar="N",
    help="The number of houses.",
)
@click.option("--out", required=True, type=Path, metavar="DIR", help="The data root to add them to.")
@click.option(
    "--furniture",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help=f"Debian's {FURNITURE_FILE}. By default it is downloaded, and cached.",
)
def command(seed: int, count: int, out: Path, furniture: Path | None) -> None:
    """Generate furnished houses with episodes.

    Each house has 50 episodes each of ObjectNav, OVON and instance ImageNav, and 10 of GOAT-Bench.
    """
    from objnav.houses.building import VERSION, Builder

    if furniture and file_sha256(furniture) != FURNITURE_SHA256:
        log.warning("%s is not %s, so nobody else's houses will match these.", furniture, FURNITURE_FILE)
    builder = Builder(absolute(out), f"{VERSION}-seed-{seed}-count-{count}", "val", Recipe(seed, count))
    try:
        if builder.needs_furniture:
            builder.build_houses(furniture or _fetched_furniture())
        builder.build_split()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from error
    for index in builder.index_files:
        echo(f"--dataset {shlex.quote(str(index))}")


def _fetched_furniture() -> Path:
    """Download the furniture with the staging package, which prints its own error if it fails."""
    command = [sys.executable, "-m", "staging.furniture", str(cache_folder())]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise click.exceptions.Exit(done.returncode)
    return Path(done.stdout.rstrip("\n"))
