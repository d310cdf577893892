from __future__ import annotations

import json
import textwrap
from typing import Any, Mapping

import click

from objnav.benchmarks.tasks import PRESETS, SETTINGS, standard_task
from objnav.benchmarks.tasks.registry import all_definitions
from objnav.cli.options import echo
from objnav.core.errors import Range


@click.command("tasks")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """List the tasks, their settings, and the presets."""
    standards = {
        task.name: {each: getattr(task.default_settings, each) for each in SETTINGS}
        for task in all_definitions()
    }
    meanings = {
        name: {"help": each.help, "values": describe_values(each.values)} for name, each in SETTINGS.items()
    }
    if as_json:
        presets = {name: preset._asdict() for name, preset in PRESETS.items()}
        echo(json.dumps({"tasks": standards, "settings": meanings, "presets": presets}, indent=1))
        return
    rows = [["--set NAME", *standards, "Values", "Meaning"]]
    for name, meaning in meanings.items():
        rows.append(
            [name, *(_shown(each[name]) for each in standards.values()), meaning["values"], meaning["help"]]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
    for name, preset in PRESETS.items():
        lines = [f"{task}: {describe_changes(task, settings)}" for task, settings in preset.settings.items()]
        lines.append(f"From {preset.repository} at {preset.commit[:10]}: {', '.join(preset.files)}")
        lines.append(f"Not reproduced: {preset.not_reproduced}")
        echo(f"\n--preset {name}: {preset.title}")
        for line in lines:
            echo(
                textwrap.fill(
                    line, 110, initial_indent="  ", subsequent_indent="    ", break_long_words=False
                )
            )


def describe_values(values: object) -> str:
    if isinstance(values, Range):
        return f"{values.low:g} to {values.high:g}{', whole' if values.whole else ''}"
    return "true or false" if values is bool else "text"


def _shown(value: Any) -> str:
    return str(value).lower() or "-"


def describe_changes(task: str, settings: Mapping[str, Any]) -> str:
    changed = standard_task(task).with_overrides(settings).deviations
    return (
        " ".join(f"{name}={_shown(value)}" for name, value in changed.items()) or "the benchmark's settings"
    )
