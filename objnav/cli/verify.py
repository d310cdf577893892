from __future__ import annotations

from pathlib import Path

import click

from objnav.cli.options import data_root_option, dataset_option, gpu_option


@click.command("verify")
@click.argument("folder", type=Path, metavar="DIR")
@data_root_option
@dataset_option
@click.option("--backend", type=click.Choice(["embedded", "habitat"]), default="embedded", show_default=True)
@gpu_option
def command(
    folder: Path, data_root: str | None, dataset: str | None, backend: str, gpu: int | str | None
) -> None:
    """Check a run's score by replaying its actions. Needs no agent."""
    from objnav.evaluation.differences import listed
    from objnav.evaluation.run_folder import load_run
    from objnav.evaluation.verify import verify

    run = load_run(folder)
    verdict = verify(run, data_root, dataset, backend=backend, gpu=gpu)
    click.echo(f"Replayed {verdict.replayed} episodes ({verdict.steps} steps) on the {backend} backend.")
    if verdict.unchecked:
        click.echo(f"{verdict.unchecked_episodes} episodes are unchecked, because their scenes are absent:")
        click.echo("".join(f"  {scene}: {lack}\n" for scene, lack in verdict.unchecked.items()), nl=False)
        click.echo("Point --data-root at the scenes. `objnav navmeshes` builds their navmeshes.")
    if verdict.faults:
        click.echo(f"FAILED. What differs:\n{listed(verdict.faults)}")
    elif not verdict.passed:
        click.echo("NOT VERIFIED: no episode could be replayed.")
    else:
        summary = run.summary
        scores = ", ".join(
            f"{name} {mean:.3f}" for name, mean in summary["metrics"].items() if mean is not None
        )
        caveats = "".join(f" [{label}]" for label in summary["labels"])
        outcome = "PARTLY VERIFIED" if verdict.unchecked else "VERIFIED"
        click.echo(
            f"{outcome}: {summary['episodes']} episodes, {summary['errors']} errors; {scores}{caveats}"
        )
    if not verdict.passed:
        raise click.exceptions.Exit(1)
