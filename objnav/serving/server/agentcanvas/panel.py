"""The env panel: choosing a dataset, a split and an episode, and starting it."""

from __future__ import annotations

import textwrap
from typing import Any, Mapping

from objnav.benchmarks.episodes import Episode
from objnav.benchmarks.tasks.goals import describe_goals
from objnav.core.errors import Range, unknown_name
from objnav.serving.http import inputs
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.server.simulator import Simulator

_FIELD_LABELS = {"dataset": "Dataset", "split": "Split", "episode_index": "Episode"}
_ACTIONS = {  # each one's side effect, and when it is enabled
    "play": ("run_start", "idle"),
    "pause": ("run_pause", "running"),
    "stop": ("run_stop", "running"),
    "reset": ("none", "idle"),
}


def info(nodeset: Nodeset) -> dict[str, Any]:
    unused = dict.fromkeys(("options", "min", "max", "step", "placeholder"))
    return {
        "name": nodeset.name,
        "display_name": nodeset.title,
        "fields": [
            {"name": name, "kind": "select", "label": label, **unused}
            for name, label in _FIELD_LABELS.items()
        ],
        "actions": [
            {"name": name, "label": name.capitalize(), "side_effect": effect, "enabled_when": when}
            for name, (effect, when) in _ACTIONS.items()
        ],
    }


def state(simulator: Simulator) -> dict[str, Any]:
    return {
        "available": True,
        **_selection(simulator),
        "episode_count": len(simulator.split),
        "datasets": simulator.datasets,
        "splits": simulator.splits(simulator.split.source.dataset),
        "step_budget": simulator.task.max_steps,
        "current_episode": simulator.status(),
    }


def options(simulator: Simulator, field: str) -> list[dict[str, Any]]:
    if field == "dataset":
        return [
            {"value": name, "label": name if simulator.splits(name) else f"{name} (not staged)"}
            for name in simulator.datasets
        ]
    if field == "split":
        return [{"value": name, "label": name} for name in simulator.splits(simulator.split.source.dataset)]
    if field == "episode_index":
        return [{"value": episode.index, "label": _label(episode)} for episode in simulator.split.episodes]
    return []


def set_field(simulator: Simulator, body: Mapping[str, Any], field: str) -> dict[str, Any]:
    value = body.get("value")
    if field == "dataset":
        simulator.load(dataset=inputs.text("dataset", value))
    elif field == "split":
        simulator.load(split=inputs.text("split", value))
    elif field == "episode_index":
        simulator.selected_index = inputs.number(field, value, Range(0, len(simulator.split) - 1, whole=True))
    else:
        return state(simulator)  # AgentCanvas posts other panels' fields too
    return {**state(simulator), **_reset_signal(simulator)}


def act(simulator: Simulator, body: object, action: str) -> dict[str, Any]:
    if action not in _ACTIONS:
        raise unknown_name("panel action", action, _ACTIONS)
    if action in ("play", "reset"):
        simulator.load_selected_episode()
    effect = _reset_signal(simulator) if action == "reset" else {"side_effect": _ACTIONS[action][0]}
    return {"ok": True, **effect}


def _selection(simulator: Simulator) -> dict[str, Any]:
    source = simulator.split.source
    return {"dataset": source.dataset, "split": source.split, "episode_index": simulator.selected_index}


def _reset_signal(simulator: Simulator) -> dict[str, Any]:
    return {"side_effect": "signal", "signal_name": "episode_reset", "signal_payload": _selection(simulator)}


def _label(episode: Episode) -> str:
    goal = textwrap.shorten(describe_goals(episode.goals), 80, placeholder="…")
    return f"{episode.index}: {episode.scene} → {goal}"
