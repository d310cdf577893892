"""How each of the tasks' metrics is named and written."""

from __future__ import annotations

from dataclasses import dataclass

from objnav.reports.statistics import Estimate, Sample

ROUGH_MARK = "†"


@dataclass(frozen=True)
class Metric:
    name: str  # as in the run folder
    title: str
    unit: str  # "%" for scores from 0 to 1, "m", or "" for a count

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    @property
    def is_share(self) -> bool:
        return self.unit == "%"

    def estimate(self, sample: Sample) -> Estimate:
        return sample.share() if self.is_share else sample.mean(low=0.0)

    def number(self, value: float, *, signed: bool = False) -> str:
        scale, digits = (100, 1) if self.is_share else (1, 2 if self.unit else 1)
        return f"{round(value * scale, digits) + 0.0:{'+' * signed}.{digits}f}"

    def interval(self, estimate: Estimate, *, signed: bool = False) -> str:
        """Empty when there is none."""
        if estimate.interval is None:
            return ""
        low, high = (self.number(end, signed=signed) for end in estimate.interval)
        return f"[{low}, {high}]{ROUGH_MARK * estimate.is_rough}"


SUCCESS = Metric("success", "Success", "%")
SPL = Metric("spl", "SPL", "%")
METRICS = (
    SUCCESS,
    SPL,
    Metric("soft_spl", "Soft SPL", "%"),
    Metric("ndtw", "nDTW", "%"),
    Metric("sdtw", "SDTW", "%"),
    Metric("oracle_success", "Oracle success", "%"),
    Metric("distance_to_goal", "Distance to goal", "m"),
    Metric("path_length", "Path length", "m"),
    Metric("steps_taken", "Steps", ""),
)
