"""A scene's semantics in HM3D's format: a mesh with one colour for each instance, and a table of those."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from objnav.core.errors import DataError
from objnav.sim.scenes.checks import check_scene

MAX_TABLE_BYTES = 16 << 20

_HEADING = "HM3D Semantic Annotations"
_ROW = re.compile(r'(?P<id>\d{1,5}) *, *(?P<colour>[0-9A-Fa-f]{1,6}) *, *"(?P<category>.+)" *, *-?\d{1,9}')
_MAX_ID = 0xFFFF  # habitat keeps them in 16 bits


@dataclass(frozen=True)
class Annotations:
    mesh: Path
    table: Path
    categories: dict[int, str]  # by instance
    instances: dict[int, int]  # by colour, as 0xRRGGBB

    def ids_of(self, rgb: np.ndarray) -> np.ndarray:
        """Convert colours to instance ids. Black, and any colour that the table lacks, give 0."""
        red, green, blue = rgb.reshape(-1, 3).T
        seen = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
        # Each run of equal pixels is looked up once.
        starts = np.flatnonzero(np.concatenate([[True], seen[1:] != seen[:-1], [True]]))
        wanted = seen[starts[:-1]]
        colours, ids = self._sorted_by_colour
        places = colours.searchsorted(wanted, "right") - 1
        found = np.where(colours[places] == wanted, ids[places], 0)
        return found.repeat(starts[1:] - starts[:-1]).reshape(rgb.shape[:-1])

    @cached_property
    def _sorted_by_colour(self) -> np.ndarray:
        return np.array(sorted({**self.instances, 0: 0}.items()), np.int32).T.copy()


def annotation_files(scene: Path) -> tuple[Path, Path]:
    """The paths of a scene's semantic mesh and table, which may be missing."""
    name = scene.name.partition(".")[0]
    return scene.with_name(f"{name}.semantic.glb"), scene.with_name(f"{name}.semantic.txt")


def read_annotations(scene: Path) -> Annotations:
    mesh, table = annotation_files(scene)
    for file in (mesh, table):
        if not file.is_file():
            raise DataError(
                f"The semantic sensor needs {file}. For HM3D, stage the split without --no-semantics. "
                "MP3D's .house and .ply files are not read."
            )
    check_scene(mesh)
    categories, instances = {0: "Unknown"}, {}
    try:
        if table.stat().st_size > MAX_TABLE_BYTES:
            raise ValueError(f"it is over {MAX_TABLE_BYTES >> 20} MiB")
        heading, _, rows = table.read_text("utf-8").partition("\n")
        if _HEADING not in heading:
            raise ValueError(f"it does not begin with {_HEADING!r}")
        for row in filter(str.strip, rows.splitlines()):
            found = _ROW.fullmatch(row.strip())
            if not found or int(found["id"]) > _MAX_ID:  # habitat would crash on it
                raise ValueError(f'{row!r:.80} is not ID,COLOUR,"CATEGORY",REGION')
            number = instances[int(found["colour"], 16)] = int(found["id"])
            categories[number] = found["category"]
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {table}: {error}. Stage the scene again.") from error
    return Annotations(mesh, table, categories, instances)
