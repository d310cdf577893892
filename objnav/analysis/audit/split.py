"""Audits a split scene by scene, and formats the findings."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Any, Iterator

from tqdm import tqdm

from objnav.analysis.audit.episodes import Problem, find_problems
from objnav.benchmarks.episodes import Episode, Split
from objnav.benchmarks.tasks import standard_task
from objnav.benchmarks.tasks.goals import CATEGORY, repeated_targets
from objnav.core.errors import DataError
from objnav.core.text import one_line, pluralize
from objnav.serving.plan import ServerOptions
from objnav.sim.navmesh.mesh import Navmesh
from objnav.sim.scenes.navmeshes import navmesh_for
from objnav.sim.scenes.scene import Scene

_NAMED = 3  # of the episodes or scenes on each line of the text
_MISSING_GOALS_ADVICE = (
    "  Their own info.geodesic_distance is shorter than the straight line to every goal in the file.\n"
    "  If the file is a subset, play the full split and select the subset with --episodes FILE."
)
_ASKED_AGAIN, _ONLY_OBJECT = "same_object_or_its_category", "only_object_of_the_category"
_REPEATS = {
    _ASKED_AGAIN: "ask for the same object again, or for its category",
    _ONLY_OBJECT: "ask for the only object of the category that came before",
}
_TITLES = {
    Problem.CANNOT_BE_WON: "Cannot be won",
    Problem.NO_PATH: "  with no path to the goal",
    Problem.BEYOND_STEP_BUDGET: "  beyond the step budget",
    Problem.NEAREST_GOAL_CANNOT_BE_WON: "Nearest goal cannot be won",
    Problem.NEEDS_ANOTHER_FLOOR: "Need another floor",
    Problem.STARTS_OFF_NAVMESH: "Start off the navmesh",
    Problem.WON_BY_STOPPING: "Won by stopping at once",
    Problem.NO_GOAL: "Have no goal",
}


def audit(options: ServerOptions) -> dict[str, Any]:
    """Return what `objnav audit --json` prints. Missing navmeshes are built."""
    split = Split(options.source())
    split.warn()
    task = standard_task(split.task).with_overrides(options.overrides)
    found: dict[str, list[str]] = {problem.value: [] for problem in Problem}
    missing, without_navmesh, examined = {}, {}, 0
    missing_goals: list[str] = []
    repeats: Counter[str] = Counter()
    with tqdm(total=len(split), unit="episode", disable=None, leave=False) as progress:
        for scene, grouped in itertools.groupby(split.episodes, lambda episode: episode.scene):
            episodes = list(grouped)
            # These need only the episode file, so they are checked even where the scene is missing.
            missing_goals += [str(episode.key) for episode in episodes if split.has_missing_goals(episode)]
            repeats.update(kind for episode in episodes for kind in _kinds_of_repeat(split, episode))
            if not split.locate_scene(episodes[0]):
                missing[scene] = str(split.expected_scene(episodes[0]))
            try:
                navmesh = Navmesh(navmesh_for(Scene.of(split, episodes[0]), task))
            except DataError as error:
                without_navmesh[scene] = "its scene is missing" if scene in missing else str(error)
            else:
                examined += len(episodes)
                for episode in episodes:
                    for problem in find_problems(episode, split.targets(episode), navmesh, task):
                        found[problem.value].append(str(episode.key))
            progress.update(len(episodes))
    scored = examined - len(found[Problem.NO_GOAL])
    return {
        "dataset": split.source.dataset,
        "split": split.source.split,
        "data_root": str(split.source.data_root),
        "task": task.name,
        "preset": task.preset or None,
        "deviations": task.deviations,
        "identity": split.identity._asdict(),
        "caveats": list(map(str, split.caveats)),
        "episodes": len(split),
        "scenes": len({episode.scene for episode in split.episodes}),
        "goals": sum(len(episode.goals) for episode in split.episodes),
        "goals_won_by_standing_still": {kind: repeats[kind] for kind in _REPEATS},
        "missing_scenes": missing,
        "scenes_without_navmesh": without_navmesh,
        "missing_goals": missing_goals,
        "examined": examined,
        **found,
        "success_ceiling": (scored - len(found[Problem.CANNOT_BE_WON])) / scored if scored else None,
    }


def _kinds_of_repeat(split: Split, episode: Episode) -> Iterator[str]:
    for index, is_repeat in enumerate(repeated_targets(split.targets(episode))):
        if is_repeat:
            narrows = episode.goals[index - 1].kind == CATEGORY and episode.goals[index].kind != CATEGORY
            yield _ONLY_OBJECT if narrows else _ASKED_AGAIN


def as_text(found: dict[str, Any]) -> str:
    lines = [
        "Data: {dataset} {split}, in {data_root}".format(**found),
        "Task: " + ", ".join([found["task"], *(f"{name}={v}" for name, v in found["deviations"].items())]),
        "Identity: {standing}: {reason}".format(**found["identity"]),
        f"Size: {pluralize(found['episodes'], 'episode')} in {pluralize(found['scenes'], 'scene')}",
        f"Missing scenes: {_some(list(found['missing_scenes']))}",
        f"Episodes that have lost goals: {_some(found['missing_goals'])}",
    ]
    lines = list(map(one_line, lines))
    if found["missing_goals"]:
        lines.append(_MISSING_GOALS_ADVICE)
    if found["goals"] > found["episodes"]:
        lines.append(f"Goals: {found['goals']}. Won by standing still, if the goal before was won:")
        for kind, count in found["goals_won_by_standing_still"].items():
            lines.append(f"  {count} ({count / found['goals']:.0%}) {_REPEATS[kind]}")
    if unexamined := found["episodes"] - found["examined"]:
        lines.append(f"Not examined, because there is no navmesh: {pluralize(unexamined, 'episode')}")
        lines += (f"  {one_line(f'{name}: {why}')}" for name, why in found["scenes_without_navmesh"].items())
    if found["examined"]:
        width = max(map(len, _TITLES.values()))
        lines += ("", *(f"{title:<{width}}  {one_line(_some(found[t]))}" for t, title in _TITLES.items()), "")
    return "\n".join([*lines, _ceiling_line(found)])


def _ceiling_line(found: dict[str, Any]) -> str:
    if found["success_ceiling"] is None:
        reason = "no episode has a goal" if found["examined"] else "no navmesh is here"
        return f"success_ceiling unknown: {reason}"
    scored = found["examined"] - len(found[Problem.NO_GOAL])
    extent = "episodes" if scored == found["episodes"] else "episodes that could be judged"
    labels = "".join(f" [{one_line(caveat)}]" for caveat in found["caveats"])
    winnable = scored - len(found[Problem.CANNOT_BE_WON])
    return f"success_ceiling {found['success_ceiling']:.3f}: {winnable} of the {scored} {extent}{labels}"


def _some(names: list[str]) -> str:
    more = ", ..." if len(names) > _NAMED else ""
    return f"{len(names)} ({', '.join(names[:_NAMED])}{more})" if names else "0"
