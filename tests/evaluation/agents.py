"""Agents that behave, and misbehave, in the ways that the tests need."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from objnav import Action, TurnAndWalk
from objnav.agents.builtin import RandomAgent


class Scripted:
    """Steps forward and stops, but first does what `plan` says for the episode's id."""

    def __init__(self, plan=None, notes=None, api_key=None):
        self._plan, self._notes, self._api_key = plan or {}, Path(notes or "."), api_key

    def reset(self, episode):
        self._deed = self._plan.get(episode.episode_id, self._plan.get("*"))

    def act(self, observation):
        if observation.step_count == 0:
            return Action.FORWARD
        if self._deed:
            getattr(self, self._deed)(observation)
        return Action.STOP

    def fail(self, _):
        raise RuntimeError(f"the model refused {self._api_key}")

    def fail_once(self, observation):
        if self._is_first("failed"):
            self.fail(observation)

    def leave(self, _):
        os._exit(3)

    def die_once(self, _):
        if self._is_first("died"):
            os.kill(os.getpid(), signal.SIGKILL)

    def doze(self, observation):
        observation.pose  # noqa: B018
        time.sleep(600)

    def hang(self, _):
        """In native code that holds the interpreter and heeds no signal, with a child of its own."""
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        (self._notes / "pids.tmp").write_text(f"{os.getpid()} {child.pid}")
        (self._notes / "pids.tmp").rename(self._notes / "pids")
        ctypes.PyDLL(None).sleep(600)

    def wait(self, _):
        """Say that it is here, then stay until the test makes the file `go`."""
        (self._notes / "waiting").touch()
        while not (self._notes / "go").exists():
            time.sleep(0.01)

    def peek(self, observation):
        observation.pose  # noqa: B018
        observation.panorama(4)

    def _is_first(self, name):
        is_first = not (self._notes / name).exists()
        (self._notes / name).touch()
        return is_first


class Gated(RandomAgent):
    """The random agent, but it does not begin the sample's last episode until `gate` exists."""

    def __init__(self, gate):
        self._gate = Path(gate)

    def reset(self, episode):
        while (episode.scene, episode.episode_id) == ("storeys", "9") and not self._gate.exists():
            time.sleep(0.01)
        super().reset(episode)


class Rambler(RandomAgent):
    """Takes VLN-CE's free turns."""

    def act(self, observation):
        if observation.step_count > 20:
            return Action.STOP
        return TurnAndWalk(self._random.uniform(-2, 2), self._random.uniform(0, 1))


class Unbuildable(RandomAgent):
    def __init__(self):
        raise OSError("no checkpoint")


class Reciter(RandomAgent):
    def __init__(self, actions):
        self._actions = actions

    def act(self, observation):
        return int(self._actions[observation.step_count])
