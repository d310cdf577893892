"""Policies that fail in known ways, and an agent that repeats their actions on any backend."""

import json
import math
from pathlib import Path

from objnav import Action, Agent, evaluate
from objnav.analysis.diagnosis.diagnose import diagnose
from objnav.analysis.diagnosis.findings import Cause
from objnav.analysis.reports.scoring import Scores
from objnav.benchmarks.episodes import open_split
from objnav.core.geometry import bearing, wrap_angle
from objnav.runs import load_run
from tests.analysis.reports.helpers import oracle, play, stopping_within
from tests.support import DEVICE, read_gz


class Repeating(Agent):
    def __init__(self, file):
        self._actions = json.loads(Path(file).read_text())

    def reset(self, episode):
        self._to_come = iter(self._actions[f"{episode.scene}/{episode.episode_id}"])

    def act(self, observation):
        return next(self._to_come)


def diagnosed(run, **where):
    """Each episode's diagnosis, by its name."""
    diagnose(run, **where)
    return {str(result.record.key): result.diagnosis for result in Scores(run).results}


def objects_of(live, category):
    goals = read_gz(live.episode.file)["goals_by_category"]
    return goals[f"{live.episode.scene}.glb_{category}"]


def face(live, point):
    while abs(error := wrap_angle(bearing(live.pose.position, point) - live.pose.heading)) > math.radians(16):
        live.step(Action.LEFT if error > 0 else Action.RIGHT)


def visit(live, goal):
    """Walk to the viewpoint with the best view of an object, and face the object."""
    best = max(goal["view_points"], key=lambda view: view["iou"])
    assert live.walk_to(best["agent_state"]["position"], 0.15, 300).end_reason == "arrived"
    face(live, goal["position"])


def stopping_at(category, number=0):
    def policy(live):
        visit(live, objects_of(live, category)[number])
        live.step(Action.STOP)

    return policy


def looking_around(live):
    for _ in range(12):
        live.step(Action.LEFT)
    live.step(Action.STOP)


def forgetting_to_stop(live):
    while (action := live.oracle_action()) != Action.STOP:
        live.step(action)
    while not live.done:
        live.step(Action.LEFT)


# For each episode of the sample: how to fail, and the cause with the object that it names.
FAILURES = {
    "flat/0": (looking_around, Cause.NEVER_SAW, None),
    "flat/1": (stopping_at("chair"), Cause.OTHER_OBJECT, "chair"),
    "flat/2": (stopping_at("toilet"), Cause.OTHER_OBJECT, "toilet"),
    "flat/3": (stopping_at("bed"), Cause.OTHER_OBJECT, "bed"),
    "flat/4": (stopping_within(0.6), Cause.OUTSIDE_REGION, None),
    "flat/5": (forgetting_to_stop, Cause.DID_NOT_STOP, None),
    "flat/6": (oracle, Cause.SUCCESS, None),
    "flat/7": (stopping_at("chair"), Cause.OTHER_OBJECT, "chair"),
    "scan/4": (looking_around, Cause.DID_NOT_GO, None),
    "storeys/1": (looking_around, Cause.WRONG_FLOOR, None),
}
BUDGET = {"max_steps": 150}


def play_failures(folder, dataset="sample", policies=None):
    policies = policies or {name: policy for name, (policy, _, _) in FAILURES.items()}
    chosen = [episode.index for episode in open_split(str(dataset)).episodes if str(episode.key) in policies]

    def policy(live):
        policies[str(live.episode.key)](live)

    return play(folder, policy, dataset=dataset, only=chosen, overrides=BUDGET)


def repeated_on(backend, run, out):
    """Evaluate an agent that takes a run's actions."""
    actions = {str(record.key): record.actions for record in run.episodes()}
    file = out.with_suffix(".json")
    file.write_text(json.dumps(actions))
    evaluate(
        f"{__file__}:Repeating",
        run.header["data"]["dataset"],
        agent_args={"file": str(file)},
        episodes=list(actions),
        backend=backend,
        gpu=DEVICE,
        overrides=run.task.deviations,
        out=out,
    )
    return load_run(out)
