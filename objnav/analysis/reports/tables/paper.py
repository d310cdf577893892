"""The table of a paper: methods as rows, corpora as columns, and each cell over its seeds."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from typing import Any, Mapping, Sequence

from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables.table import Cell, Column, Note, Table, Value
from objnav.benchmarks.tasks.metrics import Metric
from objnav.core.errors import InputError, unknown_name
from objnav.core.text import pluralize
from objnav.runs import agent_differences, differences, format_list
from objnav.runs.header import conditions

_AGAINST = "{} is {}, against {}"


def paper_table(runs: Sequence[Scores], metric_names: Sequence[str] = ()) -> Table:
    """Build the table. The default columns are each task's headline metrics."""
    known = {metric.name: metric for scores in runs for metric in scores.run.metrics}
    unknown = set(metric_names) - known.keys()
    if unknown:
        raise unknown_name("metric", min(unknown), known)
    wanted = [known[name] for name in metric_names]
    cells: dict[tuple[str, str], list[Scores]] = defaultdict(list)
    metrics: dict[str, list[Metric]] = {}  # by corpus
    for scores in runs:
        cells[_method(scores, runs), scores.data].append(scores)
        chosen = wanted or scores.run.task.definition.headline
        metrics[scores.data] = [metric for metric in chosen if metric in scores.run.metrics]
    for (method, corpus), seeds in cells.items():
        _require_seeds_of_one_experiment(seeds, f"{method} on {corpus}")
    facts = {place: _facts(seeds) for place, seeds in cells.items()}
    shared = [fact for fact in _facts(next(iter(cells.values()))) if all(fact in f for f in facts.values())]
    episode_notes = _different_episodes(cells)

    columns = [Column("method", "Method")]
    for corpus, shown in metrics.items():
        for metric in shown:
            name = f"{corpus} {metric.name}"
            columns += [Column(name, metric.label, corpus), Column(f"{name}_sd")]
        columns.append(Column(f"{corpus} notes"))
    rows = []
    for method in dict.fromkeys(method for method, _ in cells):
        row: list[Cell] = [method]
        for corpus, shown in metrics.items():
            seeds, said = cells.get((method, corpus), []), facts.get((method, corpus), [])
            caveats = _caveats(seeds)
            if (method, corpus) in episode_notes:
                caveats.append(episode_notes[method, corpus])
            for metric in shown:
                value = _value(metric, seeds, [*caveats, *(fact for fact in said if fact not in shared)])
                row += [value, Value(metric, value.deviation)]
            row.append(" ".join([*caveats, *said]))
        rows.append(row)
    return Table(columns, rows, [Note(" ".join(shared))])


def _method(scores: Scores, runs: Sequence[Scores]) -> str:
    """Return the run's name, with the agent's settings that distinguish it from other runs of that name."""
    name, own = scores.run.name, _settings(scores)
    namesakes = [_settings(each) for each in runs if each.run.name == name and "name" not in each.run.header]
    apart = [f"{key}={json.dumps(v)}" for key, v in own.items() if any(o.get(key) != v for o in namesakes)]
    return f"{name} ({', '.join(apart)})" if apart and "name" not in scores.run.header else name


def _settings(scores: Scores) -> dict[str, Any]:
    agent = scores.run.header["agent"]
    model = agent["details"].get("model")
    return {**agent["settings"], "model": model} if model else agent["settings"]


def _require_seeds_of_one_experiment(seeds: Sequence[Scores], place: str) -> None:
    first = seeds[0].run
    for index, run in enumerate((each.run for each in seeds[1:]), 1):
        facts = ({**conditions(each.header), "seed": None} for each in (first, run))
        found = differences(next(facts), next(facts), _AGAINST)
        found += agent_differences(first.header["agent"], run.header["agent"], _AGAINST)
        if run.planned != first.planned:
            found.append("their episodes differ")
        if any(each.run.header["seed"] == run.header["seed"] for each in seeds[:index]):
            found.append(f"seed {run.header['seed']} is there twice")
        if found:
            raise InputError(
                f"{first.folder} and {run.folder} are both {place}, but not seeds of one experiment:\n"
                f"{format_list(found)}\nLeave one out, or repeat its command with another --name."
            )


def _different_episodes(cells: Mapping[tuple[str, str], Sequence[Scores]]) -> dict[tuple[str, str], str]:
    """Return a footnote for each method and corpus, if the methods on that corpus have different episodes."""
    sets = {place: frozenset(each.episode_set for each in seeds) for place, seeds in cells.items()}
    notes = {}
    for (method, corpus), own in sets.items():
        distinct = list(dict.fromkeys(each for (_, column), each in sets.items() if column == corpus))
        if len(distinct) > 1:
            notes[method, corpus] = (
                f"The rows have different episodes of {corpus}: this score is on set "
                f"{distinct.index(own) + 1} of {len(distinct)}. Compare only scores on the same set."
            )
    return notes


def _value(metric: Metric, seeds: Sequence[Scores], footnotes: Sequence[str]) -> Value:
    means = [mean for each in seeds if (mean := each.summary["metrics"].get(metric.name)) is not None]
    deviation = statistics.stdev(means) if len(means) > 1 else None
    return Value(metric, statistics.fmean(means) if means else None, False, deviation, footnotes)


def _facts(seeds: Sequence[Scores]) -> list[str]:
    """Return the notes that every score gets: its seeds and its backend."""
    numbers = ", ".join(str(each.run.header["seed"]) for each in seeds)
    spread = f"Mean ± standard deviation over seeds {numbers}." if len(seeds) > 1 else "One seed."
    return [spread, f"On the {seeds[0].run.header['backend']} backend."]


def _caveats(seeds: Sequence[Scores]) -> list[str]:
    found = list(dict.fromkeys(label for each in seeds for label in each.summary["labels"]))
    if aids := sorted({aid.replace("_", " ") for each in seeds for aid in each.summary["aids"]}):
        found.append(f"privileged aids: {', '.join(aids)}")
    if errors := sum(each.summary["errors"] for each in seeds):
        found.append(f"{pluralize(errors, 'episode')} with an error, scored 0")
    return [f"{text[0].upper()}{text[1:]}." for text in found]
