"""The env panel: choosing a dataset, a split and an episode, and starting it."""

from __future__ import annotations

import textwrap
from typing import Any

from objnav.episodes import Episode
from objnav.errors import unknown_name
from objnav.nodeset import inputs
from objnav.nodeset.manager import Manager
from objnav.nodeset.nodesets import Nodeset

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


def state(manager: Manager) -> dict[str, Any]:
    return {
        "available": True,
        **_selection(manager),
        "episode_count": len(manager.split),
        "datasets": manager.datasets,
        "splits": manager.splits(manager.split.source.dataset),
        "step_budget": manager.task.max_steps,
        "current_episode": manager.status(),
    }


def options(manager: Manager, field: str) -> list[dict[str, Any]]:
    if field == "dataset":
        return [
            {"value": name, "label": name if manager.splits(name) else f"{name} (not staged)"}
            for name in manager.datasets
        ]
    if field == "split":
        return [{"value": name, "label": name} for name in manager.splits(manager.split.source.dataset)]
    if field == "episode_index":
        return [{"value": episode.index, "label": _label(episode)} for episode in manager.split.episodes]
    return []


def set_field(manager: Manager, field: str, value: object) -> dict[str, Any]:
    if field == "dataset":
        manager.load(dataset=inputs.text("dataset", value))
    elif field == "split":
        manager.load(split=inputs.text("split", value))
    elif field == "episode_index":
        manager.selected_index = inputs.whole_number("episode_index", value, 0, len(manager.split) - 1)
    else:
        return state(manager)  # AgentCanvas posts other panels' fields too
    return {**state(manager), **_reset_signal(manager)}


def act(manager: Manager, action: str) -> dict[str, Any]:
    if action not in _ACTIONS:
        raise unknown_name("panel action", action, _ACTIONS)
    if action in ("play", "reset"):
        manager.seat_selected()
    return {
        "ok": True,
        **(_reset_signal(manager) if action == "reset" else {"side_effect": _ACTIONS[action][0]}),
    }


def _selection(manager: Manager) -> dict[str, Any]:
    source = manager.split.source
    return {"dataset": source.dataset, "split": source.split, "episode_index": manager.selected_index}


def _reset_signal(manager: Manager) -> dict[str, Any]:
    return {"side_effect": "signal", "signal_name": "episode_reset", "signal_payload": _selection(manager)}


def _label(episode: Episode) -> str:
    goal = episode.object_category or textwrap.shorten(episode.instruction or "", 80, placeholder="…")
    return f"{episode.index}: {episode.scene} → {goal}"
