"""The nodes that move the agent. None of them renders."""

from __future__ import annotations

import math
from typing import Any, Callable

from objnav.nodeset import inputs
from objnav.nodeset.manager import Manager
from objnav.nodeset.node import Node, Outputs, Values
from objnav.nodeset.placement import Placement, wire_pose
from objnav.tasks import Action
from objnav.tasks.settings import MAX_STEP_BUDGET
from objnav.wire.manifest import ConfigField, Port

_OUTPUTS = (
    Port("reward", "ANY", "Always 0"),
    Port("terminated", "BOOL", "The agent has sent STOP, or stepped after the end"),
    Port("truncated", "BOOL", "The step budget ran out"),
    Port("info", "ANY", "The step count and pose, and the metrics once the episode is over"),
)


def _stepped(placement: Placement, move: Callable[[], dict[str, Any]]) -> Outputs:
    """Make `move` unless the episode is over. Graphs that wire only `terminated` rely on it then."""
    was_over = placement.done
    info: dict[str, Any] = {"already_over": True} if was_over else move()
    info.update(wire_pose(placement.body), step_count=len(placement.actions))
    if placement.done:
        info["metrics"] = placement.metrics()
    terminated = placement.terminated or was_over
    return {"reward": 0.0, "terminated": terminated, "truncated": placement.truncated, "info": info}


def _step_discrete(manager: Manager, given: Values, _config: Values) -> Outputs:
    placement, action = manager.placement, inputs.action(given.get("action"), manager.task)
    return _stepped(placement, lambda: {"action": int(action), "collided": placement.step(action)})


def _step_pose(manager: Manager, given: Values, config: Values) -> Outputs:
    placement, target = manager.placement, inputs.position("target", given.get("target"))
    radius = inputs.number("goal_radius", config["goal_radius"], 0.01, 100)
    max_steps = inputs.whole_number("max_nav_steps", config["max_nav_steps"], 1, MAX_STEP_BUDGET)

    def move() -> dict[str, Any]:
        walk = placement.walk_to(target, radius, max_steps)
        return {
            "nav_steps": walk.steps,
            "end_reason": walk.end_reason,
            "distance_to_target": math.dist(placement.pose.position, target),
            "pose": wire_pose(placement.body),
        }

    return _stepped(placement, move)


def _step_hightolow(manager: Manager, given: Values, _config: Values) -> Outputs:
    placement = manager.placement
    angle = inputs.number("angle", given.get("angle"), -1000, 1000)
    distance = inputs.number("distance", given.get("distance"), 0, 1000)

    def move() -> dict[str, Any]:
        if angle == distance == 0:
            return {"nav_steps": 1, "collided": placement.step(Action.STOP)}
        if angle:
            placement.turn(angle)
        wanted = max(1, math.floor(distance / manager.task.forward_step))
        collisions = [placement.step(Action.FORWARD) for _ in range(wanted) if not placement.done]
        return {"nav_steps": len(collisions), "collided": any(collisions)}

    return _stepped(placement, move)


STEP_DISCRETE = Node(
    "step_discrete",
    "Take one primitive action.",
    _step_discrete,
    _OUTPUTS,
    inputs=(
        Port("action", "ACTION", "0 STOP, 1 FORWARD, 2 LEFT, 3 RIGHT; 4 LOOK_UP, 5 LOOK_DOWN except in R2R"),
    ),
    changes_state=True,
)
STEP_HIGHTOLOW = Node(
    "step_hightolow",
    "Turn freely, then walk forward by whole primitives, at least one. Both inputs zero means STOP.",
    _step_hightolow,
    _OUTPUTS,
    inputs=(Port("angle", "ANY", "Radians, left positive"), Port("distance", "ANY", "Metres")),
    changes_state=True,
)


def step_pose_node(*, vln: bool) -> Node:
    return Node(
        "step_pose",
        "Walk the shortest path to a point with real primitives, each counted. Never sends STOP.",
        _step_pose,
        _OUTPUTS,
        inputs=(Port("target", "POSE", '[x, y, z] in the world, or {"position": [x, y, z]}'),),
        config=(
            ConfigField("goal_radius", "slider", "Arrive within (m)", 0.5 if vln else 0.36, 0.05, 3.0, 0.01),
            ConfigField("max_nav_steps", "slider", "Most primitives", 50, 1, 500, 1),
        ),
        changes_state=True,
    )
