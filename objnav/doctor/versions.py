"""Checks that the packages installed with habitat have compatible versions."""

from __future__ import annotations

import re
from typing import Mapping

from objnav.doctor.findings import Finding, Status

HABITAT_LAB = "0.2.420230405"

# For each habitat-sim, the first release of each package that breaks it.
_TOO_NEW = {
    "0.2.4": {"numpy": "2", "opencv-python": "5", "opencv-python-headless": "5", "gym": "0.23.1"},
    "0.1.7": {"numpy": "1.24"},
}
PACKAGES = ("habitat-lab", *_TOO_NEW["0.2.4"])


def numbers(version: str) -> tuple[int, ...]:
    """The leading numbers of a version such as v2.29.1-desktop.1."""
    match = re.search(r"\d+(\.\d+)*", version)
    return tuple(map(int, match.group().split("."))) if match else ()


def check_packages(simulator: str, python: str, installed: Mapping[str, str]) -> Finding:
    """`installed` maps each of `PACKAGES` that the interpreter `python` has to its version."""
    wanted = [
        f"'{name}<{limit}'"
        for name, limit in _TOO_NEW[simulator].items()
        if numbers(installed.get(name, "")) >= numbers(limit)
    ]
    if simulator == "0.2.4" and installed.get("habitat-lab") != HABITAT_LAB:
        wanted.append(f"habitat-lab=={HABITAT_LAB}")
    listed = ", ".join(f"{name} {version}" for name, version in installed.items()) or "none of its packages"
    if wanted:
        remedy = (
            f"habitat-sim {simulator} needs other versions. Run: {python} -m pip install {' '.join(wanted)}"
        )
        return Finding("packages", Status.FAIL, f"{python} has {listed}. {remedy}")
    return Finding("packages", Status.OK, f"{listed} in {python}")
