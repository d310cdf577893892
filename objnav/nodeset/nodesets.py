"""The two nodesets, under the names that AgentCanvas's graphs use."""

from __future__ import annotations

from typing import Any

from objnav.nodeset import episode_nodes, observe_nodes, step_nodes
from objnav.version import __version__
from objnav.wire.manifest import Function


class Nodeset:
    def __init__(self, *, vln: bool) -> None:
        self.name = "env_habitat" if vln else "env_objnav"
        self.title = "VLN-CE" if vln else "ObjectNav"
        nodes = [
            episode_nodes.reset_node(vln=vln),
            step_nodes.STEP_DISCRETE,
            step_nodes.step_pose_node(vln=vln),
            *([step_nodes.STEP_HIGHTOLOW] if vln else []),
            observe_nodes.observe_egocentric_node(vln=vln),
            observe_nodes.OBSERVE_CAMERA_POSE,
            observe_nodes.observe_panorama_node(vln=vln),
            episode_nodes.evaluate_node(vln=vln),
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
