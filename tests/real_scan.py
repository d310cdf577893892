"""A real scanned room with Basis textures, packed as hm3d_v2 val_mini."""

import gzip
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from objnav.benchmarks.episodes import SAMPLE_ROOT
from tests.looker import count_colours
from tests.staging.helpers import CONFIG, tar_of, zip_of
from tests.support import real_scans, write_gz

_FLOOR = -1.4455
_STARTS = [(0.5, -0.2), (-0.3, -0.6), (-0.85, 0.3), (-0.9, 1.2)]
_VIEWPOINTS = {"chair": [(-0.9, 1.25), (-0.8, 0.9)], "sofa": [(0.55, -0.15), (0.3, -0.4)]}


def archives():
    """By the publisher's names. As in HM3D, the navmesh that ships with the scene is for another body."""
    scans = real_scans()
    scene = {
        "00800-room/room.basis.glb": Path(scans, "room.basis.glb").read_bytes(),
        "00800-room/room.basis.navmesh": (
            SAMPLE_ROOT / "scene_datasets/reference/flat/flat.navmesh"
        ).read_bytes(),
    }
    config = {CONFIG: Path(scans, "hm3d_like.scene_dataset_config.json").read_bytes()}
    documents = {"val_mini.json.gz": {"episodes": []}, "content/room.json.gz": _episodes()}
    packed = {
        f"objectnav_hm3d_v2/val_mini/{name}": gzip.compress(json.dumps(d).encode())
        for name, d in documents.items()
    }
    return {
        "hm3d-minival-habitat-v0.2.tar": tar_of(scene),
        "hm3d-minival-semantic-configs-v0.2.tar": tar_of(config),
        "objectnav_hm3d_v2.zip": zip_of(packed),
    }


def lay_out(root):
    """The scene, its config and its episodes in a data root, with no navmesh. Gives the index file."""
    scenes = root / "scene_datasets/hm3d_v0.2"
    (scenes / "minival/00800-room").mkdir(parents=True)
    shutil.copyfile(real_scans() / "room.basis.glb", scenes / "minival/00800-room/room.basis.glb")
    shutil.copyfile(real_scans() / "hm3d_like.scene_dataset_config.json", scenes / CONFIG)
    return write_gz(root / "datasets/room/val.json.gz", _episodes())


def sources(files, prefix):
    """The content of a --sources file, in which a file's URL is `prefix` and its name."""
    entries = {
        name: {"url": prefix + name, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in files.items()
    }
    counts = {"hm3d_v2": {"val_mini": {"episodes": len(_STARTS), "scenes": 1}}}
    return json.dumps({"format_version": 1, "archives": entries, "counts": counts})


def _episodes():
    goals = {
        f"room.basis.glb_{category}": [
            {
                "object_category": category,
                "view_points": [{"agent_state": {"position": [x, _FLOOR, z]}} for x, z in spots],
            }
        ]
        for category, spots in _VIEWPOINTS.items()
    }
    episodes = [
        {
            "scene_id": "hm3d_v0.2/minival/00800-room/room.basis.glb",
            "scene_dataset_config": f"./data/scene_datasets/hm3d_v0.2/{CONFIG}",
            "start_position": [x, _FLOOR, z],
            "start_rotation": [0, 0, 0, 1],
            "object_category": "chair" if z < 0 else "sofa",
        }
        for x, z in _STARTS
    ]
    return {"episodes": episodes, "goals_by_category": goals}


def is_textured(frame):
    """A texture that habitat cannot decode is drawn white."""
    return count_colours(np.array(Image.open(frame))) > 1000
