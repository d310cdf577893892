"""Means over episodes, with 95% intervals that treat the scene as the unit that was sampled.

Episodes of one scene succeed and fail together, and a split has few scenes of unequal sizes. There a
bootstrap over scenes is too narrow, so the variance comes from leaving out one scene at a time, with Bell and
McCaffrey's degrees of freedom.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from objnav.benchmarks.tasks import Metric
from objnav.core.text import pluralize

FEW_SCENES = 10  # below this, an interval is marked as rough
SIGN_FLIPS = 20_000  # the paired test tries every pattern if there are no more than this
LEVEL = 0.05  # of significance
ROUGH_MARK = "†"
_SEED = 0
_NORMAL_QUANTILE = 1.96
_HIDDEN_CORRELATION = 0.15  # within a scene, that a score of 0 or 1 is taken to hide
_WIDEST = 0.75  # of the range that a mean can have; a wider interval says nothing


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None  # None when the values cannot give one that is of use
    episodes: int
    scenes: int

    @property
    def is_rough(self) -> bool:
        return self.interval is not None and self.scenes < FEW_SCENES

    def brackets(self, metric: Metric, *, signed: bool = False) -> str:
        """Format the interval in the metric's unit, or return "" if there is none."""
        if self.interval is None:
            return ""
        low, high = (metric.number(end, signed=signed) for end in self.interval)
        return f"[{low}, {high}]{ROUGH_MARK if self.is_rough else ''}"


class Sample:
    """One value for each episode, with the scene that it belongs to. A sample is never empty."""

    def __init__(self, values: Sequence[float], scenes: Sequence[str]) -> None:
        self._values = np.asarray(values, dtype=float)
        _, owners, self._sizes = np.unique(scenes, return_inverse=True, return_counts=True)
        self._totals = np.bincount(owners, self._values)
        self._mean = math.fsum(values) / len(values)

    def mean(self, low: float | None = None, high: float | None = None) -> Estimate:
        """Estimate the mean with Student's interval, clipped to a range (by default, the values')."""
        if len(self._sizes) < 2 or np.ptp(self._values) == 0:
            return self._estimate(None)
        margin = self._t() * math.sqrt(self._variance())
        low = min(self._mean, float(self._values.min())) if low is None else low
        high = max(self._mean, float(self._values.max())) if high is None else high
        return self._estimate((max(low, self._mean - margin), min(high, self._mean + margin)), high - low)

    def share(self) -> Estimate:
        """For scores from 0 to 1: Wilson's interval at the effective sample size.

        Near 0, a few scenes hold most of the successes. A split that lacks them shows too low a score and too
        little spread at once, so the upper end allows for a correlation that was not seen. Likewise near 1.
        """
        if len(self._sizes) < 2:
            return self._estimate(None)
        mean, episodes = min(1.0, max(0.0, self._mean)), len(self._values)
        size = unclustered = float(episodes)
        if np.ptp(self._values) > 0 and 0 < mean < 1:
            size = mean * (1 - mean) / self._variance()
            unclustered *= mean * (1 - mean) / float(self._values.var())
        neighbours = float(np.sum(self._sizes**2)) / episodes - 1  # in the average episode's scene
        inflation = 1 + _HIDDEN_CORRELATION * (1 - 2 * mean) ** 2 * neighbours
        low, high = _wilson(mean, size, self._t())
        least, most = _wilson(mean, unclustered / inflation, _NORMAL_QUANTILE)
        return self._estimate((low, max(high, most)) if mean < 0.5 else (min(low, least), high), 1.0)

    def sign_flip_p(self) -> float:
        """Return the p-value: how often swapping the runs in whole scenes gives as large a difference."""
        gaps = np.abs(_sign_patterns(len(self._totals)) @ self._totals)
        return float(np.mean(gaps >= gaps[0] - 1e-9))

    def _estimate(self, interval: tuple[float, float] | None, span: float = math.inf) -> Estimate:
        is_of_use = interval and interval[1] - interval[0] <= _WIDEST * span
        return Estimate(self._mean, interval if is_of_use else None, len(self._values), len(self._sizes))

    def _variance(self) -> float:
        """The variance of the mean.

        A few scenes can agree by chance, so it is at least that of independent episodes.
        """
        episodes, scenes = len(self._values), len(self._sizes)
        without = (self._totals.sum() - self._totals) / (episodes - self._sizes)
        jackknife = (scenes - 1) / scenes * np.sum((without - self._mean) ** 2)
        return float(max(jackknife, self._values.var(ddof=1) / episodes))

    def _t(self) -> float:
        """The t quantile. Its degrees of freedom are one fewer than the scenes, or less if sizes differ."""
        shares = self._sizes / self._sizes.sum()
        leverage = shares**2 / (1 - shares)
        spread = np.sum(shares**2) + leverage.sum() ** 2 - np.sum(leverage**2)
        return student_quantile(float(1 / spread))


@functools.lru_cache(maxsize=1)  # a leaderboard tests every pair of its entries
def _sign_patterns(count: int) -> np.ndarray:
    """Return rows of 1 and -1. The first has no -1, so the observed pattern counts, and p is never 0."""
    if 2**count <= SIGN_FLIPS:
        swapped = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
    else:
        swapped = np.random.default_rng(_SEED).integers(2, size=(SIGN_FLIPS, count), dtype=np.int8)
        swapped[0] = 0
    return 1.0 - 2 * swapped


def few_scenes_note(scenes: int) -> str:
    """Return a note if the paired test has too few scenes to tell any runs apart, and otherwise ""."""
    least = 2 / 2**scenes
    return f"With {pluralize(scenes, 'scene')}, p cannot be below {least:g}." if least > LEVEL else ""


@functools.lru_cache(maxsize=1024)
def student_quantile(freedom: float) -> float:
    """The t of a 95% interval, for at least one degree of freedom. It spares every install scipy's 140 MB.

    Where t is sqrt(freedom) * tan(angle), the angle's density is a power of its cosine. That only
    falls, so Newton's steps from below never overshoot.
    """
    nodes, weights = np.polynomial.legendre.leggauss(64)
    half_area = math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2)) * math.sqrt(math.pi) / 2
    angle = 0.0
    for _ in range(20):
        area = angle / 2 * float(weights @ np.cos(angle / 2 * (nodes + 1)) ** (freedom - 1))
        angle += (0.95 * half_area - area) / math.cos(angle) ** (freedom - 1)
    return math.sqrt(freedom) * math.tan(angle)


def _wilson(mean: float, size: float, quantile: float) -> tuple[float, float]:
    weight = quantile**2 / size
    centre = (mean + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    return (max(0.0, centre - margin) if mean > 0 else 0.0, min(1.0, centre + margin) if mean < 1 else 1.0)
