"""An agent that uses all that is offered for developing one."""

import os
import threading
from pathlib import Path

import numpy as np

from objnav import Action, Agent


class Noting(Agent):
    def __init__(self, say="hello", fails_in=None, diary=None, pauses=False):
        self.say, self.fails_in, self.diary, self.pauses = say, fails_in, diary, pauses
        self.write(f"made by {os.environ.get('OBJNAV_WORKER')}")

    def reset(self, episode):
        self.episode = episode
        self.place = (os.getpid(), threading.current_thread())

    def act(self, observation):
        step, notes = observation.step_count, self.episode.notes
        if self.pauses:
            breakpoint()
        print("printed at", step)
        notes.count("looks", 2)
        notes.text(self.say, "at", step)
        notes.image("ramp", np.arange(12).reshape(3, 4) * (step + 1) % 7)
        if step == 1 and self.episode.episode_id == str(self.fails_in):
            raise RuntimeError("it broke")
        return [Action.LEFT, Action.FORWARD, Action.STOP][step]

    def finish(self, result):
        self.episode.notes.text("finished with", result.steps, "steps")
        self.write(f"{self.episode.worker} finished {result.scene}/{result.episode_id} {result.success}")
        self.result = result

    def close(self):
        self.write("closed")

    def write(self, line):
        if self.diary:
            with Path(self.diary).open("a") as file:
                print(line, file=file)
