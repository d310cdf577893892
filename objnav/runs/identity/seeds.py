"""Checks that runs are seeds of one experiment, so that their scores may be averaged."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from objnav.runs.differences import differences
from objnav.runs.header import conditions
from objnav.runs.identity.digests import agent_differences
from objnav.runs.schema import RunHeader
from objnav.runs.selection import planned_keys

_AGAINST = "{} is {}, against {}"


class Misfit(NamedTuple):
    position: int  # among the runs
    reasons: list[str]


def first_misfit(headers: Sequence[RunHeader]) -> Misfit | None:
    """Find the first run that is not one more seed of the runs before it."""
    for position in range(1, len(headers)):
        if reasons := _reasons(headers[:position], headers[position]):
            return Misfit(position, reasons)
    return None


def _reasons(earlier: Sequence[RunHeader], header: RunHeader) -> list[str]:
    first = earlier[0]
    found = differences({**conditions(first), "seed": None}, {**conditions(header), "seed": None}, _AGAINST)
    found += agent_differences(first["agent"], header["agent"], _AGAINST)
    if planned_keys(header["selection"]) != planned_keys(first["selection"]):
        found.append("their episodes differ")
    if any(each["seed"] == header["seed"] for each in earlier):
        found.append(f"seed {header['seed']} is there twice")
    return found
