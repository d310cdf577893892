"""Reads habitat's `.navmesh` files, versions 1 and 2. Every index in the result is within range."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objnav.core.errors import DataError
from objnav.sim.navmesh import layout
from objnav.sim.navmesh.layout import MAX_CORNERS

MAX_FILE_BYTES = 32 * 2**20
MAX_COORDINATE = 1e5  # metres
NEWEST_VERSION = 2

_MIN_AREA = 1e-5  # habitat disables smaller polygons when it loads a file


@dataclass(frozen=True, eq=False)
class Polygons:
    """Convex polygons, padded to six corners. Edge i runs from corner i to the next."""

    corners: np.ndarray  # (P, 6, 3) float32
    corner_counts: np.ndarray  # (P,)
    neighbours: np.ndarray  # (P, 6), the polygon across each edge, or -1
    enabled: np.ndarray  # (P,) bool, as flagged in the file


@dataclass(frozen=True, eq=False)
class Surface:
    """The triangles that give the polygons their heights, in polygon order."""

    triangles: np.ndarray  # (T, 3, 3) float32
    owners: np.ndarray  # (T,)
    vertex_ids: np.ndarray  # (T, 3), numbered within the owner
    on_outline: np.ndarray  # (T, 3) bool, for the edge from each vertex to the next


@dataclass(frozen=True, eq=False)
class BoxTree:
    """Bounding boxes in depth-first order, counted in cells from the low corner of `bounds`."""

    nodes: np.ndarray  # low, high, index: a leaf's polygon, or minus the size of a subtree
    bounds: np.ndarray  # (2, 3) float32
    cells_per_metre: float


@dataclass(frozen=True, eq=False)
class NavmeshData:
    path: Path
    content: bytes
    version: int
    body_height: float
    body_radius: float
    max_climb: float
    polygons: Polygons
    surface: Surface
    tree: BoxTree

    def fits(self, height: float, radius: float) -> bool:
        """Whether the navmesh was built for this body."""
        return abs(self.body_height - height) < 1e-5 and abs(self.body_radius - radius) < 1e-5

    def walkable(self) -> np.ndarray:
        """For each polygon, whether a body may stand on it."""
        a, b, c = self.surface.triangles.transpose(1, 0, 2)
        halves = np.linalg.norm(np.cross(b - a, c - b), axis=1) / 2
        areas = np.bincount(self.surface.owners, halves, len(self.polygons.enabled))
        return self.polygons.enabled & (areas >= _MIN_AREA)

    def triangles(self) -> np.ndarray:
        """The walkable surface, as (N, 3, 3) float32."""
        return self.surface.triangles[self.walkable()[self.surface.owners]]

    def triangle_islands(self) -> np.ndarray:
        """The island of each of `triangles`."""
        owners = self.surface.owners
        return np.array(self.islands(), np.int32)[owners[self.walkable()[owners]]]

    def islands(self) -> list[int]:
        """Return each polygon's island.

        As in habitat, a zero-area polygon joins islands, and a disabled one starts one.
        """
        neighbours, enabled = self.polygons.neighbours.tolist(), self.polygons.enabled.tolist()
        islands = [-1] * len(enabled)
        for seed in range(len(islands)):
            if islands[seed] < 0:
                islands[seed], members = seed, [seed]
                for other in (other for member in members for other in neighbours[member]):
                    if other >= 0 and enabled[other] and islands[other] < 0:
                        islands[other] = seed
                        members.append(other)
        return islands


class _Reader:
    def __init__(self, path: Path, content: bytes) -> None:
        self._path, self._bytes = path, content
        self.offset = 0
        self.require(len(content) <= MAX_FILE_BYTES, f"it is over {MAX_FILE_BYTES >> 20} MiB")

    def require(self, sound: object, fault: str) -> None:
        if not sound:
            raise DataError(f"Cannot use the navmesh {self._path}: {fault}. Stage or build it again.")

    def take(self, dtype: np.dtype, count: int = 1) -> np.ndarray:
        start = self.offset
        self.skip(dtype.itemsize * int(count))
        return np.frombuffer(self._bytes[start : self.offset], dtype)

    def take_points(self, count: int) -> np.ndarray:
        points = self.take(layout.POINT, count)
        self.require(_is_modest(points), "a vertex is not a sensible number")
        return points

    def skip(self, size: int) -> None:
        self.offset += size
        self.require(self.offset <= len(self._bytes), "it is cut short")


def read_navmesh(path: Path) -> NavmeshData:
    """Read a navmesh of at most 32 MiB. Any fault raises a `DataError` that names the file."""
    try:
        with path.open("rb") as file:
            return decode_navmesh(file.read(MAX_FILE_BYTES + 1), path)
    except OSError as error:
        raise DataError(f"Cannot read the navmesh {path}: {error.strerror}. Check the path.") from None


def decode_navmesh(content: bytes, path: Path) -> NavmeshData:
    """Decode a navmesh from bytes. `path` names it in messages, and need not exist."""
    reader = _Reader(path, content)
    version = _read_version(reader)
    tile = _read_tile_header(reader)
    vertices = reader.take_points(tile["vertices"])
    stored = reader.take(layout.POLYGON, tile["polygons"])
    reader.skip(layout.LINK_BYTES * int(tile["links"]))  # they only repeat the polygons' neighbours
    polygons = _polygons(reader, stored, vertices)
    surface = _read_surface(reader, tile, polygons)
    tree = _read_tree(reader, tile)
    height, radius, climb = (round(float(tile[name]), 6) for name in ("height", "radius", "climb"))
    return NavmeshData(path, content, version, height, radius, climb, polygons, surface, tree)


def enable_all_polygons(path: Path) -> None:
    """Flag every polygon in a file as walkable, as they are when a navmesh has just been built."""
    reader = _Reader(path, path.read_bytes())
    _read_version(reader)
    tile = _read_tile_header(reader)
    reader.take_points(tile["vertices"])
    start = reader.offset
    polygons = reader.take(layout.POLYGON, tile["polygons"]).copy()
    polygons["flags"] = layout.WALK_FLAG
    with path.open("r+b") as file:
        file.seek(start)
        file.write(polygons.tobytes())


def _is_modest(values: np.ndarray) -> bool:
    return bool((np.abs(values) <= MAX_COORDINATE).all())


def _read_version(reader: _Reader) -> int:
    header = reader.take(layout.FILE_HEADER)[0]
    version, tiles = int(header["version"]), int(header["tiles"])
    reader.require(header["magic"] == layout.FILE_MAGIC, "it is not a habitat navmesh")
    reader.require(
        1 <= version <= NEWEST_VERSION, f"it has version {version}, and objnav reads 1 to {NEWEST_VERSION}"
    )
    reader.require(tiles == 1, f"it has {tiles} tiles, and habitat writes exactly one")
    if version == 2:
        reader.skip(layout.BUILD_SETTINGS_BYTES)
    return version


def _read_tile_header(reader: _Reader) -> np.void:
    tile = reader.take(layout.TILE_HEADER)[0]
    reader.require(
        tile["magic"] == layout.TILE_MAGIC and tile["version"] == layout.TILE_VERSION, "its tile is damaged"
    )
    reader.require(tile["jumps"] == 0, "it has off-mesh connections, which habitat never writes")
    reader.require(tile["polygons"] and tile["vertices"] and tile["nodes"], "it is empty")
    reader.require(tile["details"] == tile["polygons"], "its counts disagree")
    sizes = np.array([tile[name] for name in ("height", "radius", "climb", "cells_per_metre")])
    sensible = _is_modest(sizes) and _is_modest(tile["bounds"]) and (sizes >= 0).all()
    reader.require(sensible, "its body or its bounds are not sensible numbers")
    return tile


def _polygons(reader: _Reader, stored: np.ndarray, vertices: np.ndarray) -> Polygons:
    counts = stored["corners"].astype(np.int64)
    reader.require(((counts >= 3) & (counts <= MAX_CORNERS)).all(), "a polygon's corner count is wrong")
    used = np.arange(MAX_CORNERS) < counts[:, None]
    indices = np.where(used, stored["vertices"], 0)
    reader.require(indices.max() < len(vertices), "a polygon names a vertex that is not there")
    across = stored["neighbours"].astype(np.int64)
    neighbours = np.where(used & (across < layout.TILE_BORDER_FLAG), across - 1, -1)
    reader.require(neighbours.max() < len(stored), "a polygon names a neighbour that is not there")
    return Polygons(vertices[indices], counts, neighbours, stored["flags"] & layout.WALK_FLAG != 0)


def _read_surface(reader: _Reader, tile: np.void, polygons: Polygons) -> Surface:
    details = reader.take(layout.DETAIL, tile["details"])
    extra_vertices = reader.take_points(tile["detail_vertices"])
    stored = reader.take(layout.TRIANGLE, tile["triangles"])
    counts = details["count"].astype(np.int64)
    in_order = counts.sum() == len(stored) and (details["first"] == counts.cumsum() - counts).all()
    reader.require(in_order, "its triangles do not match its polygons")

    # A triangle numbers its owner's corners first, and then the owner's extra vertices.
    owners = np.repeat(np.arange(len(details)), counts)
    ids = stored["vertices"].astype(np.int64)
    extra_ids = ids - polygons.corner_counts[owners, None]
    corners = polygons.corners.reshape(-1, 3)
    indices = np.where(
        extra_ids < 0,
        owners[:, None] * MAX_CORNERS + ids,
        len(corners) + extra_ids + details["first_vertex"][owners, None],
    )
    vertices = np.concatenate([corners, extra_vertices])
    reader.require((indices < len(vertices)).all(), "a triangle names a vertex that is not there")
    on_outline = (stored["flags"][:, None] >> layout.OUTLINE_BITS) & 1 == 1
    return Surface(vertices[indices], owners, ids, on_outline)


def _read_tree(reader: _Reader, tile: np.void) -> BoxTree:
    nodes = reader.take(layout.NODE, tile["nodes"])
    index = nodes["index"]
    in_range = index.min() >= -len(nodes) and index.max() < tile["polygons"]
    reader.require(in_range, "its search tree names a polygon that is not there")
    return BoxTree(nodes, tile["bounds"].copy(), float(tile["cells_per_metre"]))
