from __future__ import annotations

import os
import shlex
import sys
from typing import Sequence

import click

from objnav.cli import serve
from objnav.cli.help import GroupedCommand
from objnav.cli.options import echo, server_options
from objnav.core.errors import InputError
from objnav.core.text import one_line, printable
from objnav.serving.plan import ServerOptions

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


class _WithStackSettings(GroupedCommand):
    """In a server's container, the options that compose.yaml starts that server with are the defaults."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        started_with = shlex.split(os.environ.get("OBJNAV_SERVE_COMMAND", ""))[1:]
        try:
            chosen = serve.command.make_context("serve", list(started_with)).params
        except click.UsageError as error:
            raise InputError(
                "The server cannot start with the OBJNAV_BACKEND, OBJNAV_SERVE_ARGS or VLNCE_SERVE_ARGS "
                f"of .env: {error.format_message()}"
            ) from None
        # As they were written, for this command's own options to read.
        written, _, _ = serve.command.make_parser(ctx).parse_args(started_with)
        ctx.default_map = {name: text for name, text in written.items() if chosen.get(name) is not None}
        if any(argument.partition("=")[0] == "--dataset" for argument in args):
            for name in ("split", "task", "ground_truth"):  # they are another dataset's
                ctx.default_map.pop(name, None)
        return super().parse_args(ctx, args)


@click.command("doctor", cls=_WithStackSettings)
@server_options
@click.option(
    "--parity", is_flag=True, help="Compare the embedded backend with habitat in each scene, instead."
)
def command(options: ServerOptions, parity: bool) -> None:
    """Check that this machine can run the benchmark."""
    sys.exit(0 if (_compare_backends if parity else _check_machine)(options) else 1)


def _compare_backends(options: ServerOptions) -> bool:
    from objnav.benchmarks.episodes import Split
    from objnav.doctor.parity import HEADINGS, compare_backends

    split = Split(options.source())
    agreeing: list[bool] = []
    width = max(len(name) for name in ("Scene", *(episode.scene for episode in split.episodes)))

    def echo_row(scene: str, cells: Sequence[str]) -> None:
        *figures, result = cells
        echo("  ".join([f"{one_line(scene):<{width}}", *map(str.rjust, figures, map(len, HEADINGS)), result]))

    for found in compare_backends(options, split):
        if not agreeing:
            echo_row("Scene", HEADINGS)
        echo_row(found.scene, found.cells())
        agreeing.append(found.agrees)
    echo(f"\nThe backends agree in {sum(agreeing)} of the {len(agreeing)} scenes of {split.source}.")
    return all(agreeing)


def _check_machine(options: ServerOptions) -> bool:
    from objnav.doctor.checkup import checkup
    from objnav.doctor.findings import Status

    failed = []
    for check, status, detail in checkup(options):
        mark = click.style(f"{status.value:<4}", fg=_COLOURS.get(status.value))
        click.echo(f"{mark}  {check:<9}  {printable(detail)}")
        if status is Status.FAIL:
            failed.append(check)
    click.echo(f"\nFailed: {', '.join(failed)}." if failed else "\nThis machine can run the benchmark.")
    return not failed
