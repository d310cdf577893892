"""The pages of settings, metrics and corpora, from their declarations."""

from __future__ import annotations

from typing import Iterator

from objnav.benchmarks.episodes.catalogue import ALIASES, CORPORA, RETIRED
from objnav.benchmarks.tasks import PRESETS, SETTINGS
from objnav.benchmarks.tasks.corpus import Corpus, without_language
from objnav.benchmarks.tasks.registry import BUILT_IN_TASKS
from objnav.cli.tasks import describe_changes, describe_values
from scripts.docs.markdown import code, table

SCENES = {"hm3d": "HM3D", "mp3d": "MP3D", "furnished": "Generated", "sample": "The sample houses"}


def settings_page() -> Iterator[str]:
    yield "# Settings and presets"
    yield (
        "`--set NAME=VALUE` changes a setting, and `--preset NAME` applies a published method's settings. "
        "Any difference from the benchmark's values labels the score `non-standard`. "
        "[Match a paper's settings](../guides/papers.md) shows both options."
    )
    yield "## Settings"
    yield table(
        ["Name", "Meaning", "Allowed values"],
        ([code(name), each.help, describe_values(each.values)] for name, each in SETTINGS.items()),
    )
    yield (
        "`rgb_hfov` sets the field of view of the RGB camera alone. The body's size and the `navmesh_` "
        "settings decide the navmesh, and therefore every distance. A body may be up to 250 cells high and "
        "125 cells in radius. `simulator=0.2.4` runs VLN-CE on that version of habitat-sim, in "
        "`$OBJNAV_PYTHON` or the `objnav` service."
    )
    yield "## The benchmarks' values"
    tasks = BUILT_IN_TASKS.values()
    rows = [["`--task`", *(code(task.name) for task in tasks)]]
    for name in SETTINGS:
        values = (getattr(task.default_settings, name) for task in tasks)
        if name == "simulator":
            values = (task.habitats[0].version for task in tasks)
        rows.append([code(name), *(str(value).lower() for value in values)])
    yield table(["Setting", *(task.title for task in tasks)], rows)
    yield from _presets()


def _presets() -> Iterator[str]:
    yield "## Presets"
    yield (
        "We read each preset from its method's code. A preset never changes, because stored runs name it. "
        "A score is labelled with its preset, and with any settings that were changed on top of it."
    )
    for name, preset in PRESETS.items():
        points = []
        for task, settings in preset.settings.items():
            changes = describe_changes(task, settings)
            shown = ", ".join(map(code, changes.split())) if "=" in changes else changes
            points.append(f"**{BUILT_IN_TASKS[task].title}:** {shown}")
        points.append(f"**Not reproduced:** {preset.not_reproduced}")
        source = f"https://github.com/{preset.repository}/tree/{preset.commit}"
        points.append(f"**Source:** [{preset.repository}]({source}), in {', '.join(map(code, preset.files))}")
        yield f"### {name}"
        yield f"{preset.title}."
        yield "\n".join(f"- {point}" for point in points)


def metrics_page() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "Distances are geodesic, which means that they are measured along the navmesh. `d0` is the distance "
        "to the goal at the start, and `d` is the distance at the end. `walked` is the total length of the "
        "agent's moves."
    )
    metrics = dict.fromkeys(metric for task in BUILT_IN_TASKS.values() for metric in task.metrics)
    rows = []
    for metric in metrics:
        titles = [task.title for task in BUILT_IN_TASKS.values() if metric in task.metrics]
        tasks = "All" if len(titles) == len(BUILT_IN_TASKS) else ", ".join(titles)
        rows.append([code(metric.name), metric.label, tasks, metric.definition])
    yield table(["Name", "In tables", "Tasks", "Definition"], rows)
    yield (
        "Run folders store shares from 0 to 1, and tables show them as percentages. "
        "[Flags](labels.md#flags) explains the values of unusual episodes."
    )
    yield (
        "nDTW uses `fastdtw`, as published scores do. Its compiled and pure-Python builds occasionally "
        "differ, by up to 0.04 in the episodes that we have seen. A run uses the build that is installed, "
        "and `verify` accepts both."
    )


def corpora_page() -> Iterator[str]:
    yield "# Corpora"
    yield (
        "`--dataset` takes these names, or [your own episode file](episodes.md#your-own-episodes). "
        "[Get the data](../guides/data.md) explains how to stage each corpus."
    )
    rows = []
    for name, corpus in CORPORA.items():
        aliases = ", ".join(code(alias) for alias, target in ALIASES.items() if target == name)
        scenes = "[No longer built](furnished.md#version-1)" if name in RETIRED else SCENES[corpus.scans]
        rows.append([code(name), aliases, BUILT_IN_TASKS[corpus.task].title, scenes])
    yield table(["Corpus", "Other name", "Task", "Scenes"], rows)
    yield "## Splits"
    yield (
        "The default split is the first one that is staged. objnav uses the sizes and digests to "
        "[recognise a published split](staging.md#recognising-a-published-split). Each RxR split also exists "
        "for one language, with the suffix `_en`, `_hi` or `_te`. RxR's default is `val_unseen_en`."
    )
    yield table(
        ["Corpus", "Split", "Episodes", "Scenes", "Digest begins with"],
        (row for corpus in CORPORA.values() for row in _splits(corpus)),
    )


def _splits(corpus: Corpus) -> Iterator[list[str]]:
    for split in dict.fromkeys(without_language(name)[0] for name in corpus.splits):
        counts, digest = corpus.counts.get(split), corpus.digests.get(split)
        sizes = [f"{counts.episodes:,}", str(counts.scenes)] if counts else ["Not published", ""]
        yield [code(corpus.name), code(split), *sizes, code(digest[:12]) if digest else ""]
