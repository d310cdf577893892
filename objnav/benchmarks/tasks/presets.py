"""The settings that published methods were scored under, as read from their repositories.

Stored runs name these, so a preset never changes: a correction takes a new name.
"""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

from objnav.core.errors import InputError, unknown_name


class Preset(NamedTuple):
    title: str
    settings: Mapping[str, Mapping[str, Any]]  # by task: those that are not the benchmark's
    repository: str  # on GitHub
    commit: str
    files: tuple[str, ...]
    not_reproduced: str


def _cameras(width: int, height: int, hfov: int) -> dict[str, int]:
    sides = {"width": width, "height": height}
    return {**{f"{kind}_{side}": sides[side] for kind in ("rgb", "depth") for side in sides}, "hfov": hfov}


_R2R_BODY = {"body_height": 1.5, "body_radius": 0.1, "camera_height": 1.25, "sliding": True}
_R2R_DEPTH = {"min_depth": 0, "max_depth": 10}
_VIDEO = {**_cameras(640, 480, 79), "simulator": "0.2.4"}
_NAVID = {"turn_angle": 30, "tilt_angle": 0, "rgb_width": 640, "rgb_height": 480, "hfov": 90}
# These two ask habitat-sim 0.3.1 for no navmesh, so whatever their body, they walk on the shipped one.
_FREE_MOVING = {"body_height": 1.5, "body_radius": 0.1, "sliding": True, "min_depth": 0, "max_depth": 1000}
_OWN_MOVES = {"free_moves": True, "stop_required": False, "max_steps": 40}
_VLMNAV = {
    **_FREE_MOVING,
    **_cameras(1920, 1080, 131),
    **{"camera_height": 1.5, "camera_pitch": -25.783, "success_radius": 0.3},
}
_WMNAV = {**_FREE_MOVING, "camera_pitch": -14.324, "success_radius": 1}
_VLMNAV_SOURCE = (
    "Jirl-upenn/VLMnav",
    "0e13f76e7fa9f90ee734fef9d6e63f0ecafd1da8",
    ("config/ObjectNav.yaml", "src/simWrapper.py", "parallel.sh"),
)
_WMNAV_SOURCE = (
    "B0B8K1ng/WMNavigation",
    "57b74cee7a00b669733e8ca917f34a8aadfd6fd0",
    ("config/WMNav.yaml", "src/simWrapper.py", "parallel.sh"),
)
_OWN_LOOP = (
    "The method moves up to 1.7 m in a step, and makes at most 39 moves because it does not execute its "
    "40th action. It uses habitat-sim 0.3.1. It builds no navmesh, so the preset uses the navmesh that ships "
    "with the scene."
)
_CHALLENGE_2023 = {**_cameras(480, 640, 42), "navmesh_climb": 0.1, "navmesh_cell_height": 0.05}
_CHALLENGE_SOURCE = ("facebookresearch/habitat-lab", "7a96559b09abfa060e063b4afa248aa7229c8a2d")
_SHIPPED_NAVMESH = {"navmesh_climb": 0.2, "navmesh_cell_height": 0.2}
_SG_NAV = ("bagh2178/SG-Nav", "d56863c96dea311aaa67fb0d39a1a8ccc3f0487f")
_DOUBLE_TURN = "The method has a seventh action, which turns 60 degrees to the right in one step."

