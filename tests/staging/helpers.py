"""The sample houses, packed and served as the publishers pack and serve the real corpora.

with ArchiveServer(served_files()) as server:
    write_sources(file, server.url)  # then objnav-stage CORPUS --sources FILE, with TOKEN set

Each house has 10 ObjectNav and 5 VLN-CE episodes. Full splits have three houses, and `val_mini` has fewer.
"""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import tarfile
import zipfile
from functools import lru_cache
from urllib.parse import urlsplit

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.benchmarks.episodes.files import load_json
from staging.archives import PUBLISHED
from tests.staging.server import LICENSED_PATH, TOKEN, ArchiveServer

__all__ = ["TOKEN", "ArchiveServer", "archives", "served_files", "write_archives", "write_sources"]

HM3D_SCENES = {"flat": "00800-TEEsavR23oF", "storeys": "00802-wcojb4TFT35", "scan": "00813-svBbv1Pavdk"}
MP3D_SCANS = {"flat": "x8F5xyUWy9e", "storeys": "2azQ1b91cZZ", "scan": "8194nk5LbLH"}
HOUSES = ("flat", "storeys", "scan")
CONFIG = "hm3d_annotated_basis.scene_dataset_config.json"
_HOUSES_OF = {
    "hm3d_v1": {"val": HOUSES, "val_mini": HOUSES[:2]},
    "hm3d_v2": {"val": HOUSES, "val_mini": HOUSES[:2]},
    "mp3d_v1": {"val": HOUSES, "val_mini": HOUSES[:1]},
    "hm3d_ovon": dict.fromkeys(("val_seen", "val_seen_synonyms", "val_unseen"), HOUSES),
    "imagenav_v2": {"val": HOUSES},
    "imagenav_v3": {"val": HOUSES},
    "goat_bench": {"val_unseen": HOUSES},
    "r2r": {"val_unseen": HOUSES, "val_seen": HOUSES},
    "rxr": {"val_unseen": HOUSES, "val_seen": HOUSES},
}
_EPISODES_IN_A_HOUSE = {
    "r2r": 5,
    "rxr": 5,
    "hm3d_ovon": 4,
    "imagenav_v2": 4,
    "imagenav_v3": 4,
    "goat_bench": 3,
}


def tar_of(files):
    """With the mode and the foreign owner that Matterport's tars store."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode, info.uid, info.gid = len(data), 0o600, 4321, 4321
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = zipfile.ZIP_DEFLATED
            with zipped.open(info, "w", force_zip64=True) as member:
                member.write(data)
    return buffer.getvalue()


def scene_files(house, stem):
    """With the navmesh that the embedded backend needs, which the publishers do not ship."""
    folder = SAMPLE_ROOT / "scene_datasets/reference" / house
    suffixes = (".glb", ".navmesh", ".objectnav.navmesh")
    return {stem + suffix: (folder / f"{house}{suffix}").read_bytes() for suffix in suffixes}


def _packed(document):
    return gzip.compress(json.dumps(document).encode(), compresslevel=1, mtime=0)


def _hm3d_stem(folder):
    return f"{folder}/{folder.partition('-')[2]}"


def _mp3d_stem(house):
    return f"mp3d/{MP3D_SCANS[house]}/{MP3D_SCANS[house]}"


def _hm3d_tars(split, scenes):
    habitat, annots = {}, {}
    for house, folder in scenes.items():
        stem = _hm3d_stem(folder)
        habitat.update(scene_files(house, f"{stem}.basis"))
        annots.update({f"{stem}.semantic.glb": b"glTF", f"{stem}.semantic.txt": b"HM3D Semantic Annotations"})
    config = json.dumps({"stages": {"default_attributes": {"up": [0, 0, 1], "front": [0, 1, 0]}}}).encode()
    configs = {CONFIG: config, f"hm3d_annotated_{split}_basis.scene_dataset_config.json": config}
    parts = {"habitat": habitat, "semantic-annots": annots, "semantic-configs": configs}
    return {f"hm3d-{split}-{part}-v0.2.tar": tar_of(files) for part, files in parts.items()}


def _mp3d_zip():
    files = {}
    for house in HOUSES:
        stem = _mp3d_stem(house)
        files.update({**scene_files(house, stem), f"{stem}.house": b"ASCII", f"{stem}_semantic.ply": b"ply"})
    return zip_of(files)


def _objectnav_zip(corpus, top):
    files = {f"{top}train/train.json.gz": _packed({"episodes": []})}
    for split, houses in _HOUSES_OF[corpus].items():
        for house in houses:
            document = load_json(SAMPLE_ROOT / f"datasets/objectnav/reference/v1/val/content/{house}.json.gz")
            scene_id, config = f"{_mp3d_stem(house)}.glb", "default"
            if corpus != "mp3d_v1":
                root = "hm3d" if corpus == "hm3d_v1" else "hm3d_v0.2"
                folder = "minival" if (corpus, split) == ("hm3d_v2", "val_mini") else "val"
                scene_id = f"{root}/{folder}/{_hm3d_stem(HM3D_SCENES[house])}.basis.glb"
                config = f"./data/scene_datasets/{root}/{CONFIG}"
            name = scene_id.rpartition("/")[2]
            for episode in document["episodes"]:
                episode.update(scene_id=scene_id, scene_dataset_config=config)
            goals = document.pop("goals_by_category")
            files[f"{top}{split}/{split}.json.gz"] = _packed({**document, "episodes": []})
            document["goals_by_category"] = {key.replace(f"{house}.glb", name): goals[key] for key in goals}
            files[f"{top}{split}/content/{name.partition('.')[0]}.json.gz"] = _packed(document)
    return zip_of(files)


def _ovon_tar():
    """Gzipped, with a Mac's hidden twins, and with two index files that are not named after their splits."""
    files = {}
    indexes = {
        "val_seen": "val_seen",
        "val_seen_synonyms": "val_unseen_easy",
        "val_unseen": "val_unseen_hard",
    }
    for split, index in indexes.items():
        files[f"hm3d/{split}/{index}.json.gz"] = _packed({"episodes": []})
        for house, folder in HM3D_SCENES.items():
            scan = folder.partition("-")[2]
            text = json.dumps(load_json(SAMPLE_ROOT / f"datasets/ovon/reference/val/content/{house}.json.gz"))
            text = text.replace(f"reference/{house}", f"hm3d/val//{folder}").replace(
                f"{house}.glb", f"{scan}.basis.glb"
            )
            files[f"hm3d/{split}/content/{scan}.json.gz"] = _packed(json.loads(text))
            files[f"hm3d/{split}/content/._{scan}.json.gz"] = b"\0\5\x16\7"
    return gzip.compress(tar_of(files), mtime=0)


