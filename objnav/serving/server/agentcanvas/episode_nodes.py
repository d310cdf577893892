"""The nodes that begin an episode and score it."""

from __future__ import annotations

from objnav.benchmarks.tasks.definition import NodesetSpec
from objnav.benchmarks.tasks.settings import RESOLUTIONS, STEP_BUDGETS
from objnav.serving.http import inputs
from objnav.serving.server.agentcanvas.node import Node, Outputs, Values
from objnav.serving.server.simulator import Simulator
from objnav.serving.wire.manifest import ConfigField, Port

_OVERRIDES = {
    "rgb_resolution": ("RGB width and height", ("rgb_width", "rgb_height"), RESOLUTIONS),
    "depth_resolution": ("Depth width and height", ("depth_width", "depth_height"), RESOLUTIONS),
    "max_episode_steps": ("Step budget", ("max_steps",), STEP_BUDGETS),
}


def reset_node(nodes: NodesetSpec) -> Node:
    outputs = (
        Port(nodes.goal_port, "TEXT", nodes.goal_description),
        Port("episode_id", "TEXT", "Unique within its scene"),
        Port("scene_id", "TEXT", "The scene's path, as the episode names it"),
    )

    def run(simulator: Simulator, _inputs: Values, config: Values) -> Outputs:
        overrides = {
            setting: inputs.number(name, config[name], allowed)
            for name, (_, settings, allowed) in _OVERRIDES.items()
            if config.get(name, "") != ""
            for setting in settings
        }
        was_done, selected = simulator.live.done, simulator.selected_index
        simulator.adjust(overrides)
        episode = simulator.live.episode
        if was_done or simulator.live.done:
            simulator.load_episode(episode)
            simulator.selected_index = selected
        goal = episode.goals[simulator.live.goal_index]
        return {nodes.goal_port: goal.text, "episode_id": episode.episode_id, "scene_id": episode.scene_id}

    fields = (
        ConfigField(name, "text", f"{spec[0]} (blank: default)", "") for name, spec in _OVERRIDES.items()
    )
    description = (
        "Return the episode's goal. An episode in progress is left as it is, and a finished one starts again."
    )
    return Node(
        "reset", description, run, outputs, config=tuple(fields) if nodes.resizable else (), resets=True
    )


def evaluate_node(nodes: NodesetSpec) -> Node:
    def run(simulator: Simulator, _inputs: Values, _config: Values) -> Outputs:
        metrics = simulator.live.metrics()
        headline: Outputs = {name: metrics[name] for name in ("success", "spl")}
        if nodes.text_scores:
            headline = {name: "" if value is None else str(value) for name, value in headline.items()}
        return {"metrics": metrics, **headline}

    score_type = "TEXT" if nodes.text_scores else "ANY"
    return Node(
        "evaluate",
        "Read the episode's metrics. Reading them before its end is recorded as an aid.",
        run,
        outputs=(
            Port("metrics", "METRICS", "Every measure of the task"),
            Port("success", score_type, "1 after a STOP close enough to the goal, otherwise 0"),
            Port("spl", score_type, "Success weighted by path length"),
        ),
    )
