"""Measures objnav beside stock in-process habitat 0.2.4, and prints a table. Exits 1 on a missed target."""

from __future__ import annotations

import lzma
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

import click

from objnav.cli.options import gpu_option
from objnav.core.errors import ObjnavError
from scripts.benchmarks import command_rows, furnished_rows, gpu_rows, pip_rows, share_rows, simulator_rows
from scripts.benchmarks.rig import Rig, Row

PARTS = (
    "steps",
    "free",
    "record",
    "walks",
    "views",
    "embedded",
    "furnished",
    "scenes",
    "builder",
    "basis",
    "verify",
    "audit",
    "workers",
    "shares",
    "resume",
    "batches",
    "commands",
)


def unpacked_index(large_house: Path, scratch: Path) -> Path:
    root = Path(shutil.copytree(large_house, scratch / "large", copy_function=shutil.copyfile))
    for packed in root.rglob("*.xz"):
        packed.parent.chmod(0o755)
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    index = next(root.glob("datasets/objectnav/**/val.json.gz"), None)
    if index is None:
        raise click.BadParameter(
            f"{large_house} has no datasets/objectnav/.../val.json.gz. Give a data root."
        )
    return index


def rows(
    parts: tuple[str, ...], large_index: Path | None, furniture: Path | None, gpu: int | str, scratch: Path
) -> Iterator[Row]:
    with Rig("sample", gpu) as rig:
        click.echo(f"Renderer: {rig.client.provenance()['simulator']['renderer']}; {os.cpu_count()} cores\n")
        click.echo("| Work | Stock | objnav | Result | Target | Met |\n|---|---|---|---|---|---|")
        scripts = rig.oracle_scripts(episodes=10, max_steps=500)
        stock_step_seconds = rig.stock_seconds(scripts) / simulator_rows.step_count(scripts)
        sample_parts = {
            "steps": simulator_rows.steps(rig, scripts, "sample", speedup=4),
            "record": simulator_rows.recording(rig, scripts, scratch / "recorded"),
            "walks": simulator_rows.walks(rig),
            "views": simulator_rows.views(rig, scripts),
            "embedded": simulator_rows.embedded(rig, scripts, "sample"),
            "scenes": simulator_rows.scene_changes(rig),
        }
        yield from (row for part, found in sample_parts.items() if part in parts for row in found)
    if large_index and "steps" in parts:
        with Rig(str(large_index), gpu) as rig:
            yield from simulator_rows.steps(rig, rig.oracle_scripts(5, 20), "large house", speedup=2)
    with gpu_rows.free_drawing(scratch):
        houses = {"sample": ("sample", 10), **({"large house": (str(large_index), 3)} if large_index else {})}
        for house, (dataset, episodes) in houses.items() if "free" in parts else ():
            with Rig(dataset, gpu) as rig:
                yield from gpu_rows.steps(rig, rig.oracle_scripts(episodes, max_steps=500), house)
                yield from gpu_rows.resets(rig, house)
        if "batches" in parts:
            yield from gpu_rows.batches(scratch, gpu, "No rendering")
    command_parts = {
        "furnished": furnished_rows.rows(scratch, gpu, furniture),
        "builder": pip_rows.builder(large_index),
        "basis": pip_rows.heavy_house(scratch, gpu),
        "verify": command_rows.verify(scratch, stock_step_seconds),
        "audit": command_rows.audit(scratch, large_index),
        "workers": command_rows.workers(scratch, gpu),
        "shares": share_rows.workers(scratch, gpu),
        "resume": share_rows.resume(scratch, gpu),
        "batches": gpu_rows.batches(scratch, gpu, "CPU rendering" if gpu == "cpu" else "GPU rendering"),
        "commands": command_rows.start_up(scratch),
    }
    yield from (row for part, found in command_parts.items() if part in parts for row in found)


@click.command(help=__doc__)
@click.option(
    "--large-house",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A data root with one ObjectNav split in a large scene. Its scenes may be .glb.xz.",
)
@click.option(
    "--furniture",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The package of furniture, as for `objnav houses`. By default it is downloaded.",
)
@gpu_option
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Measure only this part. Repeatable.")
def main(
    large_house: Path | None, furniture: Path | None, gpu: int | str | None, only: tuple[str, ...]
) -> None:
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["OBJNAV_CACHE"] = str(scratch / "cache")
        large_index = unpacked_index(large_house, scratch) if large_house else None
        try:
            for row in rows(only or PARTS, large_index, furniture, "cpu" if gpu is None else gpu, scratch):
                click.echo("| " + " | ".join([*row[:-1], "yes" if row.met else "**no**"]) + " |")
                missed += not row.met
        except ObjnavError as error:
            raise click.UsageError(str(error)) from error
    if missed:
        raise click.ClickException(f"{missed} of the targets were missed.")


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
