from __future__ import annotations

import json
from collections import Counter
from typing import Any

import click

from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks.goals import describe_goals
from objnav.cli.options import data_options, echo
from objnav.core.text import one_line, pluralize


@click.command("episodes")
@data_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list.")
def command(as_json: bool, **data: Any) -> None:
    """List a split's episodes. This works without the scenes."""
    opened = open_split(**data)
    opened.warn()
    episodes = opened.episodes
    if as_json:
        echo(json.dumps(opened.listings()))
        return
    scenes = {episode.scene for episode in episodes}
    width = max(map(len, scenes))
    for episode in episodes:
        goal = one_line(describe_goals(episode.goals))
        echo(f"{episode.index:>5}  {episode.scene:<{width}}  {episode.episode_id:>6}  {goal}")
    echo(f"\n{opened.source}: {len(episodes)} episodes in {pluralize(len(scenes), 'scene')}")
    kinds = Counter(filter(None, (episode.category or episode.language for episode in episodes)))
    if kinds:
        echo(", ".join(f"{kind} {count}" for kind, count in kinds.most_common()))
