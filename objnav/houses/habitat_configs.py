"""The files with which stock habitat loads the houses, their semantics and their episodes."""

from __future__ import annotations

import json

_OBJECTNAV_CONFIG = """\
# @package _global_
# HM3D's ObjectNav benchmark for habitat-lab 0.2.4, on objnav's furnished houses.
# Run habitat in the folder that holds data/.

defaults:
  - /benchmark/nav/objectnav: objectnav_hm3d
  - _self_

habitat:
  dataset:
    split: val
    data_path: data/{folder}/{{split}}/{{split}}.json.gz
"""


def scene_dataset_config() -> bytes:
    """Describe every house beside the config, in the way that HM3D describes its scans."""
    attributes = {
        "shader_type": "flat",
        "up": [0, 0, 1],
        "front": [0, 1, 0],
        "semantic_descriptor_filename": "%%CONFIG_NAME_AS_ASSET_FILENAME%%.semantic.txt",
        "semantic_asset": "%%CONFIG_NAME_AS_ASSET_FILENAME%%.semantic.glb",
        "has_semantic_textures": True,
    }
    stages = {"paths": {".glb": ["house-*/house-*[0-9].glb"]}, "default_attributes": attributes}
    return json.dumps({"stages": stages}, indent=2).encode() + b"\n"


def objectnav_config(folder: str) -> bytes:
    """Build habitat-lab's config for the splits in a folder of the data root."""
    return _OBJECTNAV_CONFIG.format(folder=folder).encode()
