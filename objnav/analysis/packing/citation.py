"""The sentence that tells a paper's readers how to check its score."""

from __future__ import annotations

import shlex
import statistics

from objnav.analysis.packing.pack import Packed
from objnav.analysis.reports.scoring.scores import data_name
from objnav.core.text import pluralize
from objnav.runs.reader import runs_in_pack


def sentence_for_paper(packed: Packed) -> str:
    """State the replayed scores with their labels, the pack's digest, and the command that checks them."""
    run = runs_in_pack(packed.pack)[0]
    verdicts = [verdict.to_json() for verdict in packed.verdicts]
    scores = []
    for metric in run.task.definition.headline:
        means = [verdict["scores"]["metrics"].get(metric.name) for verdict in verdicts]
        if None not in means:
            scores.append(f"{metric.title} {metric.number(statistics.fmean(means))}{metric.unit}")
    conditions = [pluralize(verdicts[0]["records"], "episode")]
    if len(verdicts) > 1:
        conditions.append(f"mean of {len(verdicts)} seeds")
    if errors := sum(verdict["scores"]["errors"] for verdict in verdicts):
        conditions.append(f"{pluralize(errors, 'error')} scored 0")
    conditions += dict.fromkeys(label for verdict in packed.verdicts for label in verdict.marks())
    result = f"scores {' and '.join(scores)}" if scores else "was run"
    command = shlex.join(["objnav", "verify", packed.pack.file.name])
    return (
        f"{packed.name} {result} on {data_name(run.header)} ({'; '.join(conditions)}), and `{command}` "
        f"replays every episode from the published pack (SHA-256 {packed.pack.sha256})."
    )
