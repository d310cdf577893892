"""The types of a run folder's files, apart from the records. All of them are strict JSON."""

from __future__ import annotations

from typing import Any, TypedDict

from objnav.benchmarks.episodes import EpisodeKey
from objnav.benchmarks.tasks import Metric, Metrics, definition_of
from objnav.core.entry_points import PluginInfo
from objnav.core.labels import Label

FORMAT_VERSION = 3


class Data(TypedDict):
    dataset: str  # a corpus's name, or the path that a user's index file had
    split: str
    episode_count: int  # in the whole split
    episode_files: dict[str, str]  # sha256 by path from the index file's folder; the index file is first
    rules: int  # the version of the reader of the episode files
    ground_truth: str | None  # the path that --ground-truth gave
    caveats: list[Label]  # such as that these files are not the published split


class Chosen(TypedDict):
    """The filters that are applied before a subset is drawn. An empty list filters nothing."""

    scenes: list[str]
    categories: list[str]
    episodes: list[EpisodeKey]
    sources: list[str]  # where `episodes` came from, in words


class _SelectionExtras(TypedDict, total=False):
    chosen: Chosen
    subset_seed: int  # where it is not the run's seed


class Selection(_SelectionExtras):
    subset: int | None  # so many episodes were drawn with the run's seed, in proportion to each scene's
    limit: int | None  # then only the first so many were kept
    shard: tuple[int, int] | None  # [I, N]: this folder holds one of N parts of `episodes`
    episodes: list[EpisodeKey]  # those that are left, in split order


class _AgentDigests(TypedDict, total=False):
    digests: dict[str, str]  # of its own modules, its files and models, and its hidden settings
    defaults: dict[str, Any]  # the arguments of its __init__ that were not given, with secrets hidden


class AgentIdentity(_AgentDigests):
    name: str  # oracle, random, a class's name or a graph's
    kind: str  # built-in, class, graph, loop or recorded
    # For a class: its module, class and sha256, or its package and version. For a graph: sha256 and model.
    details: dict[str, Any]
    settings: dict[str, Any]  # from --agent-arg, with secrets hidden


class SceneHashes(TypedDict):
    scene_sha256: str  # of the scene file
    navmesh_sha256: str  # of the geometry of the navmesh that was walked on


class Host(TypedDict):
    """The software and hardware behind one or more servers."""

    objnav: str  # the server's version
    python: str
    image: dict[str, str] | None  # what identifies it, inside one of our images
    simulator: dict[str, str | None]  # simulator, renderer, driver, gpu, and task_layer on habitat-lab


class Commit(TypedDict):
    commit: str
    modified: bool  # a tracked file had changed, or a Python file was untracked


class _LaunchExtras(TypedDict, total=False):
    agent_git: Commit  # where the agent's code was in a repository
    overwrite: str  # present if the command had --overwrite
    # Where the user's script has the loop:
    script_sha256: str
    digests: dict[str, str]  # of the files that its arguments name; in a recorded run, of its modules too
    arguments: dict[str, str]  # in a recorded run, those that may change the method, with secrets hidden


class Launch(_LaunchExtras):
    """One command that added to the run: the first, a resumption, or a merge."""

    format_version: int  # that it wrote
    started: str  # ISO 8601, in UTC
    command: list[str]  # with secrets hidden
    objnav: str  # the evaluator's version
    python: str
    image: dict[str, str] | None  # the evaluator's, which is the agent's too
    packages: dict[str, str]  # the versions of all that was installed there
    data_root: str | None  # where the data was, if the evaluator knew
    episode_seconds: float | None  # the time limit; None for a merge
    retried_errors: int  # how many failed episodes it threw away to play again
    servers: list[Host]  # each distinct one that played an episode


class _HeaderExtras(TypedDict, total=False):
    name: str  # for tables, in the place of the agent's
    plugins: list[PluginInfo]  # that its task and its agent come from


class RunHeader(_HeaderExtras):
    """The content of run.json."""

    format_version: int
    task: dict[str, Any]  # every setting; `Task.from_json` reads it
    task_fingerprint: str
    metrics: list[str]  # the names of those that its records have; a later objnav may know more
    backend: str  # habitat or embedded
    data: Data
    selection: Selection
    agent: AgentIdentity
    seed: int
    scenes: dict[str, SceneHashes]  # by name, for each scene played so far
    launches: list[Launch]  # oldest first


class Summary(TypedDict):
    """The content of summary.json."""

    format_version: int
    episodes: int  # recorded, errors included: the denominator of every score
    expected: int  # how many this folder was asked to hold
    complete: bool  # episodes == expected
    errors: int  # episodes whose status is not ok
    statuses: dict[str, int]  # episodes by status; those of users' own loops only where there are any
    metrics: Metrics  # means over the episodes that have a value
    success_ceiling: float | None  # the share of the episodes that could be won; None if it is not known
    dropped_viewpoints: Metrics  # means of the records' re-scores; never the headline
    standard: bool  # no deviations, and no caveats about the data
    deviations: dict[str, Any]  # task settings that are not the benchmark's, and the agent's own deviations
    aids: dict[str, int]  # episodes that used each aid
    flags: dict[str, int]  # episodes with each flag
    counters: dict[str, float]  # totals of the agent's counters
    labels: list[str]  # the caveats to show beside every score, each as "mark: details"


def metrics_of(header: RunHeader) -> list[Metric]:
    return [each for each in definition_of(header["task"]["name"]).metrics if each.name in header["metrics"]]


def keep_declared(metrics: Metrics, header: RunHeader) -> Metrics:
    return {name: value for name, value in metrics.items() if name in header["metrics"]}
