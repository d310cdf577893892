"""A whole task in one file, outside objnav: three goals in a row, an action of its own, and free moves."""

import dataclasses
import enum

from objnav.plugins import (
    COMMON_METRICS,
    OBJECTNAV_SETTINGS,
    Action,
    EpisodeInfo,
    Goal,
    Metric,
    NodesetSpec,
    Target,
    TaskDefinition,
    read_photo,
    read_points,
)


class TourAction(enum.IntEnum):
    NEXT_GOAL = 6


def share_won(state):
    return sum(leg.success for leg in state.legs) / len(state.legs)


class Tour(TaskDefinition):
    title = "Tour"
    default_settings = dataclasses.replace(
        OBJECTNAV_SETTINGS,
        name="tour",
        success_radius=0.5,
        max_steps=400,
        free_moves=True,
        rgb_width=64,
        rgb_height=48,
        depth_width=64,
        depth_height=48,
    )
    nodes = NodesetSpec("env_tour", "Tour")
    actions = (*Action, TourAction.NEXT_GOAL)
    closing_action = TourAction.NEXT_GOAL
    metrics = (*COMMON_METRICS, Metric("share_won", "Goals won", "%", share_won))

    def recognises(self, entry):
        return "sights" in entry

    def read_episode(self, entry, document):
        return EpisodeInfo([Goal(sight["kind"], sight.get("text")) for sight in entry["sights"]])

    def read_targets(self, entry, document):
        return [
            Target(
                read_points([sight["position"]]),
                photo=read_photo(sight["photo"]) if "photo" in sight else None,
            )
            for sight in entry["sights"]
        ]
