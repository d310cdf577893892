"""Works out how habitat orients a scene, from the config files that it reads with the scene."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from objnav.benchmarks.tasks.settings import HABITAT_017, HabitatRelease
from objnav.core.errors import DataError, UnsupportedSceneError, needs_habitat
from objnav.core.storage import file_sha256, read_json_within
from objnav.sim.scenes.scene import Scene
from objnav.sim.scenes.transforms import standing_rotation

Z_UP = standing_rotation((0, 0, 1), (0, 1, 0))  # the rotation of a .glb that has no settings

_MAX_CONFIG_BYTES, _MAX_CONFIG_VALUES = 16 << 20, 500_000
_TOLERANCE = 1e-5
# Each is an `up` and a `front` that habitat reaches by half a turn about an axis of its own choosing.
_AMBIGUOUS_AXES = ((0, 1, 0, 0, 0, 1), (0, -1, 0, 0, 0, 1), (0, 0, 1, 0, -1, 0), (0, 0, -1, 0, 1, 0))


def check_configs(scene: Scene) -> None:
    """Raise `DataError` for configs that would crash habitat."""
    documents = [_read(config) for config in _configs(scene)]
    own = _beside(scene, "stage_config")
    if own and not any("render_asset" in part for part in (documents[-1], _defaults(documents[0]) or {})):
        raise DataError(f'{own} names no scene. Add "render_asset": "{scene.file.name}" to it.')


def stage_rotation(scene: Scene) -> np.ndarray:
    """The float32 matrix from the file's axes to habitat's. A stage's `origin` and `scale` have no effect."""
    layers = _settings(scene)
    if not layers:
        return Z_UP if _is_z_up_by_name(scene) else np.eye(3, dtype=np.float32)
    axes = {"up": [0, 1, 0], "front": [0, 0, -1]}  # any settings at all switch off the guess that Z is up
    for layer in layers:
        axes.update({name: layer[name] for name in axes if _is_direction(layer.get(name))})
    up, front = (np.divide(axis, np.linalg.norm(axis)) for axis in axes.values())
    if abs(up @ front) > _TOLERANCE:
        return np.eye(3, dtype=np.float32)
    if any(np.allclose([*up, *front], ambiguous) for ambiguous in _AMBIGUOUS_AXES):
        raise needs_habitat(scene.file, "a `front` for which habitat turns it upside down")
    return standing_rotation(*axes.values())


def check_not_black(scene: Scene, habitat: HabitatRelease) -> None:
    """Raises `UnsupportedSceneError` if habitat would light the scene without giving it any lights."""
    if habitat == HABITAT_017 and stage_defaults(scene).get("requires_lighting") is True:
        raise UnsupportedSceneError(
            f"The scene {scene.file} has a config that turns lighting on, so habitat-sim 0.1.7 renders it "
            "black. Remove requires_lighting from the config."
        )


def check_unlit(scene: Scene) -> None:
    """Raises `UnsupportedSceneError` if the scene's configs make habitat light it."""
    settings = stage_defaults(scene)
    is_flat = str(settings.get("shader_type")).lower() == "flat"
    if settings.get("requires_lighting") is True or (
        settings.get("force_flat_shading") is False and not is_flat
    ):
        raise needs_habitat(scene.file, "a config that turns lighting on")


def stage_defaults(scene: Scene) -> dict[str, Any]:
    """Return the dataset config settings that orient and shade the scene as its own configs do."""
    layers = _settings(scene)
    if not layers and _is_z_up_by_name(scene):
        layers = [{"up": [0, 0, 1], "front": [0, 1, 0]}]
    return {name: value for layer in layers for name, value in layer.items() if name != "render_asset"}


def turn_key(scene: Scene) -> str:
    """Return a key that identifies the orientation settings.

    It is empty for the orientation of a bare .glb.
    """
    try:
        if np.array_equal(stage_rotation(scene), Z_UP):
            return ""
    except UnsupportedSceneError:
        pass
    return hashlib.sha256("".join(map(file_sha256, _configs(scene))).encode()).hexdigest()[:8]


def _is_z_up_by_name(scene: Scene) -> bool:
    """Whether habitat assumes Z-up for this scene when it has no settings.

    It assumes Y-up for other formats.
    """
    return scene.file.name.endswith((".glb", "mesh.ply"))


def _configs(scene: Scene) -> list[Path]:
    return [config for config in (scene.dataset_config, _beside(scene, "stage_config")) if config]


def _beside(scene: Scene, kind: str) -> Path | None:
    file = scene.file.with_suffix(f".{kind}.json")
    return file if file.is_file() else None


def _settings(scene: Scene) -> list[dict[str, Any]]:
    """The dataset's defaults for stages, and then the scene's own settings, where each exists."""
    if _beside(scene, "scene_instance"):
        raise needs_habitat(scene.file, "a scene instance file")
    dataset = _read(scene.dataset_config) if scene.dataset_config else {}
    if _stages(dataset).get("configs"):
        raise needs_habitat(scene.file, "`stages.configs` in its dataset config")
    defaults = _defaults(dataset)
    layers = [] if defaults is None else [defaults]
    if own := _beside(scene, "stage_config"):
        layers.append(_read(own))
        if Path(str(layers[-1].get("render_asset", scene.file))).name != scene.file.name:
            raise needs_habitat(scene.file, f"another `render_asset` in {own.name}")
    return layers


def _stages(dataset: dict[str, Any]) -> dict[str, Any]:
    stages = dataset.get("stages")
    return stages if isinstance(stages, dict) else {}


def _defaults(dataset: dict[str, Any]) -> dict[str, Any] | None:
    defaults = _stages(dataset).get("default_attributes")
    return defaults if isinstance(defaults, dict) else None


def _is_direction(value: Any) -> bool:
    is_vector = isinstance(value, list) and len(value) == 3
    return is_vector and all(type(item) is float and abs(item) < 1e30 for item in value) and any(value)


def _read(config: Path) -> dict[str, Any]:
    try:
        with config.open("rb") as file:
            text = read_json_within(file, _MAX_CONFIG_BYTES, _MAX_CONFIG_VALUES).decode(errors="replace")
        if text.startswith("\ufeff"):
            raise ValueError("it begins with a byte order mark")
        document = json.loads(text, parse_int=float, parse_constant=_refuse_constant)
        if not isinstance(document, dict):
            raise ValueError("it is not a JSON object")
    except (OSError, ValueError, RecursionError) as error:
        raise DataError(
            f"The scene config {config} is not one that habitat can read: {error}. Save it as plain JSON."
        ) from error
    return document


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")
