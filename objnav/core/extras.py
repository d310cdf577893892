"""Tells the user how to install an optional part of objnav."""

from __future__ import annotations

import importlib.metadata
import re
import shlex
import sys
from pathlib import Path

_CHECKOUT = Path(__file__).resolve().parents[2]


def install_command(extra: str) -> str:
    """A command that adds the extra to this interpreter, from any working directory.

    objnav is installed from its source, so a package index cannot resolve `objnav[extra]`.
    """
    pip = [sys.executable, "-m", "pip", "install"]
    if packages := _packages_of(extra):
        return shlex.join([*pip, *packages])
    return shlex.join([*pip, "--editable", f"{_CHECKOUT}[{extra}]"])


def _packages_of(extra: str) -> list[str]:
    for distribution in importlib.metadata.distributions():
        if distribution.metadata["Name"] in ("objnav", "objnav-client"):
            marker = re.compile(rf"extra == ['\"]{extra}['\"]")
            lines = distribution.requires or []
            return [line.partition(";")[0].strip() for line in lines if marker.search(line)]
    return []
