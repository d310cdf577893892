"""The models in Debian's package of Sweet Home 3D's furniture, and who made them."""

from __future__ import annotations

import io
import lzma
import re
import tarfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Iterable, Iterator, Mapping

import numpy as np

from objnav.core.errors import DataError
from objnav.houses.furniture.wavefront import as_mesh, read_obj
from objnav.houses.mesh import Mesh, dot
from objnav.houses.scanning import coarsened

MAX_BYTES = 256 << 20  # of a library, and of any file in it

_CATALOGUE = "PluginFurnitureCatalog.properties"
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8")
_CREDITS = """# Credits

These houses were made by objnav. Their furniture is from Sweet Home 3D's libraries, as Debian packages them
in `sweethome3d-furniture`. Each model was scaled, remeshed, stripped of its glass, distorted and shaded.
Keep this file with the houses, and credit these people when you show them.

- CC BY 3.0: https://creativecommons.org/licenses/by/3.0/
- CC BY 3.0 US: https://creativecommons.org/licenses/by/3.0/us/
- CC0: https://creativecommons.org/publicdomain/zero/1.0/

| Model | Name | By | Licence |
|---|---|---|---|
"""


@dataclass(frozen=True, eq=False)
class Model:
    """A model of furniture. It stands on the origin, and faces +Z."""

    entry: Mapping[str, str]  # in its library's catalogue, whose lengths are centimetres
    archive: zipfile.ZipFile
    library_licence: str

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.entry["model"].lstrip("/"))

    @cached_property
    def size(self) -> tuple[float, float, float]:
        width, height, depth = (float(self.entry[side]) / 100 for side in ("width", "height", "depth"))
        return width, height, depth

    @cached_property
    def meshes(self) -> list[Mesh]:
        surfaces = read_obj(_read(self.archive, str(self.path)).decode("latin-1"), self._neighbour)
        rotation = np.array(self.entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
        for corners, _ in surfaces:
            for vectors in (corners[..., :3], corners[..., 3:6]):
                vectors[:] = np.stack([dot(vectors, row) for row in rotation], axis=-1)
        points = np.concatenate([corners[..., :3].reshape(-1, 3) for corners, _ in surfaces])
        low, extent = points.min(axis=0), np.maximum(np.ptp(points, axis=0), 1e-6)
        for corners, _ in surfaces:
            corners[..., :3] = ((corners[..., :3] - low) / extent - (0.5, 0, 0.5)) * self.size
        return coarsened([as_mesh(surface) for surface in surfaces])

    @property
    def licence(self) -> str:
        """Return the model's licence.

        Some models in the public-domain library have a note that asks for credit.
        """
        folder = f"{self.path.parent}/"
        notes = (n for n in self.archive.namelist() if n.startswith(folder) and "license" in n.lower())
        asks = any(re.search(rb"CC[- ]BY|Attribution 3", _read(self.archive, name)) for name in notes)
        if "Attribution" not in self.library_licence and not asks:
            return "CC0"
        return "CC BY 3.0 US" if "United States" in self.library_licence else "CC BY 3.0"

    def _neighbour(self, name: str) -> bytes | None:
        """Find a file that a model names.

        Some names are paths on the author's machine, and one was renamed.
        """
        file = self.path.with_name(PureWindowsPath(name).name.replace("Living room rug", "rug"))
        content = _read(self.archive, str(file)) if str(file) in self.archive.NameToInfo else b""
        return content if file.suffix == ".mtl" or content.startswith(_IMAGE_SIGNATURES) else None


class Library:
    """The furniture package. A model is named by its library's folder and its own, as in scopia/ficus."""

    def __init__(self, package: Path, needed: Iterable[str]) -> None:
        try:
            with package.open("rb") as file:
                found = {
                    str(model.path.parent): model for each in _libraries(file) for model in _models(each)
                }
            self.models = {name: found[name] for name in needed}
        except (
            OSError,
            EOFError,
            ValueError,
            KeyError,
            lzma.LZMAError,
            tarfile.TarError,
            zipfile.error,
        ) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else getattr(error, "strerror", None)
            raise DataError(
                f"Cannot read the furniture in {package}: {reason or error}. "
                "It must be Debian's package sweethome3d-furniture 1.8-1."
            ) from error

    def credits(self) -> str:
        rows = ((name, m.entry["name"], m.entry["creator"], m.licence) for name, m in self.models.items())
        return _CREDITS + "".join(f"| {' | '.join(row)} |\n" for row in sorted(rows))


def _libraries(package: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """Yield the furniture libraries in a .deb.

    A .deb is an ar archive, in which each member has a 60-byte header and an even length.
    """
    if package.read(8) != b"!<arch>\n":
        raise ValueError("it is not a .deb file")
    while not (heading := package.read(60)).startswith(b"data.tar"):
        package.seek((abs(int(heading[48:58])) + 1) // 2 * 2, io.SEEK_CUR)
    with tarfile.open(fileobj=package, mode="r|xz", bufsize=1 << 16) as files:
        for member in files:
            if (
                member.name.endswith(".sh3f")
                and member.size <= MAX_BYTES
                and (file := files.extractfile(member))
            ):
                yield zipfile.ZipFile(io.BytesIO(file.read()))


def _models(archive: zipfile.ZipFile) -> Iterator[Model]:
    # Java's properties, in which a key ends in its model's number.
    text = re.sub(
        r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), _read(archive, _CATALOGUE).decode("latin-1")
    )
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)(#\d+)?=([^\r\n]*)", text, re.MULTILINE):
        entries[number][key] = value
    licence = entries.pop("")["license"]
    return (Model(entry, archive, licence) for entry in entries.values())


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_BYTES:
        raise DataError(f"The furniture's {name} is over {MAX_BYTES >> 20} MiB. Get the package again.")
    return archive.read(name)
