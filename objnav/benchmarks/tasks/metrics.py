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
    """A number that is measured in each episode, and averaged over a run.

    Attributes:
        name: Its key in the run folder.
        title: Its heading in tables.
        unit: "%" for a share from 0 to 1, "m" for metres, or "" for a count. No value may be negative.
        measure: Computes its value from the episode's state.
        better: `HIGHER` or `LOWER`.
        tolerance: The largest difference that `verify` allows between a record and its replay.
        needs_goal: Whether it has no value in a test split, whose goals are withheld.
        needs_success: Whether it is 0 if no goal succeeded.
        uses_radius: Whether it depends on the success radius in a way that cannot be re-scored.
        definition: How it is computed, for the manual.
    """

    name: str
    title: str
    unit: str
    measure: Callable[[EpisodeState], float | None]
    better: str = HIGHER
    tolerance: float = TOLERANCE
    needs_goal: bool = True
    needs_success: bool = False
    uses_radius: bool = False
    definition: str = ""

    @property
    def is_share(self) -> bool:
        """Whether its values are from 0 to 1."""
        return self.unit == "%"

    @property
    def on_error(self) -> float | None:
        """Its value for an episode with an error: the worst share, or None to leave the episode out."""
        return float(self.better == LOWER) if self.is_share else None

    @property
    def label(self) -> str:
        """Its title, with its unit."""
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def number(self, value: float, *, signed: bool = False) -> str:
        """For objnav's own use: format a value for a table."""
        scale, digits = (100, 1) if self.is_share else (1, 2 if self.unit else 1)
        rounded = round(value * scale, digits) + 0.0  # adding 0.0 turns -0.0 into 0.0
        return f"{rounded:+.{digits}f}" if signed else f"{rounded:.{digits}f}"


def finite_distance(distance: float) -> float | None:
    """Convert a distance for JSON. An infinite distance becomes None."""
    if not math.isfinite(distance):
        return None
    return distance if distance > LEAST_START_DISTANCE else 0.0


# With one goal, these are habitat's. With several, the distance is to the last goal that opened, success
# needs every goal, and SPL is the mean over the goals.
DISTANCE = Metric(
    "distance_to_goal",
    "Distance to goal",
    "m",
    lambda state: finite_distance(state.leg.distance),
    LOWER,
    definition="`d`. VLN-CE papers call it navigation error.",
)
SUCCESS = Metric(
    "success",
    "Success",
    "%",
    lambda state: state.success,
    tolerance=0,
    definition="1 if the last action was STOP and `d` is under the success radius, and otherwise 0. With "
    "`stop_required=false`, only `d` counts.",
)
SPL = Metric(
    "spl",
    "SPL",
    "%",
    lambda state: sum(leg.spl for leg in state.legs) / len(state.legs),
    needs_success=True,
    definition="Success weighted by path length: `success × d0 / max(d0, walked)`",
)
COMMON = (DISTANCE, SUCCESS, SPL)


def measure_all(metrics: Iterable[Metric], state: EpisodeState, stock: Mapping[Metric, float]) -> Metrics:
    """Measure the metrics, as floats that JSON can hold. Habitat's own values in `stock` are preferred."""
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
    """Measure the common metrics for one goal."""
    if not leg.target.points:
        return dict.fromkeys(metric.name for metric in COMMON)
    return {DISTANCE.name: finite_distance(leg.distance), SUCCESS.name: float(leg.success), SPL.name: leg.spl}


def on_error(metrics: Iterable[Metric]) -> Metrics:
    """Return the metrics of an episode that ended with an error."""
    return {metric.name: metric.on_error for metric in metrics}


def scores_first(metrics: Iterable[Metric]) -> list[Metric]:
    """Remove duplicates, and put shares before other metrics."""
    return sorted(dict.fromkeys(metrics), key=lambda metric: not metric.is_share)
