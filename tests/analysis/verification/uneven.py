from objnav import Action


class Uneven:
    """Wins in the flat, walks into a wall in the scan, and breaks down in the house with storeys."""

    def reset(self, episode):
        self._scene = episode.scene

    def act(self, observation):
        if self._scene == "flat":
            return observation.oracle_action()
        if observation.step_count < 30:
            return Action.FORWARD
        if self._scene == "scan":
            return Action.STOP
        raise RuntimeError("out of ideas")
