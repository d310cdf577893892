"""Groups the commands and their options by purpose, for --help and for the command reference."""

from __future__ import annotations

import click

from objnav.benchmarks.tasks import SETTINGS

COMMAND_GROUPS = {
    "Get started": ("demo", "doctor"),
    "Score an agent": ("eval", "record", "mcp", "merge"),
    "Check and study results": ("verify", "diagnose", "report", "compare", "view", "video", "export"),
    "Publish results": ("pack", "leaderboard"),
    "Explore tasks and data": ("tasks", "episodes", "audit", "navmeshes", "houses"),
    "Run a simulator": ("serve", "ui"),
}

_SETTING_FLAGS = tuple(f"--{name.replace('_', '-')}" for name in SETTINGS)
_OPTION_GROUPS = {
    "Agent": ("--agent", "--agent-arg", "--credential", "--model", "--aid", "--in-process"),
    "Run": ("--out", "--name", "--overwrite", "--seed", "--seeds"),
    "Data": ("--dataset", "--split", "--data-root", "--task", "--ground-truth"),
    "Choice of episodes": (
        *("--episode", "--episodes", "--failed-in", "--scene", "--category"),
        *("--subset", "--limit", "--shard"),
    ),
    "Task settings (a change makes the score non-standard)": (
        *("--preset", "--set", "--resolution"),
        *_SETTING_FLAGS,
    ),
    "Simulator": ("--backend", "--gpu", "--server"),
    "Parallel work": ("--workers", "--envs", "--agent-gpus", "--executor"),
    "Errors and time limits": (
        *("--seconds-per-step", "--server-timeout"),
        *("--retries", "--retry-errors", "--keep-errors"),
    ),
    "Network": ("--host", "--port", "--allow-host"),
}
_OTHER_OPTIONS = "Other options"


class GroupedCommand(click.Command):
    """A command with so many options that its help lists them under headings."""

    def option_groups(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        options = {each.opts[0]: each for each in self.get_params(ctx) if isinstance(each, click.Option)}
        groups = {}
        for heading, flags in _OPTION_GROUPS.items():
            if present := [options.pop(flag) for flag in flags if flag in options]:
                groups[heading] = present
        return {**groups, _OTHER_OPTIONS: list(options.values())}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.option_groups(ctx).items():
            with formatter.section(heading):
                formatter.write_dl([record for each in options if (record := each.get_help_record(ctx))])
