"""A zero-shot ObjectNav agent. It uses only objnav's public API, so you can copy this folder and adapt it.

Start reading at `agent`. Lengths are metres and angles are radians. A place is (forward, left) of the start.
"""

from .agent import Baseline as Baseline
