"""A house as heavy as one of HM3D's: a million triangles, and 200 million texels of Basis textures."""

from __future__ import annotations

import gzip
import itertools
import json
from pathlib import Path
from typing import Iterator

import numpy as np

from objnav.houses.files import GlbBuilder
from scripts.reference.terrain import sheet

TEXTURES = 12  # of 4096 × 4096

_ROOMS, _STOREYS = 4, 2  # along each side, and up
_ROOM, _STOREY, _DOOR = 4.0, 2.8, 1.0  # metres
_MESH = 0.0645  # metres between vertices


def write_house(root: Path, texture: bytes) -> Path:
    """Gives the index file of its episodes."""
    scene, chance = GlbBuilder(), np.random.default_rng(0)
    primitives = []
    for index, (corner, across, along) in enumerate(_surfaces()):
        counts = (round(float(np.linalg.norm(side)) / _MESH) for side in (across, along))
        shares, triangles = sheet(lambda u, v: (u, v, 1), *counts)
        vertices = shares @ np.array([across, along, corner]) + chance.normal(0, 0.002, shares.shape)
        uvs = (shares[:, :2] + divmod(index // TEXTURES % 25, 5)) / 5
        attributes = {"POSITION": scene.add(np.float32(vertices)), "TEXCOORD_0": scene.add(np.float32(uvs))}
        indices = scene.add(np.uint32(triangles).ravel())
        primitives.append({"attributes": attributes, "indices": indices, "material": index % TEXTURES})
    scene.document.update(
        nodes=[{"mesh": 0}],
        meshes=[{"primitives": primitives}],
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": n}}} for n in range(TEXTURES)],
        textures=[{"extensions": {"GOOGLE_texture_basis": {"source": n}}} for n in range(TEXTURES)],
        images=[
            {"bufferView": scene.add_view(texture), "mimeType": "image/x-basis"} for _ in range(TEXTURES)
        ],
    )
    index_file, scene_file = root / "datasets/val/val.json.gz", root / "scene_datasets/heavy.glb"
    for file, content in ((index_file, _episodes()), (scene_file, bytes(scene))):
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
    return index_file


def _surfaces() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A corner and two sides, with Z up, for each room's floor, ceiling and walls."""
    x, y, z = np.eye(3)
    for column, row, storey in itertools.product(range(_ROOMS), range(_ROOMS), range(_STOREYS)):
        low = np.array([column * _ROOM, row * _ROOM, storey * _STOREY])
        yield low, _ROOM * x, _ROOM * y
        yield low + (_STOREY - 0.2) * z, _ROOM * y, _ROOM * x
        for start, way in ((0 * x, x), (x, y), (x + y, -x), (y, -y)):
            length = _ROOM - _DOOR
            yield low + _ROOM * start + way * _DOOR * (way.sum() < 0), _STOREY * z, length * way


def _episodes() -> bytes:
    viewpoint = {"agent_state": {"position": [14, 0.2, -14], "rotation": [0, 0, 0, 1]}, "iou": 1}
    goal = {"object_id": 0, "position": [14, 0, -14], "view_points": [viewpoint]}
    shared = {
        "scene_id": "heavy.glb",
        "start_rotation": [0, 0, 0, 1],
        "object_category": "chair",
        "goals": [],
    }
    episodes = [
        {**shared, "episode_id": str(n), "start_position": [2 + 4 * n, 0.2, -2]} for n in range(_ROOMS)
    ]
    ids = {f"category_to_{kind}_category_id": {"chair": 0} for kind in ("task", "scene_annotation")}
    return gzip.compress(
        json.dumps({"episodes": episodes, "goals_by_category": {"heavy.glb_chair": [goal]}, **ids}).encode()
    )
