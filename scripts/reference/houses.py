"""Writes generated houses as Z-up .glb files, as HM3D and MP3D are, each with a list of its objects."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Iterator, cast

import click
import numpy as np
import trimesh
from PIL import Image
from trimesh.transformations import rotation_matrix

from scripts.reference.building import KINDS, Building, Kind
from scripts.reference.furniture import COLOURS

SAMPLE = (("flat", 1, "flat"), ("storeys", 2, "storeys"), ("scan", 3, "scan"))
_LIGHT = (0.45, 0.8, 0.2)
_TEXTURE_METRES = 1.6
_AXES_ACROSS = np.array([[2, 1], [0, 2], [0, 1]])  # of a face that looks along x, y or z


def write_house(glb: Path, seed: int, kind: Kind) -> None:
    rng = np.random.default_rng(seed)
    building = Building(kind, rng)
    turn = rotation_matrix(0.4 if kind.is_rough else 0, [0, 1, 0])
    scene = trimesh.Scene()
    for material, meshes in building.meshes.items():
        mesh = cast(trimesh.Trimesh, trimesh.util.concatenate(meshes))
        if kind.is_dense or (kind.is_rough and material == "floor"):
            mesh = _rippled(mesh, longest_edge=0.6 if kind.is_dense else 2)
        for level, piece in _shaded(material, mesh, rng):
            piece.apply_transform(rotation_matrix(np.pi / 2, [1, 0, 0]) @ turn)
            scene.add_geometry(piece, geom_name=f"{material}-{level}")
    objects = [
        {
            "category": item.category,
            "floor": item.floor,
            "corners": trimesh.transform_points(trimesh.bounds.corners(item.bounds), turn).tolist(),
        }
        for item in building.items
    ]
    glb.parent.mkdir(parents=True, exist_ok=True)
    glb.write_bytes(scene.export(file_type="glb"))
    glb.with_suffix(".objects.json").write_text(json.dumps(objects))  # in habitat's frame, with Y up


def _rippled(mesh: trimesh.Trimesh, longest_edge: float) -> trimesh.Trimesh:
    mesh = cast(trimesh.Trimesh, mesh.subdivide_to_size(longest_edge, max_iter=12))
    mesh.vertices[:, 1] += 0.04 * np.sin(1.3 * mesh.vertices[:, 0]) * np.cos(1.7 * mesh.vertices[:, 2])
    return mesh


def _shaded(
    material: str, mesh: trimesh.Trimesh, rng: np.random.Generator
) -> Iterator[tuple[float, trimesh.Trimesh]]:
    """The mesh in pieces by light level, which is baked into their textures: habitat draws scans unlit."""
    grain = rng.normal(1, 0.012, (32, 32, 1))
    if material in ("floor", "stairs"):
        grain = grain * rng.uniform(0.86, 1.1, (8, 2, 1)).repeat(4, 0).repeat(16, 1)  # planks
    levels = np.round((0.8 + 0.2 * mesh.face_normals @ _LIGHT) * 16) / 16
    for level in np.unique(levels):
        piece = cast(trimesh.Trimesh, mesh.submesh([np.flatnonzero(levels == level)], append=True))
        piece.unmerge_vertices()
        axes = _AXES_ACROSS[np.abs(piece.face_normals).argmax(1).repeat(3)]
        texels = np.array(COLOURS[material]) * grain * (0.92 if material == "ceiling" else level)
        texture = Image.fromarray(texels.clip(0, 255).astype("uint8").repeat(2, 0).repeat(2, 1))
        piece.visual = trimesh.visual.TextureVisuals(
            uv=np.take_along_axis(piece.vertices, axes, 1) / _TEXTURE_METRES,
            material=trimesh.visual.material.PBRMaterial(
                baseColorTexture=texture, baseColorFactor=[255] * 4, metallicFactor=0
            ),
        )
        yield level, piece


@click.command(help=__doc__)
@click.argument("root", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--house",
    "houses",
    type=(str, click.IntRange(0), click.Choice(list(KINDS))),
    metavar="NAME SEED KIND",
    multiple=True,
    default=SAMPLE,
    help=f"KIND is one of {', '.join(KINDS)}. Default: the three sample houses.",
)
def main(root: Path, houses: tuple[tuple[str, int, str], ...]) -> None:
    for name, seed, kind in houses:
        glb = root / "scene_datasets/reference" / name / f"{name}.glb"
        write_house(glb, seed, KINDS[kind])
        click.echo(glb)


if __name__ == "__main__":
    main()
