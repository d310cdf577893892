"""Writes a `.navmesh` file of version 1, which every habitat reads."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from objnav.benchmarks.tasks import Body
from objnav.sim.navmesh import layout

_TILE_PREFIX_BYTES = 8  # its reference and its size, which that size leaves out


class Drape(NamedTuple):
    """The triangles that give one polygon its heights."""

    points: np.ndarray  # the polygon's corners, a layer too high, and then any further points
    triangles: np.ndarray  # indices of those
    on_outline: np.ndarray  # by triangle and edge


def encode_navmesh(
    vertices: np.ndarray,
    polygons: Sequence[Sequence[int]],
    neighbours: np.ndarray,
    drapes: Sequence[Drape],
    bounds: np.ndarray,
    body: Body,
) -> bytes:
    height, _, _, cell, layer = np.array(body.sizes, np.float32)
    bounds = bounds.copy()
    bounds[1, 1] += np.ceil(height / layer) * layer
    cells_per_metre = np.float32(1) / cell
    stored = _table(
        layout.POLYGON,
        len(polygons),
        vertices=[(*polygon, *[0] * (layout.MAX_CORNERS - len(polygon))) for polygon in polygons],
        neighbours=neighbours + 1,
        flags=layout.WALK_FLAG,
        corners=list(map(len, polygons)),
    )
    links = int(stored["corners"].sum())  # habitat works them out as it loads the file
    details, further, triangles = _surface(polygons, drapes)
    boxes = np.array([(drape.points.min(axis=0), drape.points.max(axis=0)) for drape in drapes])
    nodes = _tree(((boxes - bounds[0]) * cells_per_metre).astype(np.int64).clip(0, 0xFFFF))
    tables = (
        vertices,
        stored,
        np.zeros(links * layout.LINK_BYTES, np.uint8),
        details,
        further,
        triangles,
        nodes,
    )
    content = b"".join(table.tobytes() for table in tables)
    tile = _table(
        layout.TILE_HEADER,
        1,
        reference=1 << (len(polygons) - 1).bit_length(),
        size=layout.TILE_HEADER.itemsize - _TILE_PREFIX_BYTES + len(content),
        magic=layout.TILE_MAGIC,
        version=layout.TILE_VERSION,
        polygons=len(polygons),
        vertices=len(vertices),
        details=len(details),
        detail_vertices=len(further),
        links=links,
        triangles=len(triangles),
        nodes=len(nodes),
        first_jump=len(polygons),
        height=body.height,
        radius=body.radius,
        climb=body.climb,
        bounds=bounds,
        cells_per_metre=cells_per_metre,
    )
    header = _table(
        layout.FILE_HEADER,
        1,
        magic=layout.FILE_MAGIC,
        version=1,
        tiles=1,
        origin=bounds[0],
        tile_size=(bounds[1] - bounds[0])[::2],
        max_tiles=1,
        max_polygons=len(polygons),
    )
    return header.tobytes() + tile.tobytes() + content


def _table(dtype: np.dtype, rows: int, **columns: Any) -> np.ndarray:
    table = np.zeros(rows, dtype)
    for name, values in columns.items():
        table[name] = values
    return table


def _surface(polygons: Sequence[Sequence[int]], drapes: Sequence[Drape]) -> tuple[np.ndarray, ...]:
    further = [drape.points[len(polygon) :] for polygon, drape in zip(polygons, drapes)]
    extras, counts = np.array(
        [(len(points), len(drape.triangles)) for points, drape in zip(further, drapes)]
    ).T
    starts = {"first_vertex": extras.cumsum() - extras, "first": counts.cumsum() - counts}
    details = _table(layout.DETAIL, len(drapes), vertices=extras, count=counts, **starts)
    ids = np.concatenate([drape.triangles for drape in drapes])
    flags = (np.concatenate([drape.on_outline for drape in drapes]) << layout.OUTLINE_BITS).sum(axis=1)
    return details, np.concatenate(further), _table(layout.TRIANGLE, len(ids), vertices=ids, flags=flags)


def _tree(boxes: np.ndarray) -> np.ndarray:
    """Build the search tree.

    Each node halves its polygons along its longest side. Habitat ends it with a blank node.
    """

    def nodes(members: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        if len(members) == 1:
            yield (*boxes[members[0]], members[0])
            return
        lows = boxes[members, 0]
        low, high = lows.min(axis=0), boxes[members, 1].max(axis=0)
        yield low, high, 1 - 2 * len(members)
        ordered = members[np.argsort(lows[:, (high - low).argmax()], kind="stable")]
        yield from nodes(ordered[: len(members) // 2])
        yield from nodes(ordered[len(members) // 2 :])

    return np.array([*nodes(np.arange(len(boxes))), (0, 0, 0)], layout.NODE)
