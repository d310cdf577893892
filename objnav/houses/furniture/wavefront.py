"""Reading a model in OBJ, as far as the furniture uses the format."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, NamedTuple

import numpy as np

from objnav.houses.mesh import Mesh, Paint, distinct_rows, dot, unit

_LEAST_OPACITY = 0.7  # scans are rendered opaque, so glass is left out
_LONGEST_EDGE, _LEAST_AREA = 0.3, 0.004  # larger triangles are divided, so that they can carry light
_GREY = Paint((0.8, 0.8, 0.8))


class Surface(NamedTuple):
    corners: np.ndarray  # (N, 3, 8): each one's position, normal or zeros, and uv
    paint: Paint


def read_obj(text: str, neighbour: Callable[[str], bytes | None]) -> list[Surface]:
    """Read one mesh for each material. `neighbour` returns a file that the model names, if it exists."""
    tables: dict[str, list[list[float]]] = {"v": [[0.0] * 3], "vn": [[0.0] * 3], "vt": [[0.0] * 2]}
    corners: dict[str, list[list[int]]] = defaultdict(list)
    paints: dict[str, Paint | None] = {}
    material = ""
    for word, rest in _statements(text):
        if word in tables:
            tables[word].append(list(map(float, rest.split()[: len(tables[word][0])])))
        elif word == "f":
            first, *others = (_indices(corner, tables) for corner in rest.split())
            corners[material] += (each for pair in zip(others, others[1:]) for each in (first, *pair))
        elif word == "usemtl":
            material = rest
        elif word == "mtllib":
            paints.update(_read_mtl((neighbour(rest) or b"").decode("latin-1"), neighbour))
    positions, normals, uvs = map(np.array, tables.values())
    uvs[:, 1] = 1 - uvs[:, 1]  # glTF counts from the top
    surfaces = []
    for name, listed in corners.items():
        if listed and (paint := paints.get(name, _GREY)):
            v, vt, vn = np.array(listed).T
            surfaces.append(Surface(np.hstack([positions[v], normals[vn], uvs[vt]]).reshape(-1, 3, 8), paint))
    return surfaces


def as_mesh(surface: Surface) -> Mesh:
    """Build a mesh from positions in metres. Identical corners are merged into one vertex."""
    corners = _divided(surface.corners)
    facing, given = unit(_area_vectors(corners))[:, None], unit(corners[..., 3:6])
    agreement = dot(given, facing)[..., None]
    corners[..., 3:6] = np.where(abs(agreement) < 0.3, facing, given * np.sign(agreement))
    rows = np.rint(corners.reshape(-1, 8) * np.array([1e4] * 3 + [20] * 3 + [1e4] * 2))
    kept, faces = distinct_rows(rows)
    vertices = corners.reshape(-1, 8)[kept]
    return Mesh(vertices[:, :3], vertices[:, 3:6], vertices[:, 6:], faces.reshape(-1, 3), surface.paint)


def _statements(text: str) -> list[tuple[str, str]]:
    words = (line.split(maxsplit=1) for line in text.splitlines())
    return [(line[0], line[1].strip()) for line in words if len(line) == 2]


def _indices(corner: str, tables: dict[str, list[list[float]]]) -> list[int]:
    """Parse a corner's position, uv and normal indices.

    They count from 1 or from the end, and 0 means none.
    """
    numbers = (int(number or 0) for number in f"{corner}//".split("/"))
    return [n + len(tables[kind]) * (n < 0) for kind, n in zip(("v", "vt", "vn"), numbers)]


def _read_mtl(text: str, neighbour: Callable[[str], bytes | None]) -> dict[str, Paint | None]:
    materials: dict[str, dict[str, str]] = {}
    facts: dict[str, str] = {}
    for word, rest in _statements(text):
        facts = materials.setdefault(rest, {}) if word == "newmtl" else facts
        facts[word] = rest
    paints: dict[str, Paint | None] = {}
    for name, facts in materials.items():
        texture = neighbour(facts["map_Kd"]) if "map_Kd" in facts else None
        colour = tuple(min(1.0, float(part)) for part in facts.get("Kd", "0.8 0.8 0.8").split()[:3])
        is_glass = float(facts.get("d", "1").split()[-1]) < _LEAST_OPACITY
        paints[name] = None if is_glass else Paint((1, 1, 1) if texture else colour, texture)
    return paints


def _area_vectors(corners: np.ndarray) -> np.ndarray:
    a, b, c = corners[..., :3].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def _divided(corners: np.ndarray) -> np.ndarray:
    """Split each large triangle across its longest edge, repeatedly."""
    small = []
    while len(corners):
        edges, areas = np.roll(corners[..., :3], -1, axis=1) - corners[..., :3], _area_vectors(corners)
        squares = dot(edges, edges)
        is_large = (squares.max(axis=1) > _LONGEST_EDGE**2) & (dot(areas, areas) > _LEAST_AREA**2)
        small.append(corners[~is_large])
        order = (squares[is_large].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[is_large], order[..., None], axis=1).transpose(1, 0, 2)
        corners = np.concatenate([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])
    return np.concatenate(small)
