"""Reads a live simulator or `Env` into the plain values that ../journal/events.py defines.

Where possible it asks the simulator instead of the config, because the simulator is the same in every
version.
"""

import os
import platform
import re
import sys
import traceback
from types import ModuleType
from typing import Any, Dict, List, Optional, Set

Facts = Dict[str, Any]

BENCHMARK_SENSORS = ("objectgoal", "instruction", "gps", "compass")


def process() -> Facts:
    return {
        "python": platform.python_version(),
        "import_path": [os.path.abspath(entry) for entry in sys.path],
        "habitat_sim": _simulator_version(),
        "launch": os.environ.get("OBJNAV_SHARE", ""),
    }


def env_process(env: Any) -> Facts:
    dataset = _setting(env._config, "dataset")
    path = _setting(dataset, "data_path", "").format(split=_setting(dataset, "split"), role="guide")
    return {
        **process(),
        "habitat_lab": sys.modules["habitat"].__version__,
        "index_file": os.path.abspath(path),
        "scenes_folder": os.path.abspath(_setting(dataset, "scenes_dir", "")),
        "languages": list(_setting(dataset, "languages", ())),
    }


def is_in_vector_worker() -> bool:
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
    return "_worker_env" in callers


def new_modules(seen: Set[str]) -> Dict[str, str]:
    """The files of the user's own modules, by name, except those that were `seen` before."""
    hook_folder = os.path.dirname(os.path.dirname(__file__))
    installed = (os.path.dirname(os.__file__) + os.sep, hook_folder + os.sep)
    found = {}
    for name, module in sys.modules.copy().items():
        if name in seen or not issubclass(type(module), ModuleType):
            continue
        seen.add(name)
        # Past the module's own hooks, which could make a lazy package load.
        file = object.__getattribute__(module, "__dict__").get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not file.startswith(installed):
            is_script = name in ("__main__", "__mp_main__")
            if not re.search(r"/(site|dist)-packages/", file):
                found[os.path.basename(file) if is_script else name] = os.path.abspath(file)
    return found


def scene_name(scene_id: str) -> str:
    return os.path.basename(scene_id).partition(".")[0]


def scene_path(scene_id: str) -> str:
    """Return a scene's absolute path. A scene that its dataset config knows by name keeps that name."""
    return os.path.abspath(scene_id) if os.path.isfile(scene_id) else scene_id


def episode(current: Any) -> Facts:
    return {
        "scene_file": os.path.abspath(current.scene_id),
        "episode_id": str(current.episode_id),
        "start_position": _floats(current.start_position),
        "goal": getattr(current, "object_category", None)
        or getattr(getattr(current, "instruction", None), "instruction_text", None),
    }


def goal_in(entry: Facts) -> Optional[str]:
    """Read the goal of an entry in an episode file, as `episode` reads it from habitat's object."""
    return entry.get("object_category") or (entry.get("instruction") or {}).get("instruction_text")


def pose(agent: Any) -> List[float]:
    """Read the agent's pose. This runs at every step, so it uses the cheapest calls."""
    node = agent.scene_node
    position, rotation = node.absolute_translation, node.rotation
    axis = rotation.vector
    return [position.x, position.y, position.z, axis.x, axis.y, axis.z, rotation.scalar]


def move(agent: Any, action_id: Any) -> Facts:
    spec = agent.agent_config.action_space[action_id]
    return {"name": spec.name, "amount": _amount(spec)}


def conditions(sim: Any, agent: Any) -> Facts:
    config = agent.agent_config
    return {
        "moves": [[spec.name, _amount(spec)] for spec in config.action_space.values()],
        "cameras": [_camera(spec, _plain_lens(spec)) for spec in config.sensor_specifications],
        "sliding": bool(sim.config.sim_cfg.allow_sliding),
        "cell_height": getattr(getattr(sim.pathfinder, "nav_mesh_settings", None), "cell_height", None),
    }


def env_conditions(env: Any) -> Facts:
    sim, task = env.sim, env.task
    specs, measures = sim.agents[0].agent_config.sensor_specifications, task.measurements.measures
    success = getattr(measures.get("success"), "_config", None)
    return {
        **conditions(sim, sim.agents[0]),
        "actions": {name: class_name(action) for name, action in task.actions.items()},
        # From 0.3, the task tilts the cameras by itself.
        "tilt": next(
            (each._tilt_angle for each in task.actions.values() if hasattr(each, "_tilt_angle")), None
        ),
        "cameras": [_camera(spec, _lab_lens(sim.sensor_suite.sensors.get(spec.uuid))) for spec in specs],
        "sensors": list(task.sensor_suite.sensors),
        "gps_dimensions": getattr(task.sensor_suite.sensors.get("gps"), "_dimensionality", 2),
        "measures": list(measures),
        "max_steps": int(env._max_episode_steps),
        "success_radius": _setting(success, "success_distance"),
    }


def metrics(env: Any) -> Dict[str, float]:
    found = list(env.task.measurements.get_metrics().items())
    # GOAT-Bench's measures are dicts of numbers.
    found += [item for _, value in found if isinstance(value, dict) for item in value.items()]
    numbers = {name: float(v) for name, v in found if hasattr(v, "__float__") and not getattr(v, "ndim", 0)}
    return {str(name): number for name, number in numbers.items() if abs(number) < 1e30}


def action_name(env: Any, action: Any) -> str:
    chosen = action["action"] if isinstance(action, dict) else action
    return str(env.task.get_action_name(chosen) if hasattr(chosen, "__index__") else chosen)


def _amount(action_spec: Any) -> Optional[float]:
    found = getattr(action_spec.actuation, "amount", None)
    return None if found is None else float(found)


def class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"


def _simulator_version() -> str:
    habitat_sim = sys.modules["habitat_sim"]
    # The release 0.3.4 calls itself 0.3.3. It is the first with this method.
    if habitat_sim.__version__ == "0.3.3" and hasattr(habitat_sim.Simulator, "render_sensors"):
        return "0.3.4"
    return str(habitat_sim.__version__)


def _plain_lens(spec: Any) -> Facts:
    """Read a camera as habitat-sim has it. Only habitat-lab clips the depth."""
    parameters = getattr(spec, "parameters", {})  # where 0.1.7 has them
    hfov, far = (parameters[name] if parameters else getattr(spec, name, None) for name in ("hfov", "far"))
    return {
        "hfov": None if hfov is None else round(float(hfov), 3),
        "min_depth": 0.0,
        "max_depth": None if far is None else float(far),
    }


def _lab_lens(sensor: Any) -> Facts:
    config = getattr(sensor, "config", None)
    return {name: _setting(config, name) for name in ("hfov", "min_depth", "max_depth")}


def _camera(spec: Any, lens: Facts) -> Facts:
    height, width = map(int, spec.resolution)
    return {
        "name": spec.uuid,
        "kind": spec.sensor_type.name,
        "lens": spec.sensor_subtype.name,
        "noise": str(spec.noise_model),
        "width": width,
        "height": height,
        "position": _floats(spec.position),
        "orientation": _floats(spec.orientation),
        **lens,
    }


def _setting(config: Any, name: str, default: Any = None) -> Any:
    """Read a config key in either case. habitat-lab's keys were upper case before 0.2.3."""
    return getattr(config, name, getattr(config, name.upper(), default))


def _floats(vector: Any) -> List[float]:
    return [float(vector[axis]) for axis in range(3)]
