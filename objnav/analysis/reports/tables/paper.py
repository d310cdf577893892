"""The table of a paper: methods as rows, corpora as columns, and each cell over its seeds."""

from __future__ import annotations

import json
import statistics
from collections import Counter, defaultdict
from typing import Any, Iterator, Mapping, Sequence

from objnav.analysis.reports.reported import REPORTED, Reported
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables.table import Cell, Column, Note, Table, Value
from objnav.benchmarks.tasks.metrics import Metric
from objnav.core.errors import InputError, unknown_name
from objnav.core.labels import labels_of_seeds
from objnav.core.text import pluralize
from objnav.runs import format_list
from objnav.runs.identity.seeds import first_misfit


def paper_table(
    runs: Sequence[Scores], metric_names: Sequence[str] = (), reported: Sequence[Reported] = ()
) -> Table:
    """Build the table. The default columns are each task's headline metrics."""
    known = {metric.name: metric for scores in runs for metric in scores.run.metrics}
    known.update({metric.name: metric for each in reported for metric in each.scores})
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
    for each in reported:
        chosen = wanted or each.definition.headline
        metrics.setdefault(each.data, [metric for metric in chosen if metric in each.definition.metrics])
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
    rows += _reported_rows(reported, metrics)
    return Table(columns, rows, [Note(" ".join(["The runs:", *shared] if reported and shared else shared))])


def _reported_rows(
    reported: Sequence[Reported], metrics: Mapping[str, Sequence[Metric]]
) -> Iterator[list[Cell]]:
    """Yield a row for each method, and a further one if it has several results on one corpus."""
    repeats: Counter[tuple[str, str]] = Counter()
    results: dict[tuple[str, int], dict[str, Reported]] = defaultdict(dict)
    for each in reported:
        results[each.method, repeats[each.method, each.data]][each.data] = each
        repeats[each.method, each.data] += 1
    for (method, _), by_corpus in results.items():
        row: list[Cell] = [f"{method} ({REPORTED})"]
        for corpus, shown in metrics.items():
            result = by_corpus.get(corpus)
            note = (
                f"Reported in {result.source}, and not verified. Settings: {result.settings}"
                if result
                else ""
            )
            for metric in shown:
                score = result.scores.get(metric) if result else None
                row += [Value(metric, score, footnotes=[] if score is None else [note]), Value(metric, None)]
            row.append(note)
        yield row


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
    if misfit := first_misfit([each.run.header for each in seeds]):
        first, other = seeds[0].run, seeds[misfit.position].run
        raise InputError(
            f"{first.folder} and {other.folder} are both {place}, but not seeds of one experiment:\n"
            f"{format_list(misfit.reasons)}\nLeave one out, or repeat its command with another --name."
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
    found = labels_of_seeds({each.run.header["seed"]: each.summary["labels"] for each in seeds})
    if aids := sorted({aid.replace("_", " ") for each in seeds for aid in each.summary["aids"]}):
        found.append(f"privileged aids: {', '.join(aids)}")
    if errors := sum(each.summary["errors"] for each in seeds):
        found.append(f"{pluralize(errors, 'episode')} with an error, scored 0")
    return [f"{text[0].upper()}{text[1:]}." for text in found]
