"""What a metric is, and those that every task has, as habitat-lab defines them."""

from __future__ import annotations

import math
from typing import Callable, Dict, Iterable, Mapping, NamedTuple, Optional

from objnav.benchmarks.tasks.state import EpisodeState, LegState

Metrics = Dict[str, Optional[float]]  # by name; None where a value does not exist

# SPL divides by the starting distance, so a start on the goal counts as this far from it.
LEAST_START_DISTANCE = 1e-6
HIGHER, LOWER = "higher", "lower"
TOLERANCE = 1e-3  # between a record and its replay: metres, radians and scores alike


class Metric(NamedTuple):
    name: str  # as in the run folder
    title: str
    unit: str  # "%" for a share from 0 to 1, "m", or "" for a count; none is ever negative
    measure: Callable[[EpisodeState], float | None]
    better: str = HIGHER
    tolerance: float = TOLERANCE  # 0 for what is counted
    needs_goal: bool = True  # so a test split has no value
    needs_success: bool = False  # it is 0 if no goal was won
    uses_radius: bool = False  # in a way that a record cannot be scored again at another

    @property
    def is_share(self) -> bool:
        return self.unit == "%"

    @property
    def on_error(self) -> float | None:
        """The worst share, so that failing never helps. Any other mean leaves such an episode out."""
        return float(self.better == LOWER) if self.is_share else None

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def number(self, value: float, *, signed: bool = False) -> str:
        scale, digits = (100, 1) if self.is_share else (1, 2 if self.unit else 1)
        rounded = round(value * scale, digits) + 0.0  # adding 0.0 turns -0.0 into 0.0
        return f"{rounded:+.{digits}f}" if signed else f"{rounded:.{digits}f}"


def finite_distance(distance: float) -> float | None:
    if not math.isfinite(distance):
        return None
    return distance if distance > LEAST_START_DISTANCE else 0.0


# With one goal, these are habitat's. With several, the distance is to the last goal that opened, success
# needs every goal, and SPL is the mean over the goals.
DISTANCE = Metric(
    "distance_to_goal", "Distance to goal", "m", lambda state: finite_distance(state.leg.distance), LOWER
)
SUCCESS = Metric("success", "Success", "%", lambda state: state.success, tolerance=0)
SPL = Metric(
    "spl", "SPL", "%", lambda state: sum(leg.spl for leg in state.legs) / len(state.legs), needs_success=True
)
COMMON = (DISTANCE, SUCCESS, SPL)


def measure_all(metrics: Iterable[Metric], state: EpisodeState, stock: Mapping[Metric, float]) -> Metrics:
    """As floats that JSON can hold. Habitat's own values, `stock`, stand as they are."""
    found: Metrics = {}
    for metric in metrics:
        value = None
        if state.leg.target.points or not metric.needs_goal:
            value = stock[metric] if metric in stock else metric.measure(state)
        if value is None:
            found[metric.name] = None
        else:
            found[metric.name] = float(value) if math.isfinite(value) else metric.on_error
    return found


def measure_leg(leg: LegState) -> Metrics:
    if not leg.target.points:
        return dict.fromkeys(metric.name for metric in COMMON)
    return {DISTANCE.name: finite_distance(leg.distance), SUCCESS.name: float(leg.success), SPL.name: leg.spl}


def on_error(metrics: Iterable[Metric]) -> Metrics:
    return {metric.name: metric.on_error for metric in metrics}


def scores_first(metrics: Iterable[Metric]) -> list[Metric]:
    """Each once, in the order that readers expect."""
    return sorted(dict.fromkeys(metrics), key=lambda metric: not metric.is_share)
