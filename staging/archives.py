"""The publishers' archives: their URLs, sizes and known hashes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from objnav.benchmarks.episodes.catalogue import FURNITURE_FILE, FURNITURE_SHA256

_MATTERPORT = "https://api.matterport.com/resources/habitat/"
_EXAMPLE = "https://github.com/matterport/habitat-matterport-3dresearch/raw/main/example/"
_OBJECTNAV = "https://dl.fbaipublicfiles.com/habitat/data/datasets/objectnav/"
_IMAGENAV = "https://dl.fbaipublicfiles.com/habitat/data/datasets/imagenav/hm3d/"
_FURNITURE = "https://snapshot.debian.org/file/42471d8a20b3d10fa551b8bac359cf83c8ed7178"  # by its sha1
_DRIVE = "https://drive.usercontent.google.com/download?id={}&export=download&confirm=t"


@dataclass(frozen=True)
class Archive:
    name: str
    url: str | None
    size: int
    sha256: str | None = None
    size_is_exact: bool = True
    needs_token: bool = False
    local_file: Path | None = None  # used in place of the URL, and never changed

    @property
    def origin(self) -> str:
        """The archive's origin, in a form that is safe to log and store.

        A user's URL may contain a secret.
        """
        if self.local_file:
            return str(self.local_file)
        if self.url is None:
            return (
                "a file to be given with --goat"
                if self.name == GOAT
                else "a file or URL to be given with --mp3d"
            )
        if self.url == PUBLISHED[self.name].url:
            return self.url
        if self.name == MP3D_SCENES:
            return "the private MP3D URL"
        scheme, _, rest = self.url.partition("://")
        return f"{scheme}://{rest.partition('?')[0].partition('#')[0].rpartition('@')[2]}"

    @property
    def is_zip(self) -> bool:
        is_local_tar = self.local_file and {".tar", ".tgz"} & set(self.local_file.suffixes)
        return self.name.endswith(".zip") and not is_local_tar

    def standing(self, sha256: str) -> str:
        """Classify an archive with this hash and this origin as official, unofficial or unverified."""
        published = PUBLISHED[self.name]
        if published.sha256:
            return "official" if sha256 == published.sha256 else "unofficial"
        if self.local_file:
            return "unverified"
        return "official" if self.url == published.url else "unofficial"


def hm3d_name(folder: str, part: str) -> str:
    return f"hm3d-{folder}-{part}-v0.2.tar"


def _licensed(folder: str, part: str, rough_size: int) -> Archive:
    name = hm3d_name(folder, part)
    return Archive(name, _MATTERPORT + name, rough_size, size_is_exact=False, needs_token=True)


def _example(part: str, size: int, sha256: str) -> Archive:
    name = hm3d_name("example", part)
    return Archive(name, _EXAMPLE + name, size, sha256)


def _objectnav(path: str, size: int, sha256: str) -> Archive:
    return Archive(path.rpartition("/")[2], _OBJECTNAV + path, size, sha256)


def _on_drive(name: str, file_id: str, rough_size: int, sha256: str) -> Archive:
    return Archive(name, _DRIVE.format(file_id), rough_size, sha256, size_is_exact=False)


def _imagenav(version: str, rough_size: int) -> Archive:
    name = f"instance_imagenav_hm3d_{version}.zip"
    return Archive(name, f"{_IMAGENAV}{version}/{name}", rough_size, size_is_exact=False)


GOAT = "goat_bench.zip"  # our name for it; neither its size nor its hash is published
GOAT_PAGE = "https://drive.google.com/file/d/1N0UbpXK3v7oTphC4LoDqlNeMHbrwkbPe"

_EPISODES = {
    "hm3d_v1": _objectnav(
        "hm3d/v1/objectnav_hm3d_v1.zip",
        138_845_369,
        "24d37da5a3919ca15c81251f9420eec5fef32a48ab26a6eeabda723e8387bee1",
    ),
    "hm3d_v2": _objectnav(
        "hm3d/v2/objectnav_hm3d_v2.zip",
        260_304_032,
        "f551a0d8560804dc385c52f9aedb646c70917da36c1902d848b4fbc1615515d0",
    ),
    "mp3d_v1": _objectnav(
        "m3d/v1/objectnav_mp3d_v1.zip",  # not a typo: the server refuses "mp3d"
        180_952_652,
        "b1c9cd40bd94043705e20539034254a0bf8c49dd405d93dab0cef75ae2fd5bdf",
    ),
    "hm3d_ovon": Archive(
        "hm3d.tar.gz",
        "https://huggingface.co/datasets/nyokoyama/hm3d_ovon/resolve/main/hm3d.tar.gz",
        158_000_000,
        size_is_exact=False,
    ),
    "imagenav_v2": _imagenav("v2", 518_000_000),
    "imagenav_v3": _imagenav("v3", 517_000_000),
    "goat_bench": Archive(GOAT, None, 0, size_is_exact=False),
    "r2r": _on_drive(
        "R2R_VLNCE_v1-3_preprocessed.zip",  # the plain zip lacks nDTW's ground truth
        "1fo8F4NKgZDH-bPSdVU3cONAkt5EW-tyr",
        262_000_000,
        "3171f5bed90c81d7eb4db9554955b6229ec1fe96d808c9340582ba33eafdb4de",
    ),
    "rxr": _on_drive(
        "RxR_VLNCE_v0.zip",
        "145xzLjxBaNTbVgBfQ8e9EsBAV8W-SM0t",
        364_000_000,
        "c6f26f084ebafd71d759472e38cea9aaa417687eb8fa8f3c7bcb65e4e670ceb0",
    ),
}
EPISODES_OF = {corpus: archive.name for corpus, archive in _EPISODES.items()}
MP3D_SCENES = "mp3d_habitat.zip"

PUBLISHED = {
    archive.name: archive
    for archive in (
        *_EPISODES.values(),
        _licensed("val", "habitat", 3_300_000_000),
        _licensed("val", "semantic-annots", 2_000_000_000),
        _licensed("val", "semantic-configs", 40_000),
        _licensed("minival", "habitat", 390_000_000),
        _licensed("minival", "semantic-annots", 241_000_000),
        _licensed("minival", "semantic-configs", 30_000),
        _example("habitat", 161_792_000, "bbafcfb13e84f404e95fb99022f0d6702571be795f3f711ad396d0bae5b33ef7"),
        _example(
            "semantic-annots", 62_955_520, "3d7a1bfeeba7da3757dfa46383af77fe497813de80d931d072cbba18a979a48c"
        ),
        _example(
            "semantic-configs", 30_720, "7fb824cf53d39511165cebff9954573939da90e5a3119b78b546827f6f1f5b84"
        ),
        Archive(FURNITURE_FILE, _FURNITURE, 119_782_356, FURNITURE_SHA256),
        Archive(
            MP3D_SCENES,
            None,
            16_085_306_031,
            "470948ee78ff4d6dc4c4870395d1e790a0f15c72065d1f62cdd229b2bcbe0d36",
        ),
    )
}