PRESETS = {
    "vlfm": Preset(
        "VLFM",
        {"objectnav": {}},
        "bdaiinstitute/vlfm",
        "584ed56008754fde7997d904983607def8328322",
        ("config/experiments/vlfm_objectnav_hm3d.yaml",),
        "The method adds a frontier sensor and a heading sensor.",
    ),
    "sg-nav": Preset(
        "SG-Nav on HM3D",
        {"objectnav": {"max_depth": 10}},
        *_SG_NAV,
        ("configs/challenge_objectnav2022.local.rgbd.yaml", "SG_Nav.py"),
        _DOUBLE_TURN,
    ),
    "sg-nav-mp3d": Preset(
        "SG-Nav on MP3D",
        {"objectnav": {"success_radius": 0.2}},
        *_SG_NAV,
        ("configs/challenge_objectnav2021.local.rgbd.yaml", "SG_Nav.py"),
        _DOUBLE_TURN,
    ),
    "apexnav": Preset(
        "ApexNav",
        {"objectnav": {"success_radius": 0.2, "min_depth": 0}},
        "Robotics-STAR-Lab/ApexNav",
        "49cb64b8815bb86d4727e61f56677aeb5dada6d7",
        ("config/habitat_eval_hm3dv1.yaml", "habitat_evaluation.py"),
        "The method uses habitat 0.3.1 and a GPS with height. Its script forces STOP at the last step.",
    ),
    "instructnav": Preset(
        "InstructNav",
        {"objectnav": {"success_radius": 0.25}},
        "LYX0501/InstructNav",
        "e58a5aac51cdb1c1ea4794ded0138e78f24de70f",
        ("config_utils.py", "objnav_benchmark.py"),
        "The method samples 500 episodes of HM3D v2, and gives up after 495 steps. It follows paths on the "
        "navmesh, as a Waypoint does here. Its version of habitat is not pinned.",
    ),
    "vlmnav": Preset(
        "VLMnav's body and cameras",
        {"objectnav": _VLMNAV},
        *_VLMNAV_SOURCE,
        "This preset keeps the benchmark's actions. `vlmnav-moves` has the method's own.",
    ),
    "vlmnav-moves": Preset(
        "VLMnav, with its free moves", {"objectnav": {**_VLMNAV, **_OWN_MOVES}}, *_VLMNAV_SOURCE, _OWN_LOOP
    ),
    "wmnav": Preset(
        "WMNav's body and cameras",
        {"objectnav": _WMNAV},
        *_WMNAV_SOURCE,
        "This preset keeps the benchmark's actions. `wmnav-moves` has the method's own.",
    ),
    "wmnav-moves": Preset(
        "WMNav, with its free moves",
        {"objectnav": {**_WMNAV, **_OWN_MOVES}},
        *_WMNAV_SOURCE,
        f"{_OWN_LOOP} It takes a panorama at every step, which objnav records as an aid.",
    ),
    "challenge-2023": Preset(
        "HM3D v2's own body and navmesh",
        {
            "objectnav": {
                **{"body_height": 1.41, "body_radius": 0.17, "camera_height": 1.31},
                **_CHALLENGE_2023,
            }
        },
        *_CHALLENGE_SOURCE,
        ("habitat-lab/habitat/config/benchmark/nav/objectnav/objectnav_v2_hm3d_stretch.yaml",),
        "The challenge uses velocity control, with limits of 1000 commands and 500 seconds. The preset "
        "uses the discrete actions of v1.",
    ),
    "imagenav-2023": Preset(
        "Instance ImageNav v3's own cameras and navmesh",
        {"imagenav": {**_CHALLENGE_2023, "depth_hfov": 0}},
        *_CHALLENGE_SOURCE,
        ("habitat-lab/habitat/config/benchmark/nav/instance_imagenav/instance_imagenav_hm3d_v3.yaml",),
        "The challenge uses velocity control. The preset uses the discrete actions of v2.",
    ),
    "unigoal": Preset(
        "UniGoal",
        {
            "imagenav": {
                **{"body_height": 0.88, "body_radius": 0.1, "camera_height": 0.88, "sliding": True},
                **{**_cameras(480, 640, 79), "depth_hfov": 0, "min_depth": 0, "max_depth": 30},
                **{"turn_angle": 15, "success_radius": 1},
            }
        },
        "bagh2178/UniGoal",
        "4134fd182ae12c617bc8df89084d3f568d670c1e",
        ("configs/config_habitat.yaml", "configs/tasks/instance_imagenav.yaml", "src/envs/__init__.py"),
        "The method plays v3. Its config gives turn_angle twice, as 30 and then 15, and the preset takes the "
        "last. Its radius is set inside its own copy of habitat-lab.",
    ),
    "mtu3d": Preset(
        "MTU3D",
        {"goat": {"max_goal_steps": 500}},
        "MTU3D/MTU3D",
        "c10335ce8effd881e481a5f669add7d040aec947",
        ("hm3d-online/goat-nav.py", "configs/habitat/goat_sim_config.yaml"),
        "The method plays a sample of the episodes, and follows paths on the navmesh. It checks its budget "
        "only between those paths. It scores an unreachable goal as a success with SPL 1, and it ignores "
        "child categories.",
    ),
    "vlmnav-goat": Preset(
        "VLMnav on GOAT-Bench",
        {
            "goat": {
                **_VLMNAV,
                **_SHIPPED_NAVMESH,
                "success_radius": 0.25,
                "free_moves": True,
                "max_goal_steps": 30,
            }
        },
        *_VLMNAV_SOURCE[:2],
        ("config/GOAT.yaml", "src/env.py"),
        "The method renders goal photographs with a field of view of 100 degrees, and writes the category on "
        "them. It ignores child categories, and uses habitat-sim 0.3.1 with the navmesh that ships with the "
        "scene.",
    ),
    "3d-mem": Preset(
        "3D-Mem's cameras and radius",
        {
            "goat": {
                **{**_FREE_MOVING, **_SHIPPED_NAVMESH, **_cameras(1280, 1280, 120)},
                **{"camera_height": 1.5, "camera_pitch": -30, "success_radius": 1, "free_moves": True},
            }
        },
        "UMass-Embodied-AGI/3D-Mem",
        "f5a88d2ab094d5e1224f70f8ceb0b92c2f4ed9de",
        ("cfg/eval_goatbench.yaml", "run_goatbench_evaluation.py", "src/logger_goatbench.py"),
        "The method plays only each scene's first episode. It jumps about 1 m in a step, and its step "
        "budget depends on the scene's size. It renders each goal photograph from the object's first "
        "viewpoint, with its own camera.",
    ),
    "streamvln": Preset(
        "StreamVLN",
        {"r2r": _VIDEO},
        "InternRobotics/StreamVLN",
        "e48f6ff7e9201d93aae003e8f64b04c00cec13bc",
        ("config/vln_r2r.yaml", "streamvln/streamvln_eval.py"),
        "No other difference is known.",
    ),
    "janusvln": Preset(
        "JanusVLN",
        {"r2r": _VIDEO},
        "MIV-XJTU/JanusVLN",
        "266ee05be8ed35fd8119185d6ac2a1d4b40a667a",
        ("config/vln_r2r.yaml", "src/evaluation.py"),
        "The method's script forces STOP after 400 steps, and that STOP can succeed.",
    ),
    "internnav": Preset(
        "InternNav",
        {
            "r2r": {**_VIDEO, "tilt_angle": 15},
            "rxr": {**_VIDEO, **_R2R_BODY, **_R2R_DEPTH, "turn_angle": 15, "tilt_angle": 15},
        },
        "InternRobotics/InternNav",
        "7a5c62400ac45b313d9b709c740b64191556a242",
        ("scripts/eval/configs/vln_r2r.yaml", "scripts/eval/configs/vln_rxr.yaml"),
        "The method does not count looking up or down as a step. It pins no version of habitat, but its "
        "config fits 0.2.4.",
    ),
    "navid": Preset(
        "NaVid",
        {"r2r": _NAVID, "rxr": {**_NAVID, **_R2R_BODY}},
        "jzhzhang/NaVid-VLN-CE",
        "cf066ccd255d36d4154e9ce82d318bd17ff850f3",
        tuple(f"VLN_CE/habitat_extensions/config/vlnce_task_navid_{task}.yaml" for task in ("r2r", "rxr")),
        "The method has no depth camera. Its script forces STOP after 400 steps in R2R, or when the true "
        "distance to the goal has not changed for 25 steps.",
    ),
}


def preset_settings(name: object, task_name: str) -> Mapping[str, Any]:
    if not isinstance(name, str) or name not in PRESETS:
        raise unknown_name("preset", name, PRESETS)
    settings = PRESETS[name].settings
    if task_name not in settings:
        raise InputError(
            f"The preset {name} is for {' and '.join(settings)}, not {task_name}. "
            "Choose its episodes with --dataset. `objnav tasks` lists the presets."
        )
    return settings[task_name]
