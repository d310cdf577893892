from __future__ import annotations

import sys

import click

from objnav.cli.options import server_options
from objnav.hosting import ServerOptions

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command("doctor")
@server_options
def command(options: ServerOptions) -> None:
    """Check that this machine can run the benchmark."""
    from objnav.doctor.checkup import checkup
    from objnav.doctor.findings import Status

    failed = []
    for check, status, detail in checkup(options):
        mark = click.style(f"{status.value:<4}", fg=_COLOURS.get(status.value))
        click.echo(f"{mark}  {check:<9}  {detail}")
        if status is Status.FAIL:
            failed.append(check)
    click.echo(f"\nFailed: {', '.join(failed)}." if failed else "\nThis machine can run the benchmark.")
    sys.exit(1 if failed else 0)
