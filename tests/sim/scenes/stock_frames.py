"""Run by habitat's interpreter: saves stock habitat's view from the origin as SCENE.npy, for each scene."""

import os
import sys

import habitat_sim
import numpy as np

SIZE = 32


class WithoutNavmesh(habitat_sim.Simulator):
    def _config_pathfinder(self, config):
        pass


for scene in sys.argv[1:]:
    config = habitat_sim.SimulatorConfiguration()
    config.scene_id, config.gpu_device_id = scene, int(os.environ.get("OBJNAV_TEST_GPU", -1))
    camera = getattr(habitat_sim, "CameraSensorSpec", habitat_sim.SensorSpec)()
    camera.uuid, camera.resolution, camera.position = "rgb", [SIZE, SIZE], [0.0, 0.0, 0.0]
    agent = habitat_sim.AgentConfiguration(sensor_specifications=[camera])
    simulator = WithoutNavmesh(habitat_sim.Configuration(config, [agent]))
    simulator.agents[0].set_state(habitat_sim.AgentState(np.zeros(3, np.float32), [0, 0, 0, 1]))
    np.save(scene + ".npy", simulator.get_sensor_observations()["rgb"][..., :3])
    simulator.close()
