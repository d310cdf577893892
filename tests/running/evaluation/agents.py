"""Agents that behave, and misbehave, in the ways that the tests need."""

import atexit
import ctypes
import json
import os
import shlex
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

    def need_quota(self, _):
        if not (self._notes / "quota").exists():
            with (self._notes / "refusals").open("a") as refusals:
                refusals.write(".")
            raise RuntimeError("out of quota")

    def fail_until_kill(self, observation):
        """Three times, and then wait."""
        refusals = self._notes / "refusals"
        if refusals.exists() and refusals.read_text() == "...":
            self.wait(observation)
        self.need_quota(observation)

    def close_output(self, _):
        sys.stdout.close()
        self.speak(_)

    def speak(self, _):
        print(end="")

    def heed_sigterm(self, observation):
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        atexit.register((self._notes / "flushed").touch)
        self.wait(observation)

    def flush_slowly(self, _):
        atexit.register((self._notes / "flushed").touch)
        atexit.register(time.sleep, 1)

    def start_daemon(self, _):
        """In a session of its own, with no environment, and with its parent gone."""
        script = f"/bin/sleep 600 & echo $! >> {shlex.quote(str(self._notes / 'daemons'))}"
        subprocess.run(["/bin/sh", "-c", script], start_new_session=True, env={}, check=True)

    def start_daemon_and_crash(self, observation):
        self.start_daemon(observation)
        self.leave(observation)

    def fail_after_the_end(self, observation):
        observation._readings._client.step(Action.STOP)
        self.fail(observation)

    def leave_after_the_end(self, observation):
        observation._readings._client.step(Action.STOP)
        self.leave(observation)

    def doze_after_the_end(self, observation):
        observation.pose  # noqa: B018
        observation._readings._client.step(Action.STOP)
        time.sleep(600)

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
            self._gate.with_name(f"waiting-{os.getpid()}").touch()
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


class Fragile(Scripted):
    """Cannot be made while the quota is spent."""

    def __init__(self, notes):
        super().__init__({"1": "need_quota"}, notes)
        if (self._notes / "refusals").exists():
            raise OSError("cannot log in")


class Indiscreet(RandomAgent):
    """Repeats all its settings, and the variables named LEAKY_*, in every way that an error might."""

    def __init__(self, **settings):
        self._told = [settings, [value for name, value in os.environ.items() if name.startswith("LEAKY_")]]

    def act(self, observation):
        raise RuntimeError(f"{self._told!r} {json.dumps(self._told)} {' '.join(self._told[1])}")


class Reciter(RandomAgent):
    def __init__(self, actions):
        self._actions = actions

    def act(self, observation):
        return int(self._actions[observation.step_count])
