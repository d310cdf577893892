"""The parts of a `.navmesh` file: habitat's header, and then one of Detour's tiles."""

from __future__ import annotations

import numpy as np

MAX_CORNERS = 6
FILE_MAGIC = int.from_bytes(b"MSET", "big")
TILE_MAGIC = int.from_bytes(b"DNAV", "big")
TILE_VERSION = 7
BUILD_SETTINGS_BYTES = 56
LINK_BYTES = 12
WALK_FLAG = 0x01
TILE_BORDER_FLAG = 0x8000

POINT = np.dtype(("<f4", 3))
FILE_HEADER = np.dtype(
    [
        *((name, "<i4") for name in ("magic", "version", "tiles")),
        *(("origin", "<f4", 3), ("tile_size", "<f4", 2), ("max_tiles", "<i4"), ("max_polygons", "<i4")),
    ]
)
_COUNTS = ("polygons", "vertices", "links", "details", "detail_vertices", "triangles", "nodes", "jumps")
TILE_HEADER = np.dtype(
    [("reference", "<u4"), ("size", "<i4"), ("magic", "<i4"), ("version", "<i4"), ("place", "V16")]
    + [(name, "<u4") for name in _COUNTS]
    + [("first_jump", "<i4"), ("height", "<f4"), ("radius", "<f4"), ("climb", "<f4")]
    + [("bounds", "<f4", (2, 3)), ("cells_per_metre", "<f4")]
)
POLYGON = np.dtype(
    [
        ("first_link", "<u4"),
        ("vertices", "<u2", MAX_CORNERS),
        ("neighbours", "<u2", MAX_CORNERS),
        ("flags", "<u2"),
        ("corners", "u1"),
        ("kind", "u1"),
    ]
)
DETAIL = np.dtype(
    [("first_vertex", "<u4"), ("first", "<u4"), ("vertices", "u1"), ("count", "u1"), ("padding", "V2")]
)
TRIANGLE = np.dtype([("vertices", "u1", 3), ("flags", "u1")])
NODE = np.dtype([("low", "<u2", 3), ("high", "<u2", 3), ("index", "<i4")])
OUTLINE_BITS = np.array([0, 2, 4])  # in a triangle's flags, for each of its edges
