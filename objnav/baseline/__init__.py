"""A zero-shot ObjectNav agent. It uses only objnav's public API, so a copy of this folder is a method too.

Start reading at `agent`. Lengths are metres and angles radians. A place is (forward, left) of the start.
"""

from .agent import Baseline as Baseline
