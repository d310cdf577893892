"""Agents for the tests of batches and GPUs."""

import os
import random
import time
from pathlib import Path

from objnav import Action, Agent, BatchAgent


class Feeler(BatchAgent):
    """Its moves depend on its frames and on its own history, so any mix-up of episodes changes a record.

    `plan` names a mishap by episode id. Each call's episodes are appended to the file in $BATCH_LOG.
    """

    def __init__(self, plan=None, seconds=0.0):
        self.plan, self.seconds, self.chances = plan or {}, seconds, {}
        self.log("load")

    def log(self, *words):
        if file := os.environ.get("BATCH_LOG"):
            with Path(file).open("a") as log:
                print(*words, file=log)

    def reset(self, episode):
        if self.plan.get(episode.episode_id) == "reset":
            raise ValueError("in reset")
        self.chances[episode.env] = random.Random(episode.seed)

    def act_batch(self, observations):
        self.log("batch", *(seen.episode.episode_id for seen in observations))
        time.sleep(self.seconds)
        return [self.decide(seen) for seen in observations]

    def decide(self, seen):
        chance = self.chances[seen.episode.env].random()
        seen.episode.notes.count("brightness", int(seen.rgb[::40, ::40].sum()))
        mishap = self.plan.get(seen.episode.episode_id) if seen.step_count == 2 else None
        if mishap == "raise":
            raise ValueError("in act_batch")
        if mishap == "crash":
            os._exit(3)
        if mishap == "hang":
            time.sleep(600)
        if mishap in ("answer", "nonsense"):
            return ValueError("as an answer") if mishap == "answer" else 17
        if seen.step_count >= 4 + seen.episode.seed % 5:
            return Action.STOP
        return Action.FORWARD if seen.depth.mean() * chance > 0.5 else Action.LEFT

    def finish(self, result):
        del self.chances[result.env]


class Placed(Agent):
    """Writes down the GPUs that it can see."""

    def __init__(self, folder):
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "unset")
        Path(folder, f"{os.environ['OBJNAV_WORKER']}.gpus").write_text(gpus)

    def act(self, observation):
        return Action.STOP
