"""The nodes that move the agent. None of them renders."""

from __future__ import annotations

import math
from typing import Any, Callable

from objnav.benchmarks.tasks import Action, Move, TaskDefinition
from objnav.benchmarks.tasks.actions import MAX_LENGTH, MAX_TURN
from objnav.benchmarks.tasks.settings import STEP_BUDGETS
from objnav.core.errors import InputError, Range
from objnav.core.geometry import pose_to_json
from objnav.serving.http import inputs
from objnav.serving.server.agentcanvas.node import Node, Outputs, Values
from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.manifest import ConfigField, Port
from objnav.sim.hops import walk_hops
from objnav.sim.live_episode import LiveEpisode

_MAX_HOPS = 1000
_LEAST_HOP = 1e-3  # metres
_OUTPUTS = (
    Port("reward", "ANY", "Always 0"),
    Port("terminated", "BOOL", "The agent has sent STOP, or stepped after the end"),
    Port("truncated", "BOOL", "The step budget ran out"),
    Port("info", "ANY", "The step count and pose, and the metrics once the episode is over"),
)


def _run_step(live: LiveEpisode, move: Callable[[], dict[str, Any]]) -> Outputs:
    """Make `move`, unless the episode is over.

    It then reports `terminated`, which some graphs rely on to stop.
    """
    was_over = live.done
    info: dict[str, Any] = {"already_over": True} if was_over else move()
    info.update(pose_to_json(live.pose), step_count=live.progress.steps)
    if len(live.episode.goals) > 1:
        info["goal_index"] = live.goal_index
    if live.done:
        info["metrics"] = live.metrics()
    terminated = live.progress.terminated or was_over
    return {"reward": 0.0, "terminated": terminated, "truncated": live.progress.truncated, "info": info}


def _step_discrete(simulator: Simulator, given: Values, _config: Values) -> Outputs:
    live, action = simulator.live, inputs.action(given.get("action"), simulator.task)
    return _run_step(live, lambda: {"action": int(action), "collided": live.step(action)})


def _step_pose(simulator: Simulator, given: Values, config: Values) -> Outputs:
    live, target = simulator.live, inputs.position("target", given.get("target"))
    radius = inputs.number("goal_radius", config["goal_radius"], Range(0.01, 100))
    max_steps = inputs.number("max_nav_steps", config["max_nav_steps"], STEP_BUDGETS)

    def move() -> dict[str, Any]:
        walk = live.walk_to(target, radius, max_steps)
        return {
            "nav_steps": walk.steps,
            "end_reason": walk.end_reason,
            "distance_to_target": math.dist(live.pose.position, target),
            "pose": pose_to_json(live.pose),
        }

    return _run_step(live, move)


def _step_hightolow(simulator: Simulator, given: Values, _config: Values) -> Outputs:
    live = simulator.live
    angle = inputs.number("angle", given.get("angle"), Range(-MAX_TURN, MAX_TURN))
    distance = inputs.number("distance", given.get("distance"), Range(0, MAX_LENGTH))

    def move() -> dict[str, Any]:
        if angle == distance == 0:
            return {"nav_steps": 1, "collided": live.step(Action.STOP)}
        wanted = max(1, math.floor(distance / simulator.task.forward_step))
        collisions = [live.step(Action.FORWARD, 0.0 if i else angle) for i in range(wanted) if not live.done]
        return {"nav_steps": len(collisions), "collided": any(collisions)}

    return _run_step(live, move)


def _step_free(simulator: Simulator, given: Values, _config: Values) -> Outputs:
    live = simulator.live
    angle = inputs.number("angle", given.get("angle"), Range(-MAX_TURN, MAX_TURN))
    if not simulator.task.free_moves:
        raise InputError("step_free needs the setting free_moves. Add --set free_moves=true.")
    distance, target = given.get("distance"), given.get("target")
    if distance is not None and target is not None:
        raise InputError("step_free takes a distance or a target, and not both. Leave one out.")
    if target is not None:
        move = Move(Action.FORWARD, angle, destination=inputs.position("target", target))
    else:
        move = Move(Action.FORWARD, angle, inputs.number("distance", distance, Range(0, MAX_LENGTH)))
    return _run_step(live, lambda: {"collided": live.step(*move)})


def _step_path(simulator: Simulator, given: Values, config: Values) -> Outputs:
    live, sidesteps = simulator.live, inputs.switch("tryout", config["tryout"])
    angles = inputs.numbers("path_angles", given.get("path_angles"), Range(-MAX_TURN, MAX_TURN), _MAX_HOPS)
    distances = inputs.numbers("path_distances", given.get("path_distances"), Range(0, MAX_LENGTH), _MAX_HOPS)
    if len(angles) != len(distances):
        raise InputError(
            f"There are {len(angles)} path_angles and {len(distances)} path_distances. "
            "Give one of each for every hop."
        )
    hops = [hop for hop in zip(angles, distances) if hop[1] > _LEAST_HOP]

    def move() -> dict[str, Any]:
        before = live.progress.steps
        if hops:
            walk_hops(live, hops, sidesteps=sidesteps)
        else:
            live.step(Action.STOP)
        return {"n_hops": len(hops), "nav_steps": live.progress.steps - before}

    return _run_step(live, move)


STEP_HIGHTOLOW = Node(
    "step_hightolow",
    "Turn by any angle, then walk forward by at least one whole step. Two zero inputs mean STOP.",
    _step_hightolow,
    _OUTPUTS,
    inputs=(Port("angle", "ANY", "Radians, left positive"), Port("distance", "ANY", "Metres")),
)
STEP_FREE = Node(
    "step_free",
    "With the setting free_moves: turn by any angle, then move by any distance or to a point, in one step.",
    _step_free,
    _OUTPUTS,
    inputs=(
        Port("angle", "ANY", "Radians, left positive"),
        Port("distance", "ANY", "Metres", optional=True),
        Port("target", "POSE", "[x, y, z] in the world, in the place of a distance", optional=True),
    ),
)
STEP_PATH = Node(
    "step_path",
    "Walk to each point in order, with turns and steps that all count. An empty list means STOP.",
    _step_path,
    _OUTPUTS,
    inputs=(
        Port("path_angles", "TEXT", "A JSON list: radians left of the present heading"),
        Port("path_distances", "TEXT", "A JSON list: metres from the present position"),
    ),
    config=(ConfigField("tryout", "boolean", "Try a step to the side after a collision", True),),
)


def step_discrete_node(definition: TaskDefinition) -> Node:
    stock = "0 STOP, 1 FORWARD, 2 LEFT, 3 RIGHT; 4 LOOK_UP, 5 LOOK_DOWN except in R2R"
    own = [f"{action.value} {action.name}" for action in definition.own_actions]
    port = Port("action", "ACTION", "; ".join([stock, *own]))
    return Node("step_discrete", "Take one primitive action.", _step_discrete, _OUTPUTS, (port,))


def step_pose_node(goal_radius: float) -> Node:
    return Node(
        "step_pose",
        "Walk the shortest path to a point, with primitive actions that all count. Never sends STOP.",
        _step_pose,
        _OUTPUTS,
        inputs=(Port("target", "POSE", '[x, y, z] in the world, or {"position": [x, y, z]}'),),
        config=(
            ConfigField("goal_radius", "slider", "Arrive within (m)", goal_radius, 0.05, 3.0, 0.01),
            ConfigField("max_nav_steps", "slider", "Most primitives", 50, 1, 500, 1),
        ),
    )
