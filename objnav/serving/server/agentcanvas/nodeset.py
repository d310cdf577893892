"""A task's nodes, under the names that AgentCanvas's graphs use."""

from __future__ import annotations

from typing import Any

from objnav.benchmarks.tasks import TaskDefinition
from objnav.serving.server.agentcanvas import episode_nodes, observe_nodes, step_nodes
from objnav.serving.wire.manifest import Function
from objnav.version import __version__


class Nodeset:
    def __init__(self, definition: TaskDefinition) -> None:
        self.name, self.title = definition.nodes.name, definition.nodes.title
        nodes = [
            episode_nodes.reset_node(definition.nodes),
            step_nodes.step_discrete_node(definition),
            step_nodes.step_pose_node(definition.nodes.goal_radius),
            *([step_nodes.STEP_HIGHTOLOW, step_nodes.STEP_PATH] if definition.has_free_turns else []),
            observe_nodes.observe_egocentric_node(definition),
            observe_nodes.OBSERVE_CAMERA_POSE,
            observe_nodes.observe_panorama_node(definition),
            episode_nodes.evaluate_node(definition.nodes),
            *observe_nodes.on_request_nodes(definition),
            observe_nodes.OBSERVE_GOAL,
            step_nodes.STEP_FREE,  # always, because the settings can change while a server runs
        ]
        self.nodes = {f"{self.name}__{node.name}": node for node in nodes}

    def manifest(self) -> dict[str, Any]:
        functions = [
            Function(name, node.description, node.inputs, node.outputs, node.config).to_json()
            for name, node in self.nodes.items()
        ]
        return {
            "name": self.name,
            "version": __version__,
            "description": f"Habitat {self.title}, served by objnav",
            "containers": [],
            "functions": functions,
        }
