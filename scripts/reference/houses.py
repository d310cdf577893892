"""Writes generated houses as Z-up .glb files, as HM3D and MP3D are, each with its objects and semantics."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import Iterator, cast

import click
import numpy as np
import trimesh
from PIL import Image
from trimesh.transformations import rotation_matrix

from objnav.houses.files import GlbBuilder
from scripts.reference.building import KINDS, Building, Kind
from scripts.reference.furniture import COLOURS

SAMPLE = (("flat", 1, "flat"), ("storeys", 2, "storeys"), ("scan", 3, "scan"))
_CATEGORIES = {"wood": "door frame", "trim": "window frame", "sky": "window"}  # where not the material's name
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
        for level, piece in _shaded(material, _weathered(mesh, material, kind), rng):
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

    _write_semantics(glb, list(_instances(building, kind)), rotation_matrix(np.pi / 2, [1, 0, 0]) @ turn)


def _instances(building: Building, kind: Kind) -> Iterator[tuple[str, trimesh.Trimesh]]:
    """Each piece of furniture, and then all that is left of each material."""
    furnishing = {id(part) for _, parts in building.furniture for part in parts}
    rest = {name: [m for m in meshes if id(m) not in furnishing] for name, meshes in building.meshes.items()}
    for name, parts in (*building.furniture, *rest.items()):
        if parts:
            whole = cast(trimesh.Trimesh, trimesh.util.concatenate(parts))
            yield _CATEGORIES.get(name, name), _weathered(whole, name, kind)


def _write_semantics(glb: Path, instances: list[tuple[str, trimesh.Trimesh]], pose: np.ndarray) -> None:
    """As HM3D has them: each instance's colour is in a texture, in the vertices, and in a table."""
    scene, primitives, rows = GlbBuilder(), [], ["HM3D Semantic Annotations"]
    colours = [(number * 0x9E3779 % 0x1000000).to_bytes(3, "big") for number in range(1, len(instances) + 1)]
    for index, ((category, mesh), colour) in enumerate(zip(instances, colours)):
        count = len(mesh.vertices)
        attributes = {
            "POSITION": scene.add(np.float32(trimesh.transform_points(mesh.vertices, pose))),
            "TEXCOORD_0": scene.add(np.tile(np.float32([(index + 0.5) / len(colours), 0.5]), (count, 1))),
            "COLOR_0": scene.add(np.tile(np.uint8([*colour, 255]), (count, 1)), normalized=True),
        }
        indices = scene.add(mesh.faces.astype(np.min_scalar_type(max(count, 256))).ravel())
        primitives.append({"attributes": attributes, "indices": indices, "material": 0})
        rows.append(f'{index + 1},{colour.hex().upper()},"{category}",0')
    texture = io.BytesIO()
    Image.frombytes("RGB", (len(colours), 1), b"".join(colours)).save(texture, "PNG")
    scene.document.update(
        nodes=[{"mesh": 0}],
        meshes=[{"primitives": primitives}],
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        textures=[{"source": 0}],
        images=[{"bufferView": scene.add_view(texture.getvalue()), "mimeType": "image/png"}],
    )
    glb.with_suffix(".semantic.glb").write_bytes(bytes(scene))
    glb.with_suffix(".semantic.txt").write_text("\n".join(rows) + "\n")


def _weathered(mesh: trimesh.Trimesh, material: str, kind: Kind) -> trimesh.Trimesh:
    if not (kind.is_dense or (kind.is_rough and material == "floor")):
        return mesh
    mesh = cast(trimesh.Trimesh, mesh.subdivide_to_size(0.6 if kind.is_dense else 2, max_iter=12))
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
