"""The nodes that begin an episode and score it."""

from __future__ import annotations

from objnav.nodeset import inputs
from objnav.nodeset.manager import Manager
from objnav.nodeset.node import Node, Outputs, Values
from objnav.tasks.settings import MAX_RESOLUTION, MAX_STEP_BUDGET
from objnav.wire.manifest import ConfigField, Port

_VLN_OVERRIDES = {
    "rgb_resolution": ("RGB width and height", ("rgb_width", "rgb_height"), 8, MAX_RESOLUTION),
    "depth_resolution": ("Depth width and height", ("depth_width", "depth_height"), 8, MAX_RESOLUTION),
    "max_episode_steps": ("Step budget", ("max_steps",), 1, MAX_STEP_BUDGET),
}


def reset_node(*, vln: bool) -> Node:
    goal = "instruction" if vln else "object_category"

    def run(manager: Manager, _inputs: Values, config: Values) -> Outputs:
        overrides = {
            setting: inputs.whole_number(name, config[name], low, high)
            for name, (_, settings, low, high) in _VLN_OVERRIDES.items()
            if config.get(name, "") != ""
            for setting in settings
        }
        was_done, selected = manager.placement.done, manager.selected_index
        manager.adjust(overrides)
        episode = manager.placement.episode
        if was_done or manager.placement.done:
            manager.seat(episode)
            manager.selected_index = selected
        return {goal: getattr(episode, goal), "episode_id": episode.episode_id, "scene_id": episode.scene_id}

    fields = (
        ConfigField(name, "text", f"{spec[0]} (blank: default)", "") for name, spec in _VLN_OVERRIDES.items()
    )
    return Node(
        "reset",
        "Say what the episode asks for. A live episode is left as it is; a finished one starts again.",
        run,
        outputs=(
            Port(goal, "TEXT", "The route to follow" if vln else "The kind of object to find"),
            Port("episode_id", "TEXT", "Unique within its scene"),
            Port("scene_id", "TEXT", "The scene's path, as the episode names it"),
        ),
        config=tuple(fields) if vln else (),
        changes_state=True,
    )


def evaluate_node(*, vln: bool) -> Node:
    def run(manager: Manager, _inputs: Values, _config: Values) -> Outputs:
        metrics = manager.placement.metrics()
        headline: Outputs = {name: metrics[name] for name in ("success", "spl")}
        if vln:
            headline = {name: "" if value is None else str(value) for name, value in headline.items()}
        return {"metrics": metrics, **headline}

    score_type = "TEXT" if vln else "ANY"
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
