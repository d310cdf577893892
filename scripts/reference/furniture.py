"""The materials and furniture of the generated houses. Lengths are metres, and Y is up."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import trimesh

COLOURS = {
    "floor": (176, 132, 88),
    "wall": (232, 224, 208),
    "ceiling": (250, 250, 246),
    "trim": (250, 248, 242),
    "stairs": (140, 98, 62),
    "wood": (122, 82, 50),
    "linen": (244, 242, 236),
    "blanket": (66, 100, 152),
    "clay": (182, 96, 62),
    "leaf": (62, 132, 66),
    "china": (246, 250, 252),
    "screen": (24, 26, 32),
    "cloth": (150, 62, 58),
    "sky": (168, 210, 244),
    "clutter": (128, 126, 120),
}


def box(x: Sequence[float], y: Sequence[float], z: Sequence[float]) -> trimesh.Trimesh:
    """Each argument is the two ends of a side."""
    return trimesh.creation.box(bounds=list(zip(sorted(x), sorted(y), sorted(z))))


def ball(radius: float, centre: Sequence[float]) -> trimesh.Trimesh:
    mesh = trimesh.creation.icosphere(1, radius)
    mesh.apply_translation(centre)
    return mesh


class Part(NamedTuple):
    """A box whose underside is centred on `at`. A leaf is a ball centred there instead."""

    material: str
    size: tuple[float, float, float]
    at: tuple[float, float, float] = (0, 0, 0)

    def mesh(self) -> trimesh.Trimesh:
        (width, height, depth), (x, y, z) = self.size, self.at
        if self.material == "leaf":
            return ball(width / 2, self.at)
        return box((x - width / 2, x + width / 2), (y, y + height), (z - depth / 2, z + depth / 2))


FURNITURE = {
    "chair": [
        Part("wood", (0.45, 0.06, 0.45), (0, 0.42, 0)),
        Part("wood", (0.45, 0.2, 0.04), (0, 0.75, -0.2)),
        *(
            Part("wood", (0.05, height, 0.05), (x, 0, z))
            for x in (-0.2, 0.2)
            for z, height in ((-0.2, 0.95), (0.2, 0.42))
        ),
    ],
    "bed": [
        Part("wood", (1.5, 0.28, 2)),
        Part("wood", (1.5, 1, 0.08), (0, 0, -1)),
        Part("linen", (1.42, 0.2, 1.9), (0, 0.28, 0)),
        Part("blanket", (1.46, 0.24, 1.3), (0, 0.27, 0.32)),
        *(Part("linen", (0.55, 0.12, 0.36), (x, 0.48, -0.72)) for x in (-0.35, 0.35)),
    ],
    "plant": [
        Part("clay", (0.3, 0.35, 0.3)),
        Part("wood", (0.04, 0.5, 0.04), (0, 0.35, 0)),
        Part("leaf", (0.5, 0.5, 0.5), (0, 0.75, 0)),
        Part("leaf", (0.36, 0.36, 0.36), (0.14, 1, 0.05)),
        Part("leaf", (0.34, 0.34, 0.34), (-0.15, 0.58, -0.08)),
    ],
    "toilet": [
        Part("china", (0.24, 0.3, 0.4)),
        Part("china", (0.4, 0.12, 0.52), (0, 0.3, 0.05)),
        Part("china", (0.42, 0.44, 0.18), (0, 0.38, -0.26)),
    ],
    "tv_monitor": [
        Part("wood", (1.2, 0.45, 0.4)),
        Part("screen", (0.12, 0.1, 0.06), (0, 0.45, 0)),
        Part("screen", (1.05, 0.6, 0.05), (0, 0.53, 0)),
    ],
    "sofa": [
        Part("cloth", (1.9, 0.42, 0.85)),
        Part("cloth", (1.9, 0.45, 0.2), (0, 0.42, -0.33)),
        *(Part("cloth", (0.2, 0.64, 0.87), (x, 0, 0)) for x in (-0.9, 0.9)),
        *(Part("linen", (0.4, 0.3, 0.12), (x, 0.44, -0.16)) for x in (-0.5, 0.5)),
    ],
    "table": [
        Part("wood", (1.2, 0.05, 0.8), (0, 0.95, 0)),
        *(Part("wood", (0.06, 0.95, 0.06), (x, 0, z)) for x in (-0.55, 0.55) for z in (-0.35, 0.35)),
    ],
}
UPSTAIRS = ("bed", "toilet", "chair", "plant")
DOWNSTAIRS = ("sofa", "tv_monitor", "chair", "plant", "table")
