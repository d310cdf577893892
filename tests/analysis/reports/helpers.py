"""Run folders whose episodes are really played, in this process, by scripted policies."""

import copy
import dataclasses
import json
import random

from objnav.benchmarks.episodes import open_split
from objnav.benchmarks.tasks import Action
from objnav.benchmarks.tasks.metrics import on_error
from objnav.runs.reader import load_run
from objnav.runs.record import EpisodeRecord
from objnav.runs.schema import FORMAT_VERSION
from objnav.sim.backends.embedded.backend import EmbeddedBackend
from objnav.sim.live_episode import LiveEpisode
from objnav.sim.scenes.scene import Scene
from tests.support import SAMPLE_INDEX, SAMPLE_VLN_INDEX, TASKS, copy_sample, read_gz, write_gz

MARKUP = r"""=1+1 </script><img src=x onerror="document.title='run'"> \input{x} 5% & $_#^~ |[a](b) {{7*7}}"""


def oracle(live):
    while not live.done:
        live.step(live.oracle_action())


def repeating(*actions):
    def policy(live):
        while not live.done:
            live.step(actions[live.progress.steps % len(actions)])

    return policy


def stopping_within(metres):
    def policy(live):
        while live.state.leg.distance >= metres:
            live.step(live.oracle_action())
        live.step(Action.STOP)

    return policy


def wandering(live):
    """Turns away from whatever it hits, and never stops."""
    chance = random.Random(str(live.episode.key))
    while not live.done:
        if live.step(Action.FORWARD):
            for _ in range(min(chance.randint(2, 8), live.task.max_steps - live.progress.steps)):
                live.step(Action.LEFT)


def mixed(live):
    """Ends in many ways."""
    policies = [oracle, stopping_within(0.6), oracle, wandering, oracle, repeating(Action.FORWARD), give_up]
    policies[live.episode.index % len(policies)](live)


give_up = repeating(Action.STOP)


def play(folder, policy, *, dataset="sample", name="scripted", only=None, overrides=None):
    """`only` picks episodes by index. The run plans exactly those."""
    split = open_split(str(dataset))
    task = TASKS[split.task].with_overrides(overrides or {})
    backend = EmbeddedBackend(task)
    episodes = split.episodes if only is None else [split.at(index) for index in only]
    records = []
    for episode in episodes:
        live = LiveEpisode(backend, episode, split.targets(episode), Scene(split.scene_file(episode)))
        policy(live)
        record = EpisodeRecord.of(live.trajectory(), episode.goals, task, "ok", None, seed=0)
        records.append(dataclasses.asdict(record))
    host = {"objnav": "0", "python": "3", "image": None, "simulator": backend.provenance()}
    launch = {
        "format_version": FORMAT_VERSION,
        "started": "2000-01-01T00:00:00Z",
        "command": ["objnav", "eval", "--agent", name],
        "objnav": "0",
        "python": "3",
        "image": None,
        "packages": {},
        "data_root": str(split.source.data_root),
        "episode_seconds": None,
        "retried_errors": 0,
        "servers": [host],
    }
    header = {
        "format_version": FORMAT_VERSION,
        "task": task.to_json(),
        "task_fingerprint": task.fingerprint,
        "metrics": [metric.name for metric in task.definition.metrics],
        "backend": backend.name,
        "data": {
            "dataset": split.source.dataset,
            "split": split.source.split,
            "episode_count": len(split),
            "episode_files": split.file_hashes,
            "rules": split.source.reader_version,
            "ground_truth": None,
            "caveats": split.caveats,
        },
        "selection": {"subset": None, "limit": None, "shard": None, "episodes": [e.key for e in episodes]},
        "agent": {"name": name, "kind": "class", "details": {}, "settings": {}},
        "seed": 0,
        "scenes": {r["scene"]: {key: r[key] for key in ("scene_sha256", "navmesh_sha256")} for r in records},
        "launches": [launch],
    }
    return save(folder, header, records)


def lines(run):
    return [vars(record) for record in run.episodes()]


def save(folder, header, records):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.json").write_text(json.dumps(header))
    (folder / "episodes.jsonl").write_text(
        "".join(json.dumps(record, default=dataclasses.asdict) + "\n" for record in records)
    )
    return load_run(folder)


def part_of(run, folder, indices, sources=(), **fields):
    """A finished run that selected only these of the run's episodes. `fields` change its header."""
    header = {**copy.deepcopy(run.header), **fields}
    keys = [run.planned[index] for index in indices]
    header["selection"]["episodes"] = keys
    if sources:
        header["selection"]["chosen"] = {"scenes": [], "categories": [], "episodes": keys, "sources": sources}
    records = lines(run)
    return save(folder, header, [records[index] for index in indices])


def failed(run, record, status, error="It broke."):
    """The record as the evaluator writes it after an error."""
    record = {**record, "status": status, "error": error, "metrics": on_error(run.task.definition.metrics)}
    record["dropped_viewpoints"] = {}
    if status == "infrastructure_error":
        record.update(dict.fromkeys(("start_distance", "closest_distance", "final_pose", "scene_sha256")))
        record.update({name: [] for name in ("flags", "actions", "collisions", "path")}, terminated=False)
    return record


def moved_start(root, scene, position_of):
    """A copy of the sample in which the scene's first episode starts elsewhere. Gives its index file."""
    file = copy_sample(root) / SAMPLE_INDEX
    content = file.parent / "content" / f"{scene}.json.gz"
    split = open_split(str(file))
    episode = next(episode for episode in split.episodes if episode.scene == scene)
    document = read_gz(content)
    document["episodes"][0]["start_position"] = list(position_of(split.targets(episode)[0]))
    write_gz(content, document)
    return file


def without_goals(root):
    """The VLN-CE sample as a test split."""
    file = copy_sample(root) / SAMPLE_VLN_INDEX
    document = read_gz(file)
    for episode in document["episodes"]:
        del episode["goals"], episode["reference_path"]
    return write_gz(file, document)
