"""Agents that would gain from a second attempt. They remember in a folder, which outlives their process."""

import json
import os
import signal
from pathlib import Path

from objnav import Action, Agent, BatchAgent


def is_first(folder, episode):
    marker = Path(folder) / f"{episode.scene}-{episode.episode_id}"
    is_new = not marker.exists()
    marker.touch()
    return is_new


class LostOnce(Agent):
    """Follows the oracle, but raises in its first attempt at each of the `lost` episodes."""

    def __init__(self, memory, lost):
        self.memory, self.lost = memory, lost

    def act(self, observation):
        episode = observation.episode
        if observation.step_count == 1 and episode.episode_id in self.lost and is_first(self.memory, episode):
            raise RuntimeError("I am lost")
        return observation.oracle_action()


class BatchLostOnce(LostOnce, BatchAgent):
    def act_batch(self, observations):
        return [LostOnce.act(self, observation) for observation in observations]


class Memoriser(Agent):
    """Learns the way from the oracle, dies before STOP, and walks the way again without help."""

    def __init__(self, memory):
        self.file = Path(memory) / "way.json"

    def reset(self, episode):
        self.knows_way = self.file.exists()
        self.way = json.loads(self.file.read_text()) if self.knows_way else []

    def act(self, observation):
        if self.knows_way:
            return self.way[observation.step_count]
        self.way.append(int(observation.oracle_action()))
        if self.way[-1] == Action.STOP:
            self.file.write_text(json.dumps(self.way))
            os.kill(os.getpid(), signal.SIGKILL)
        return self.way[-1]
