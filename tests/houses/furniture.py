"""A stand-in for Debian's package: each model is a box, of about the size that its kind has."""

import io
import os
import shlex
import tarfile
import zipfile
from pathlib import Path

import pytest

from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE
from objnav.houses.furniture.pieces import ROLES
from tests.support import run_objnav

SIZES = {  # width, depth and height in centimetres
    "bed": (150, 205, 60),
    "sofa": (190, 85, 80),
    "chair": (45, 45, 90),
    "toilet": (40, 65, 75),
    "tv_monitor": (80, 14, 50),
    "table": (140, 90, 75),
    "desk": (130, 65, 75),
    "wardrobe": (150, 60, 200),
    "door": (90, 14, 210),
    "rug": (70, 50, 1),
    "lamp": (25, 25, 40),
}
CUBE = (
    "mtllib m.mtl\nusemtl m\n"
    + "".join(f"v {x} {y} {z}\n" for x in (0, 1) for y in (0, 1) for z in (0, 1))
    + "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
)


def real_furniture():
    if not (file := os.environ.get("OBJNAV_TEST_FURNITURE")):
        pytest.skip(f"needs Debian's {FURNITURE_FILE}: set $OBJNAV_TEST_FURNITURE")
    return Path(file)


def real_house(seed, root):
    """Builds a seed's first house, and gives each task's episode file."""
    done = run_objnav("houses", "--seed", seed, "--out", root, "--furniture", real_furniture())
    return dict(zip(("objectnav", "ovon", "imagenav", "goat"), shlex.split(done.stdout)[1::2]))


def write_package(folder, leaving_out=None):
    categories = {model: role.category for role in ROLES for model in role.models if model != leaving_out}
    library, lines = io.BytesIO(), ["license=Public domain"]
    with zipfile.ZipFile(library, "w") as archive:
        for number, (model, category) in enumerate(categories.items(), 1):
            facts = dict(zip(("width", "depth", "height"), SIZES.get(category, (50, 45, 60))))
            facts.update(name=rf"Caf\u00e9 {category}", creator="objnav's tests", model=f"/{model}/m.obj")
            lines += (f"{key}#{number}={value}" for key, value in facts.items())
            archive.writestr(f"{model}/m.obj", CUBE)
            archive.writestr(f"{model}/m.mtl", "newmtl m\nKd 0.2 0.5 0.7\n")
        archive.writestr("scopia/ficus/LICENSE.html", "Released under CC-BY")
        archive.writestr("PluginFurnitureCatalog.properties", "\r\n".join(lines))
    data, member = io.BytesIO(), tarfile.TarInfo("./usr/share/boxes.sh3f")
    with tarfile.open(fileobj=data, mode="w:xz") as files:
        member.size = len(library.getvalue())
        files.addfile(member, io.BytesIO(library.getvalue()))
    members = {"debian-binary": b"2.0\n", "control.tar.xz": b"odd", "data.tar.xz": data.getvalue()}
    packed = (f"{name:<48}{len(b):<10}`\n".encode() + b + b"\n" * (len(b) % 2) for name, b in members.items())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FURNITURE_FILE).write_bytes(b"!<arch>\n" + b"".join(packed))
    return folder / FURNITURE_FILE
