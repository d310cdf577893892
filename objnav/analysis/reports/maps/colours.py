"""Reads the colours of the pages' theme, for use in pictures."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Tuple

ASSETS = Path(__file__).parents[3] / "assets"

Colour = Tuple[int, int, int]

_LIGHT_THEME = (ASSETS / "theme.css").read_text("utf-8").partition("@media")[0]
COLOURS: dict[str, Colour] = {
    name: (int(red, 16), int(green, 16), int(blue, 16))
    for name, red, green, blue in re.findall(r"--([\w-]+): #(..)(..)(..);", _LIGHT_THEME)
}
