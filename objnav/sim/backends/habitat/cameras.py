"""Habitat's cameras."""

from __future__ import annotations

from typing import Any

import habitat_sim
import magnum
import numpy as np

from objnav.benchmarks.tasks import Task
from objnav.benchmarks.tasks.settings import HABITAT_017
from objnav.core.cameras import Camera, CameraView


def sensor_spec(name: str, kind: habitat_sim.SensorType, camera: Camera, task: Task) -> Any:
    """Build the specification of a camera that the agent carries."""
    if task.habitat == HABITAT_017:
        spec = habitat_sim.SensorSpec()
        spec.parameters["hfov"] = str(camera.hfov)
    else:
        spec = habitat_sim.CameraSensorSpec()
        spec.hfov = camera.hfov
    spec.uuid, spec.sensor_type = name, kind
    spec.resolution = [camera.height, camera.width]
    spec.position = [0.0, task.camera_height, 0.0]
    spec.orientation = [task.tilt_after(0), 0.0, 0.0]
    return spec


def render_with_spare_camera(
    simulator: habitat_sim.Simulator, kind: habitat_sim.SensorType, view: CameraView, task: Task
) -> np.ndarray:
    """Render a view with an extra sensor.

    habitat-sim 0.1.7 cannot remove a sensor, so one of each size is kept until the scene changes.
    """
    camera = view.camera
    name = f"spare {kind} {camera.width}x{camera.height}"
    spec = sensor_spec(name, kind, camera, task)
    if name not in simulator._sensors:
        simulator.add_sensor(spec)
    sensor = simulator._sensors[name]
    if task.habitat == HABITAT_017:
        sensor._sensor_object.set_projection_params(spec)  # its `fov` accepts no type that Python has
    else:
        sensor._sensor_object.fov = magnum.Deg(camera.hfov)

    # The sensor hangs from the agent's body, so its pose is given relative to the body.
    body, node = simulator.agents[0].scene_node, sensor._sensor_object.node
    x, y, z, w = view.rotation
    from_world = body.rotation.inverted()
    node.translation = from_world.transform_vector(magnum.Vector3(*view.position) - body.translation)
    node.rotation = (from_world * magnum.Quaternion(magnum.Vector3(x, y, z), w)).normalized()
    sensor.draw_observation()
    return np.array(sensor.get_observation())