def instance_files(sample, folder):
    """A split of instance ImageNav or GOAT-Bench, in a folder of an archive."""
    files = {f"{folder}/{folder.rpartition('/')[2]}.json.gz": _packed({"episodes": []})}
    for house, scan_folder in HM3D_SCENES.items():
        scan = scan_folder.partition("-")[2]
        text = json.dumps(load_json(SAMPLE_ROOT / f"datasets/{sample}/reference/val/content/{house}.json.gz"))
        text = text.replace(f"reference/{house}", f"hm3d/val//{scan_folder}").replace(
            f'"{house}_', f'"{scan}_'
        )
        files[f"{folder}/content/{scan}.json.gz"] = _packed(
            json.loads(text.replace(f"{house}.glb", f"{scan}.basis.glb"))
        )
    return files


def _vln_zip(corpus, top):
    folder = SAMPLE_ROOT / "datasets/vlnce/reference/val"
    document, role = load_json(folder / "val.json.gz"), "_guide" if corpus == "rxr" else ""
    for episode in document["episodes"]:
        episode["scene_id"] = f"{_mp3d_stem(episode['scene_id'].split('/')[1])}.glb"
        if corpus == "rxr":
            episode["instruction"]["language"] = "en-US"
    files = {}
    for split in ("train", *_HOUSES_OF[corpus]):
        files[f"{top}/{split}/{split}{role}.json.gz"] = _packed(document)
        files[f"{top}/{split}/{split}{role}_gt.json.gz"] = (folder / "val_gt.json.gz").read_bytes()
    return zip_of(files)


@lru_cache(maxsize=None)
def archives():
    """The bytes of every archive, by the publisher's file name."""
    return {
        **_hm3d_tars("val", HM3D_SCENES),
        **_hm3d_tars("minival", {house: HM3D_SCENES[house] for house in HOUSES[:2]}),
        **_hm3d_tars("example", {"flat": "00861-GLAQ4DNUx5U"}),
        "sweethome3d-furniture_1.8-1_all.deb": b"!<arch>\n",  # the tests that build houses bring their own
        "mp3d_habitat.zip": _mp3d_zip(),
        "objectnav_hm3d_v1.zip": _objectnav_zip("hm3d_v1", "objectnav_hm3d_v1/"),
        "objectnav_hm3d_v2.zip": _objectnav_zip("hm3d_v2", "objectnav_hm3d_v2/"),
        "objectnav_mp3d_v1.zip": _objectnav_zip("mp3d_v1", ""),
        "R2R_VLNCE_v1-3_preprocessed.zip": _vln_zip("r2r", "R2R_VLNCE_v1-3_preprocessed"),
        "hm3d.tar.gz": _ovon_tar(),
        "instance_imagenav_hm3d_v2.zip": zip_of(instance_files("instance_imagenav", "top/val")),
        "instance_imagenav_hm3d_v3.zip": zip_of(instance_files("instance_imagenav", "val")),
        "goat_bench.zip": zip_of(instance_files("goat_bench", "data/datasets/goat_bench/hm3d/v1/val_unseen")),
        "RxR_VLNCE_v0.zip": _vln_zip("rxr", "RxR_VLNCE_v0"),
    }


def served_path(name):
    """Where the server has an archive."""
    if name.startswith(("hm3d-val", "hm3d-minival")):
        return LICENSED_PATH + name
    if name.startswith("objectnav_"):
        corpus, version = name[: -len(".zip")].split("_")[1:]
        return f"/habitat/data/datasets/objectnav/{corpus.replace('mp3d', 'm3d')}/{version}/{name}"
    return f"/files/{name}"


def served_files():
    return {served_path(name): data for name, data in archives().items()}


def write_archives(folder):
    """A folder for --archives."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in archives().items():
        (folder / name).write_bytes(data)
    return folder


def write_sources(file, url):
    """A --sources file that points every archive at the server at `url`, with its hash and the counts."""
    entries = {}
    for name, published in PUBLISHED.items():
        data = archives()[name]
        # Where it can be, the product's own path is kept, so that a wrong one is refused.
        keeps_path = name.startswith("objectnav_") or published.needs_token
        entries[name] = {"url": url + (urlsplit(published.url).path if keeps_path else served_path(name))}
        entries[name].update(bytes=len(data), send_token=published.needs_token)
        if published.sha256:
            entries[name]["sha256"] = hashlib.sha256(data).hexdigest()
    counts = {
        corpus: {
            split: {
                "episodes": len(houses) * _EPISODES_IN_A_HOUSE.get(corpus, 10),
                "scenes": len(houses),
            }
            for split, houses in splits.items()
        }
        for corpus, splits in _HOUSES_OF.items()
    }
    file.write_text(json.dumps({"format_version": 1, "archives": entries, "counts": counts}, indent=1))
    return file
