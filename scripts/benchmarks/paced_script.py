"""An ordinary habitat script whose model takes a fixed time for each step. It knows nothing of objnav.

    python paced_script.py INDEX_FILE DATA_ROOT DEVICE STEPS SECONDS

It plays the 20 episodes of two sample houses, and adds each one's key to the file `played` as it begins.
"""

from __future__ import annotations

import random
import sys
import time
from pathlib import Path

EPISODES = 20


def main(index_file: str, data_root: str, device: str, steps: str, seconds: str) -> None:
    import habitat

    overrides = [
        f"habitat.dataset.data_path='{index_file}'",
        f"habitat.dataset.scenes_dir='{data_root}/scene_datasets'",
        "habitat.dataset.content_scenes=[flat,storeys]",
        f"habitat.simulator.habitat_sim_v0.gpu_device_id={device}",
        f"habitat.environment.max_episode_steps={steps}",
    ]
    with habitat.Env(habitat.get_config("benchmark/nav/objectnav/objectnav_hm3d.yaml", overrides)) as env:
        for _ in range(EPISODES):
            env.reset()
            key = f"{Path(env.current_episode.scene_id).stem}/{env.current_episode.episode_id}"
            with Path("played").open("a") as played:
                print(key, file=played)
            chance = random.Random(key)
            while not env.episode_over:
                time.sleep(float(seconds))
                env.step(chance.choice(["move_forward", "move_forward", "turn_left", "turn_right"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
