"""Stage the data of each pack in results/ that needs no licence, and replay the pack.

The data root is $OBJNAV_DATA, or ./data. Exits with 1 if a pack is damaged, or does not verify.
"""

from __future__ import annotations

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click

from objnav import ObjnavError
from objnav.benchmarks.episodes import CORPORA
from objnav.benchmarks.episodes.catalogue import RETIRED
from objnav.benchmarks.tasks.corpus import Corpus
from objnav.core.text import one_line
from objnav.runs.reader import load_runs

RESULTS = Path(__file__).parents[1] / "results"


def split_of(pack: Path) -> tuple[Corpus, str]:
    try:
        data = load_runs(pack)[0].header["data"]
    except ObjnavError as error:
        raise click.ClickException(one_line(str(error))) from error
    corpus = CORPORA.get(data["dataset"])
    if corpus is None or corpus.name in RETIRED or data["split"] not in corpus.splits:
        raise click.ClickException(f"{pack.name} is not on a split that objnav can stage. Remove it.")
    return corpus, data["split"]


@click.command(help=__doc__)
@click.option("--stage-only", is_flag=True, help="Stage the data, and replay nothing.")
def main(stage_only: bool) -> None:
    packs, to_stage = [], defaultdict(set)
    for pack in sorted(RESULTS.glob("*.zip")):
        corpus, split = split_of(pack)
        if corpus.scans == "furnished":
            to_stage[split].add(corpus.name)
        if corpus.scans == "furnished" or corpus.is_sample:
            packs.append(pack)
        else:
            click.echo(f"Skipping {pack.name}, because {corpus.name} needs a licence.")
    for split, corpora in to_stage.items():
        subprocess.run([sys.executable, "-m", "staging", *sorted(corpora), "--split", split], check=True)
    if stage_only:
        return
    verify = [sys.executable, "-m", "objnav", "verify", "--strict"]
    if failed := [pack.name for pack in packs if subprocess.run([*verify, pack], check=False).returncode]:
        raise click.ClickException(f"These packs did not verify: {', '.join(failed)}")
    click.echo(f"All {len(packs)} packs verified.")


if __name__ == "__main__":
    main()
