"""The baseline: stock `habitat.Env` in process, with nothing of objnav's.

    python stock_env.py INDEX_FILE DATA_ROOT DEVICE

Each line of stdin is a JSON list of [scene, episode id, actions, seconds to wait after each]. It plays
them, and answers with a line that holds the seconds spent in `Env.step` and in `Env.reset`.
"""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path


def main(index_file: str, data_root: str, device: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.environ.update(MAGNUM_LOG="quiet", HABITAT_SIM_LOG="quiet")
    import habitat

    overrides = [
        f"habitat.dataset.data_path='{index_file}'",
        f"habitat.dataset.scenes_dir='{data_root}/scene_datasets'",
        f"habitat.simulator.habitat_sim_v0.gpu_device_id={device}",
    ]
    with habitat.Env(habitat.get_config("benchmark/nav/objectnav/objectnav_hm3d.yaml", overrides)) as env:
        episodes = {(Path(e.scene_id).name.partition(".")[0], e.episode_id): e for e in env.episodes}
        for line in sys.stdin:
            stepping = resetting = 0.0
            for scene, episode_id, actions, thinking in json.loads(line):
                env.current_episode = episodes[scene, episode_id]
                before = time.perf_counter()
                env.reset()
                resetting += time.perf_counter() - before
                for action in actions:
                    before = time.perf_counter()
                    env.step(action)
                    stepping += time.perf_counter() - before
                    if thinking:
                        time.sleep(thinking)
            print(json.dumps({"step": stepping, "reset": resetting}), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
